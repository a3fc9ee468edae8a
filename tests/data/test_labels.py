import sqlite3
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skdpp import BasketEncoder, BasketRecommender
from skdpp._data.encoding import encode, learn_encoding
from skdpp._data.labels import read_labels
from skdpp._data.vocabulary import Vocabulary
from skdpp.baselines import PopularityBaseline

TWELVES = [
    12,
    12.0,
    "12",
    "12.0",
    np.int8(12),
    np.str_("12"),
    Decimal(12),
    pa.scalar(12),
]
SPELLINGS = {1: "one", "1": "one", "1.0": "one", 2.5: "half", "2.5": "half", "01": "01"}


def database_rows(values):
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    rows = [connection.execute("select ?", (x,)).fetchone() for x in values]
    connection.close()
    return rows


COLUMNS = {
    "set": set,
    "generator": iter,
    "array": np.array,
    "series": pd.Series,
    "series with a gap": lambda x: pd.Series([*x, None]),
    "index": pd.Index,
    "polars series": pl.Series,
    "arrow array": pa.array,
    "arrow chunks": lambda x: pa.chunked_array([x]),
    "arrow scalars": lambda x: list(pa.array(x)),
    "pandas frame": lambda x: pd.DataFrame({"sku": x}),
    "polars frame": lambda x: pl.DataFrame({"sku": x}),
    "lazy frame": lambda x: pl.LazyFrame({"sku": x}),
    "arrow table": lambda x: pa.table({"sku": x}),
    "tuples": lambda x: [(label,) for label in x],
    "records": lambda x: [{"sku": label} for label in x],
    "sqlite rows": database_rows,
}
NOT_COLUMNS = {
    "text": "2",
    "number": 2,
    "mask": [True, False, True, False],
    "array mask": np.arange(4) > 1,
    "series mask": pd.Series([True, None, False, True], dtype="boolean"),
    "arrow mask": pa.array([True, False, True, False]),
    "mask of 0 and 1": np.array([0, 1, 0, 1]),
    "frame mask": pd.DataFrame({"drop": np.arange(4) > 1}),
    "two columns": pd.DataFrame({"sku": [2], "stock": [3]}),
    "wide rows": [(2, 3)],
    "a list for each basket": [[2], [3]],
    "a row for each basket": np.array([[2], [3]]),
}


@pytest.mark.parametrize("known", TWELVES[:4])
def test_any_spelling_finds_the_one_that_is_known(known):
    vocabulary = Vocabulary(["tea", known])
    assert vocabulary.find_all(TWELVES).tolist() == [1] * len(TWELVES)
    for baskets in ([TWELVES], [TWELVES, []]):
        encoded = encode(baskets, vocabulary)
        assert encoded.baskets.items.tolist() == [1] and not encoded.n_unknown.any()


@pytest.mark.parametrize(
    ("number", "text"),
    [
        *[(7, text) for text in ("007", "+7", " 7", "7.00", "7e0", "7\n", "0_7")],
        (1.1, "1.10"),
        (0, "-0"),
        (0, "-0.0"),
        (2**53, str(2**53 + 1)),
        (2**53, f"{2**53 + 1}.0"),
    ],
)
def test_other_text_is_no_spelling(number, text):
    assert Vocabulary([number]).find(text) == Vocabulary([text]).find(number) == -1


@given(st.lists(st.sampled_from(list(SPELLINGS)), unique=True))
def test_an_exact_match_comes_first_and_doubt_gives_none(known):
    vocabulary = Vocabulary(known)
    for label, meaning in SPELLINGS.items():
        alike = [at for at, other in enumerate(known) if SPELLINGS[other] == meaning]
        only = alike[0] if len(alike) == 1 else -1
        assert vocabulary.find(label) == (
            known.index(label) if label in known else only
        )


def test_fit_keeps_spellings_apart():
    encoder = BasketEncoder()
    assert encoder.fit_transform([[1, "1"], ["1"]]).toarray().tolist() == [
        [1, 1],
        [0, 1],
    ]
    assert encoder.transform([["1.0"]]).nnz == 0


