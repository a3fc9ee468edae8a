"""No edit of a fitted attribute crashes compiled code, or leaves stale answers."""

import numpy as np
import pytest
from scipy import sparse

from skdpp import LowRankDPP
from tests.recommender.shop import CARTS, TEST, plain, recommender

pytestmark = pytest.mark.filterwarnings("error")


def test_fitted_arrays_are_read_only(model, own_model):
    weights = own_model.pair_weights_
    arrays = own_model.items_, own_model.customers_, own_model.blend_
    for array in (*arrays, weights.data, weights.indices, weights.indptr):
        with pytest.raises(ValueError, match="read-only"):
            array[:] = 0
    assert own_model.recommend(CARTS) == model.recommend(CARTS)


def test_stored_zeros_among_the_pair_weights_count_for_nothing(own_model):
    zeros = own_model.pair_weights_.copy()
    zeros.data[:] = 0
    before = own_model.recommend(CARTS)
    own_model.pair_weights_ = zeros
    after = own_model.recommend(CARTS)
    own_model.pair_weights_ = sparse.csr_matrix(zeros.shape, dtype=np.float32)
    assert before != after == own_model.recommend(CARTS)


def test_refitting_the_encoder_does_not_reach_the_model(model, own_model):
    carts = [*CARTS, [4000, 4999]]
    own_model.encoder_.fit([[*model.items_, *range(5000)]])
    assert own_model.recommend(carts) == model.recommend(carts)
    assert own_model.score(TEST) == model.score(TEST)


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("items_", lambda items: items[:5]),
        ("items_", lambda items: np.append(items, "caviar")),
        ("customers_", lambda customers: customers[:5]),
        ("pair_weights_", lambda weights: weights[:5]),
        ("pair_weights_", lambda weights: sparse.block_diag([weights] * 2, "csr")),
        ("blend_", lambda blend: blend[:2]),
        ("estimator_", lambda learner: learner.fit(np.eye(5))),
    ],
)
def test_attributes_that_disagree_are_refused(own_model, name, edit):
    own_model.recommend(CARTS)
    setattr(own_model, name, edit(getattr(own_model, name)))
    with pytest.raises(ValueError, match="disagree"):
        own_model.recommend(CARTS)


def test_further_training_of_the_learner_is_served():
    model = recommender(estimator=LowRankDPP(2), pair_lift=False).fit(plain(TEST))
    view = model.with_rules()
    rare = model.recommend([["penne"]], k=1000)[0][-1][0]
    model.estimator_.partial_fit(model.encoder_.transform([["penne", rare]] * 5000))
    assert model.predict([["penne"]]) == view.predict([["penne"]]) == [rare]
