import copy
import pickle
from collections import Counter
from itertools import groupby

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
import skops.io
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import clone, config_context
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skdpp import BasketEncoder
from skdpp._data.encoding import encode
from skdpp._data.vocabulary import Vocabulary
from skdpp.datasets import make_baskets

BASKETS = [["jam", "tea"], ["milk"], ["jam", "milk", "tea"]]
PADDED = [["tea", "jam", None], ["milk", np.nan, pd.NA], ["tea", "milk", "jam"]]
ONE_HOT = {
    "tea": [True, False, True],
    "jam": [True, False, True],
    "milk": [False, True, True],
}
FORMS = {
    "sets": lambda: list(map(set, BASKETS)),
    "generators": lambda: (iter(basket) for basket in BASKETS),
    "padded": lambda: PADDED,
    "array": lambda: np.array(PADDED, dtype=object),
    "frame": lambda: pd.DataFrame(PADDED),
    "series": lambda: pd.Series(BASKETS, index=[5, 3, 1]),
    "column of lists": lambda: pd.DataFrame({"items": BASKETS}),
    "polars series": lambda: pl.Series(BASKETS),
    "one-hot": lambda: pd.DataFrame(ONE_HOT),
    "one-hot numbers": lambda: pd.DataFrame(ONE_HOT).astype(float),
    "one-hot text": lambda: pd.DataFrame(ONE_HOT).astype(str),
    "one-hot polars": lambda: pl.DataFrame(ONE_HOT),
    "sparse": lambda: pd.DataFrame(ONE_HOT).astype(pd.SparseDtype(int, 0)),
}
label_lists = st.lists(
    st.lists(st.sampled_from([2, 3, "02", "a", "b", None])), max_size=8
)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_baskets(form):
    encoder = BasketEncoder()
    assert encoder.inverse_transform(encoder.fit_transform(FORMS[form]())) == BASKETS
    encoder = BasketEncoder().fit(FORMS[form]())
    assert encoder.inverse_transform(encoder.transform(FORMS[form]())) == BASKETS


@pytest.mark.parametrize(
    ("baskets", "message"),
    [
        ("tea", "Expected baskets"),
        (["tea", "jam"], r"pass \[basket\]"),
        ({"a": ["tea"]}, "values"),
        ([{"order": 1}], "mapping"),
        ([[["tea"]]], "nested"),
        ([[True, False]], "not an item label"),
        ([[0, 1, 1], [1, 0, 0]], "0/1 matrix"),
        (np.eye(3), "0/1"),
        (sparse.eye(3), "sparse matrix"),
        (pd.DataFrame({"who": list("abc"), **ONE_HOT}), "one-hot"),
        (pd.DataFrame({"order_id": [5, 5], "item": ["a", "b"]}), "group_baskets"),
        ([[], [None]], "No item"),
    ],
)
def test_bad_input_is_refused_and_the_earlier_fit_stays(baskets, message):
    encoder = BasketEncoder().fit(BASKETS)
    for fit in (encoder.fit, encoder.fit_transform):
        with pytest.raises(ValueError, match=message):
            fit(baskets)
    assert encoder.inverse_transform(encoder.transform(BASKETS)) == BASKETS


@given(label_lists, label_lists, st.integers(1, 3))
def test_encoding_matches_sets(train, test, min_frequency):
    train = train + [["z"]] * 3
    before = copy.deepcopy((train, test))
    counts = Counter(label for basket in train for label in set(basket) - {None})
    items = {label for label in counts if counts[label] >= min_frequency}
    encoder = BasketEncoder(min_frequency)
    X = encoder.fit_transform(train)
    assert list(encoder.items_) == sorted(items, key=lambda x: (type(x) is str, x))
    assert (
        BasketEncoder(min_frequency).fit(train[::-1]).transform(train) != X
    ).nnz == 0
    for baskets in (test, *([basket] for basket in test)):
        (indptr, indices), n_unknown, *_ = encode(baskets, Vocabulary(encoder.items_))
        assert (indptr.dtype, indices.dtype) == (np.int64, np.int32)
        for b, basket in enumerate(baskets):
            columns = sorted(list(encoder.items_).index(x) for x in items & set(basket))
            assert indices[indptr[b] : indptr[b + 1]].tolist() == columns
            assert n_unknown[b] == len(set(basket) - items - {None})
    assert (train, test) == before


