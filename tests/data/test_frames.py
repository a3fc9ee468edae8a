from itertools import zip_longest

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from skdpp import BasketEncoder
from skdpp.datasets import make_baskets

LIBRARIES = {
    "pandas": pd.DataFrame,
    "nullable pandas": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "arrow pandas": lambda columns: pa.table(columns).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
    "polars": pl.DataFrame,
    "lazy polars": pl.LazyFrame,
    "arrow": pa.table,
}
BASKETS = [sorted(basket) for basket in make_baskets(120, random_state=0)]
ITEMS = sorted(set().union(*BASKETS))
IDS = [[ITEMS.index(item) for item in basket] for basket in BASKETS]
PAIRS = [(row, item) for row, basket in enumerate(BASKETS) for item in basket]
SHUFFLED = [PAIRS[at] for at in np.random.default_rng(0).permutation(len(PAIRS))]


def padded(baskets, name="item {}", padding=None):
    columns = zip_longest(*baskets, fillvalue=padding)
    return {name.format(at + 1): list(column) for at, column in enumerate(columns)}


def by_item(present, absent, name=str):
    return {
        name(item): [
            present(row) if item in basket else absent
            for row, basket in enumerate(BASKETS)
        ]
        for item in ITEMS
    }


def long_table(pairs, order=int, item=str, names=("ref", "what")):
    return {
        names[0]: [order(row) for row, _ in pairs],
        names[1]: [item(label) for _, label in pairs],
    }


def as_word(number):
    return "".join("abcdefghij"[int(digit)] for digit in str(number)) + "son"


READ = {
    "labels": (padded(BASKETS), BASKETS),
    "labels padded with text": (padded(BASKETS, "column_{}", ""), BASKETS),
    "ids": (padded(IDS, "V{}"), IDS),
    "ids padded with -1": (padded(IDS, "{}", -1), IDS),
    "lists": ({"items": BASKETS}, BASKETS),
    "lists with a gap": ({"items": [None, *IDS]}, [[], *IDS]),
    "single items": ({"item": ITEMS}, [[item] for item in ITEMS]),
    "few": (
        {"first": ["tea", "jam"], "second": [None, "rye"]},
        [["tea"], ["jam", "rye"]],
    ),
    "flags": (by_item(lambda _: True, False), BASKETS),
    "flags with gaps": (by_item(lambda _: True, None), BASKETS),
    "ones with gaps": (by_item(lambda _: 1, None), BASKETS),
    "words": (by_item(lambda _: "Yes", "no"), BASKETS),
}
REFUSED = {
    "long": (long_table(PAIRS), "group_baskets"),
    "long and short": (long_table(PAIRS[:2]), "group_baskets"),
    "long with names": (long_table(SHUFFLED, as_word), "group_baskets"),
    "long with numbers": (long_table(SHUFFLED, item=ITEMS.index), "group_baskets"),
    "long with no header": (long_table(PAIRS, as_word, names="01"), "group_baskets"),
    "ids beside lists": ({"ref": list(range(120)), "items": BASKETS}, "their column"),
    "ids beside labels": ({"ref": list(range(120)), **padded(BASKETS)}, "only the col"),
    "a basket as header": (
        {"tea": ["jam", "tea"], "jam": ["rye", None]},
        "header=None",
    ),
    "joined": ({"items": list(map(",".join, BASKETS))}, "Split"),
    "joined and short": ({"items": ["tea,jam", "milk"]}, "Split"),
    "joined otherwise": ({"items": list(map(" + ".join, BASKETS))}, "Split"),
    "printed lists": ({"items": list(map(str, IDS))}, "Split"),
    "quantities": (by_item(lambda row: 1 + row % 3, 0), "frame > 0"),
    "quantities with gaps": (by_item(lambda row: 2 + row % 7, None), "frame > 0"),
    "quantities of numbered items": (
        by_item(lambda row: 2.5 + row, None, lambda item: f"sku{ITEMS.index(item)}"),
        "frame > 0",
    ),
    "few quantities": ({"tea": [2, 1], "jam": [3, None]}, "frame > 0"),
    "crosses": (by_item(lambda _: "x", None), "one-hot"),
}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("case", READ)
def test_every_library_gives_the_same_baskets(library, case):
    columns, baskets = READ[case]
    frame, encoder = LIBRARIES[library](columns), BasketEncoder()
    assert encoder.inverse_transform(encoder.fit_transform(frame)) == baskets
    assert encoder.inverse_transform(encoder.transform(frame)) == baskets


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("case", REFUSED)
def test_a_table_of_another_kind_is_refused(library, case):
    columns, remedy = REFUSED[case]
    frame, encoder = LIBRARIES[library](columns), BasketEncoder().fit(BASKETS + IDS)
    for read in (BasketEncoder().fit, encoder.transform):
        with pytest.raises(ValueError, match=remedy):
            read(frame)


@pytest.mark.parametrize("case", ["long", "joined", "quantities with gaps"])
def test_so_is_its_array(case):
    with pytest.raises(ValueError, match="list of sets"):
        BasketEncoder().fit(pd.DataFrame(REFUSED[case][0]).to_numpy())


def test_the_remedies_give_the_baskets():
    encoder = BasketEncoder()
    for baskets in (
        pd.DataFrame(REFUSED["quantities with gaps"][0]) > 0,
        pl.DataFrame(REFUSED["quantities with gaps"][0]) > 0,
        pd.DataFrame(REFUSED["joined"][0])["items"].str.split(","),
    ):
        assert encoder.inverse_transform(encoder.fit_transform(baskets)) == BASKETS


@pytest.mark.parametrize(
    "column",
    [pa.array, lambda x: pa.chunked_array([x]), lambda x: list(pa.array(x)), pl.Series],
)
def test_a_column_of_lists_gives_plain_labels(column):
    encoder = BasketEncoder()
    assert encoder.inverse_transform(encoder.fit_transform(column(IDS))) == IDS
    assert {type(item) for item in encoder.items_} == {int}


def test_column_names_of_any_type_are_the_items():
    for names in ([30, 4], pd.MultiIndex.from_tuples([("tea", 1), ("jam", 2)])):
        frame = pd.DataFrame([[True, False], [True, True]], columns=names)
        encoder = BasketEncoder()
        baskets = encoder.inverse_transform(encoder.fit_transform(frame))
        assert baskets == [[names[0]], [names[1], names[0]]]


def test_tuples_are_labels_in_a_frame_too():
    frame = pd.DataFrame([[("tea", 1), ("jam", 2)], [("tea", 1), None]])
    assert BasketEncoder().fit(frame).items_.tolist() == [("jam", 2), ("tea", 1)]
