"""Nothing that a user can edit may lead compiled code out of bounds."""

import numpy as np
import pytest
from scipy import sparse

from skdpp._data.baskets import Baskets
from skdpp.baselines import PopularityBaseline

X = np.tri(4)
DAMAGE = [
    ("csr", lambda X: X.indices.put(3, 4)),
    ("csr", lambda X: X.indices.put(3, -1)),
    ("csr", lambda X: X.indptr.put(1, 9)),
    ("csr", lambda X: X.indptr.put(4, 99)),
    ("csr", lambda X: setattr(X, "indices", X.indices.astype(np.int64) + 2**32)),
    ("csc", lambda X: X.indices.put(0, 99)),
    ("bsr", lambda X: X.indices.put(0, 99)),
    ("coo", lambda X: X.col.put(0, 99)),
    ("lil", lambda X: X.data[0].extend([1] * 99)),
    ("lil", lambda X: X.rows[0].insert(0, 99) or X.data[0].append(1)),
    ("dia", lambda X: setattr(X, "offsets", np.arange(99))),
]


@pytest.mark.parametrize(("form", "damage"), DAMAGE)
def test_a_damaged_sparse_matrix_is_refused(form, damage):
    damaged = sparse.csr_matrix(X).asformat(form)
    damage(damaged)
    with pytest.raises(ValueError, match="malformed"):
        PopularityBaseline().fit(X).predict(damaged)


def test_a_stale_flag_lets_no_repeat_through():
    edited = sparse.csr_matrix(X.astype(bool))
    assert edited.has_canonical_format
    edited.indices[:] = 0
    assert PopularityBaseline().fit(X).predict(edited).tolist() == [1] * 4


@pytest.mark.parametrize("shape", [(4,), (2, 4, 4)])
def test_a_matrix_has_two_dimensions(shape):
    with pytest.raises(ValueError):
        PopularityBaseline().fit(X).predict(np.ones(shape))


def test_the_number_of_items_cannot_be_raised():
    model = PopularityBaseline().fit(X)
    model.n_features_in_ = 99
    with pytest.raises(ValueError, match="number of items"):
        model.recommend(np.ones((1, 99)))


def test_rows_are_taken_as_numpy_takes_them():
    baskets = Baskets.of_matrix(sparse.csr_matrix(X))
    for rows in ([-1, 0, -4], [True, False, True, False]):
        taken = baskets.take(np.array(rows)).to_matrix(4).toarray()
        np.testing.assert_array_equal(taken, X[rows])
    with pytest.raises(IndexError):
        baskets.take(np.array([4]))