def test_many_blocks_over_a_large_catalogue_round_trip():
    baskets = [[i, i + 40_000, i + 80_000, i + 120_000] for i in range(40_000)]
    encoder = BasketEncoder()
    assert encoder.inverse_transform(encoder.fit_transform(baskets)) == baskets


def test_lazy_groups_are_read_before_they_expire():
    groups = (group for _, group in groupby("abCD", str.isupper))
    assert BasketEncoder().fit_transform(groups).nnz == 4


def test_whole_numbers_survive_padding_with_nan():
    items = BasketEncoder().fit(pd.DataFrame([[5, 7], [7, np.nan]])).items_
    assert list(map(repr, items)) == ["5", "7"]


@pytest.mark.parametrize("n_baskets", [1, 2])
def test_unknown_items_can_be_an_error(n_baskets):
    encoder = BasketEncoder(handle_unknown="error").fit(BASKETS)
    with pytest.raises(ValueError, match="caviar"):
        encoder.transform([["tea", "caviar"]] * n_baskets)


def test_inverse_checks_the_matrix_and_ignores_stored_zeros():
    encoder = BasketEncoder().fit(BASKETS)
    X = sparse.csr_matrix(([1, 0, 1], [2, 1, 0], [0, 3]), (1, 3))
    assert encoder.inverse_transform(X) == [["jam", "tea"]]
    assert X.indices.tolist() == [2, 1, 0]
    X.indices[0] = 9
    for bad, message in [
        (X, "malformed"),
        ([[1, 0]], "columns"),
        (-np.eye(3), "Negative"),
    ]:
        with pytest.raises(ValueError, match=message):
            encoder.inverse_transform(bad)


def test_mixed_labels_are_stored(tmp_path):
    baskets = [[1, "1"], [2.5, "tea"]]
    encoder = BasketEncoder().fit(baskets)
    joblib.dump(encoder, tmp_path / "encoder")
    for loaded in (
        pickle.loads(pickle.dumps(encoder)),
        joblib.load(tmp_path / "encoder", mmap_mode="r"),
        skops.io.loads(skops.io.dumps(encoder), trusted=["skdpp.BasketEncoder"]),
    ):
        assert loaded.inverse_transform(loaded.transform(baskets)) == baskets
        assert len(set(loaded.get_feature_names_out())) == 4


def test_grid_search_in_a_pipeline():
    pipeline = make_pipeline(BasketEncoder(), KMeans(2, n_init=1, random_state=0))
    search = GridSearchCV(pipeline, {"basketencoder__min_frequency": [1, 3]}, cv=2)
    search.fit(make_baskets(200, random_state=0))
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_dense_output_can_be_a_frame(library):
    baskets = pd.Series(BASKETS, index=[5, 3, 1])
    expected = BasketEncoder().fit_transform(baskets).toarray()
    dense = BasketEncoder(sparse_output=False)
    np.testing.assert_array_equal(dense.fit_transform(baskets), expected, strict=True)
    chosen = clone(make_pipeline(clone(dense)).set_output(transform=library))
    frames = [chosen.fit_transform(baskets), chosen.transform(baskets)]
    with config_context(transform_output=library):
        frames.append(dense.transform(baskets))
        assert sparse.issparse(BasketEncoder().fit_transform(baskets))
    for frame in frames:
        assert type(frame).__module__.startswith(library)
        assert list(frame.columns) == ["jam", "milk", "tea"]
        if library == "pandas" and not sklearn.__version__.startswith("1.7"):
            assert frame.index.tolist() == [5, 3, 1]  # 1.7 drops a Series' index.
        np.testing.assert_array_equal(frame.to_numpy(), expected)
        assert dense.inverse_transform(frame) == BASKETS
    with pytest.raises(ValueError, match="sparse_output=False"):
        BasketEncoder().set_output(transform=library).fit_transform(baskets)


def test_items_can_be_replaced_but_not_edited():
    encoder = BasketEncoder().fit(BASKETS)
    assert encoder.transform([["jam"]]).indices.tolist() == [0]
    for copied in (encoder, pickle.loads(pickle.dumps(encoder))):
        with pytest.raises(ValueError, match="read-only"):
            copied.items_[0] = "figs"
    encoder.items_ = np.array(["tea", "jam"], dtype=object)
    assert encoder.transform([["jam", "milk"]]).toarray().tolist() == [[0, 1]]
    encoder.items_ = np.array(["tea", "tea"], dtype=object)
    with pytest.raises(ValueError, match="distinct"):
        encoder.transform(BASKETS)