def test_a_vocabulary_only_grows_at_its_end():
    old = Vocabulary(["tea", 12])
    assert list(old.extended(["z", "12", None, 3.0, "z", ""])) == ["tea", 12, "z", 3]
    new, encoded = learn_encoding([["z", "12", "a"], ["z", "a", "rare"]], old, 2)
    assert new.labels.tolist() == ["tea", 12, "a", "z"] and len(old) == 2
    assert encoded.baskets.items.tolist() == [1, 2, 3, 2, 3]
    assert encoded.n_unknown.tolist() == [0, 1]
    with pytest.raises(ValueError, match="'tea' is repeated"):
        Vocabulary(["tea", "jam", "tea"])


@pytest.mark.parametrize(
    ("baskets", "items"),
    [
        ([["tea", ""], ["", "jam"]], ["jam", "tea"]),
        (np.array([["tea", ""], ["tea", "jam"]]), ["jam", "tea"]),
        (np.array([[4, 0, -1], [2, -1, -1], [-1, -1, -1], [2, 4, 7]]), [0, 2, 4, 7]),
        ([[4, -1, None], [2, -1, -1]], [2, 4]),
        (pd.DataFrame([[4, 3, -1], [2, -1, -1]]), [2, 3, 4]),
        ([[-1, 4], [2, -1]], [-1, 2, 4]),
        ([{4, -1}], [-1, 4]),
        ([[-2, -1], [3]], [-2, -1, 3]),
    ],
)
def test_padding_is_no_item(baskets, items):
    encoder = BasketEncoder(handle_unknown="error")
    assert encoder.fit(baskets).items_.tolist() == items
    assert (encoder.fit_transform(baskets) != encoder.transform(baskets)).nnz == 0
    assert encoder.items_.tolist() == items
    assert encoder.transform([[items[-1], ""]]).nnz == 1


@pytest.fixture(scope="module")
def learner():
    return PopularityBaseline().fit(np.tri(4))


@pytest.mark.parametrize("form", COLUMNS)
def test_any_column_of_labels_is_read(form, learner):
    make, empty = COLUMNS[form], np.zeros((2, 4))
    assert sorted(read_labels("exclude", make(["2", "tea"]))) == ["2", "tea"]
    kept = learner.recommend(empty, 2, exclude=make([0, 2]))[0]
    assert kept.tolist() == [[1, 3]] * 2
    kept = learner.recommend(empty, 3, candidates=make([3, 2]))[0]
    assert kept.tolist() == [[2, 3, -1]] * 2


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize("form", NOT_COLUMNS)
def test_what_is_no_column_of_labels_is_refused(form, learner):
    with pytest.raises(ValueError, match="exclude"):
        read_labels("exclude", NOT_COLUMNS[form], Vocabulary(range(4)))
    for name in ("exclude", "candidates"):
        with pytest.raises(ValueError, match=name):
            learner.recommend(np.zeros((2, 4)), **{name: NOT_COLUMNS[form]})


def test_tuple_labels_are_told_from_rows():
    vocabulary = Vocabulary([("tea", 1), ("jam",), "milk"])
    given = [("tea", 1), ("tea", 2), ("jam",), ("milk",), (("tea", 1),)]
    found = vocabulary.find_all(read_labels("exclude", given, vocabulary))
    assert found.tolist() == [0, -1, 1, 2, 0]


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, list])
def test_a_matrix_excludes_for_each_basket(form, learner):
    exclude = form([[True, False, False, False], [False, True, False, False]])
    best = learner.recommend(np.zeros((2, 4)), 2, exclude=exclude)[0]
    assert best.tolist() == [[1, 2], [0, 2]]


@pytest.fixture(scope="module")
def shop():
    baskets = [[1000 + i % 7, 1010 + i % 7, 1020 + i % 3] for i in range(210)]
    return BasketRecommender(random_state=0).fit(baskets), baskets


def test_a_recommender_fitted_on_numbers_answers_about_text(shop):
    model, baskets = shop
    assert model.recommend([["1003"]]) == model.recommend([[1003]])
    assert model.predict([["1003", "1020.0", "", -1]]).tolist() == [1013]
    as_text = [list(map(str, basket)) for basket in baskets]
    assert model.score(as_text) == model.score(baskets) > 0


@pytest.mark.parametrize("form", COLUMNS)
def test_a_recommender_obeys_any_column_of_labels(shop, form):
    model, make = shop[0], COLUMNS[form]
    (kept,) = model.recommend(
        [[1003]], candidates=make(["1013", "1021"]), exclude=make(["1013"])
    )
    assert [item for item, _ in kept] == [1021]
