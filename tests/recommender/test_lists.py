"""What lists hold, and the forms that they come in."""

import numpy as np
import pandas as pd
import pytest

from skdpp import BasketRecommender, Order
from skdpp.datasets import make_baskets
from skdpp.metrics import evaluate_completion
from tests.recommender.shop import CARTS, TRAIN, items_of

pytestmark = pytest.mark.filterwarnings("error")

BASKETS, TRUTH = make_baskets(8300, random_state=0, return_truth=True)
GROUP_OF = {item: tuple(group) for group in TRUTH.substitutes for item in group}
STARTS = [basket[:1] for basket in BASKETS[8000:]]


@pytest.fixture(scope="module")
def planted():
    return BasketRecommender(random_state=0).fit(BASKETS[:8000])


def mean_groups(lists):
    return np.mean([len(set(map(GROUP_OF.get, items))) for items in lists])


def test_nothing_known_gets_popular_items(plain_model):
    counts = np.ravel(plain_model.encoder_.transform(TRAIN).sum(axis=0))
    popular = plain_model.items_[np.argsort(-counts, kind="stable")].tolist()
    for listed in plain_model.recommend([[], ["caviar"], [None]], exclude=popular[:1]):
        assert items_of(listed) == popular[1:11]
    assert plain_model.complete([[]], 3)[0][0] == popular[0]
    assert evaluate_completion(plain_model, [[popular[0], "caviar"]])["p@1"] == 50


def test_lists_are_never_padded(each_model):
    items = each_model.items_.tolist()
    assert each_model.recommend([["penne"]], candidates=["caviar"]) == [[]]
    assert len(each_model.recommend([["penne"]], k=10**9)[0]) == len(items) - 1
    assert each_model.complete([items[1:]], 5) == [items[:1]]
    assert each_model.recommend([items], diversity=0.5) == [[]]
    assert each_model.predict([items]).tolist() == [None]
    assert not each_model.decision_function([items]).any()
    assert each_model.recommend([]) == each_model.complete([], 2) == []


def test_completion_and_diversity_avoid_substitutes_that_a_list_repeats(planted):
    listed = mean_groups(map(items_of, planted.recommend(STARTS, 4)))
    varied = mean_groups(map(items_of, planted.recommend(STARTS, 4, diversity=0.7)))
    assert mean_groups(planted.complete(STARTS, 4)) > 3.9 > listed
    assert varied > 3.9


def test_planted_substitutes_and_missions_are_recovered(planted):
    for related, groups, k, least in [
        (planted.substitutes, TRUTH.substitutes, 2, 0.9),
        (planted.complements, TRUTH.missions, 3, 0.95),
    ]:
        hits = [
            other in group
            for group in groups
            for item in group
            for other, _ in related(item, k)
        ]
        assert np.mean(hits) > least


@pytest.mark.parametrize("library", [True, "pandas", "polars", "pyarrow"])
def test_a_frame_holds_the_lists(model, library):
    module = pytest.importorskip("pandas" if library is True else library)
    carts = [Order(["penne"], id=70), model.items_.tolist(), ["pesto"]]
    frame = model.recommend(carts, 2, as_frame=library)
    assert type(frame).__module__.startswith(module.__name__)
    expected = [
        (name, rank, *pair)
        for name, listed in zip([70, 1, 2], model.recommend(carts, 2), strict=True)
        for rank, pair in enumerate(listed, start=1)
    ]
    columns = [np.asarray(frame[name]) for name in ("basket", "rank", "item", "score")]
    assert list(zip(*columns, strict=True)) == expected


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_frame_of_empty_lists_keeps_its_types(model, library):
    pytest.importorskip(library)
    carts, types = [Order([], id="a")], "schema" if library == "pyarrow" else "dtypes"
    full = model.recommend(carts, as_frame=library)
    empty = model.recommend(carts, candidates=[], as_frame=library)
    assert len(empty) == len(model.recommend([], as_frame=library)) == 0
    assert list(getattr(empty, types)) == list(getattr(full, types))


@pytest.mark.parametrize("form", [list, iter, pd.Series, "polars", "pyarrow"])
def test_a_missing_row_of_exclude_each_excludes_nothing(model, form):
    first, second = model.recommend(CARTS[:1], 2)[0]
    rows = [[first[0]], None]
    if isinstance(form, str):
        library = pytest.importorskip(form)
        rows = library.Series(rows) if form == "polars" else library.array(rows)
    else:
        rows = form([rows[0], np.nan])
    lists = model.recommend(CARTS[:1] * 2, 1, exclude_each=rows)
    assert list(map(items_of, lists)) == [[second[0]], [first[0]]]
