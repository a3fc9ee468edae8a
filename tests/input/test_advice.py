"""Files that are no plain baskets are read rightly, or refused for the right cause."""

import json

import numpy as np
import pytest

from skdpp.datasets import ReadError, make_baskets, read_baskets
from skdpp.datasets._errors import AS_IT_STANDS

FEW = [
    ["figs", "goat cheese", "rye"],
    ["walnuts", "figs"],
    ["goat cheese", "rye"],
    ["honey", "figs", "rye", "walnuts"],
    ["rye", "honey"],
    ["figs", "goat cheese"],
]
MANY = make_baskets(300, n_items=40, random_state=0)
NUMBERS = [[str(sum(map(ord, item))) for item in basket] for basket in MANY]
NUMBERS = [list(dict.fromkeys(basket)) for basket in NUMBERS]
NAMES = ["Ann", "Bo", "Cy", "Di", "Ed", "Flo"]

any_baskets = pytest.mark.parametrize("baskets", [FEW, MANY], ids=["few", "many"])


@pytest.fixture
def read(tmp_path):
    """Read lines, and follow the first advice if they are refused."""

    def read(lines, **options):
        path = tmp_path / "baskets.txt"
        path.write_text("\n".join(lines), "utf-8")
        try:
            return read_baskets(path, **options)
        except ReadError as error:
            if not error.advice or error.advice[0] in AS_IT_STANDS:
                raise
            return read_baskets(path, **options | error.advice[0])

    return read


def quoted(cell):
    return '"' + cell.replace('"', '""') + '"'


LISTS = {
    "python": str,
    "json": json.dumps,
    "tuple": lambda basket: str(tuple(basket)),
    "frozenset": lambda basket: f"frozenset({{{str(basket)[1:-1]}}})",
    "numpy": lambda basket: str(np.array(basket)),
    "numpy 2": lambda basket: str(list(np.array(basket))),
    "python 2": lambda basket: "[" + ", ".join(f"u'{x}'" for x in basket) + "]",
    "r": lambda basket: f"c({json.dumps(basket)[1:-1]})",
    "sql": lambda basket: "{" + ",".join(basket) + "}",
    "bare": lambda basket: "[" + ", ".join(basket) + "]",
    "commas": ", ".join,
    "bars": "|".join,
    "semicolons": "; ".join,
}


@any_baskets
@pytest.mark.parametrize("notation", LISTS)
def test_a_basket_in_one_cell(read, baskets, notation):
    cells = list(map(LISTS[notation], baskets))
    table = ["order,items"] + [f"A{i},{quoted(cell)}" for i, cell in enumerate(cells)]
    assert read(table, basket="order", item="items") == baskets
    assert read(table) == baskets
    assert read(map(quoted, cells)) == baskets
    assert read(cell.replace("\n", "") for cell in cells) == baskets


BEFORE = [
    "{i},",
    "T{i:04},",
    "{i};",
    "{i}: ",
    "{i}=",
    "{i}\t",
    "{name};",
    "{i} | ",
    "2024-03-{day:02},",
    "{day:02}/03/2024 10:{day:02},",
    "{i},Visit {i},",
    "${day}.50,",
    "{day} Mar 2024,",
    "{i},{name},",
    "{name}@shop.org,2024-03-{day:02},{i},",
    "{n},",
    "{i},{day}.25,{n},",
]


@any_baskets
@pytest.mark.parametrize("before", BEFORE)
def test_other_columns_before_the_items(read, baskets, before):
    lines = [
        before.format(i=i + 1, day=i % 28 + 1, name=NAMES[i % 6], n=len(basket))
        + ",".join(basket)
        for i, basket in enumerate(baskets)
    ]
    assert read(lines) == baskets


@pytest.mark.parametrize("before", ["{i} ", "{i} {i} {n} ", "{n} ", "{i}: ", "{i}\t"])
def test_numbers_before_numbered_items(read, before):
    rows = enumerate(NUMBERS, 1)
    assert read(before.format(i=i, n=len(b)) + " ".join(b) for i, b in rows) == NUMBERS


@pytest.mark.parametrize("names", [NAMES, ["card", "cash"], ["Leeds"]])
def test_words_before_the_items(read, names):
    rows = enumerate(MANY)
    assert read(",".join([names[i % len(names)], *b]) for i, b in rows) == MANY


@any_baskets
@pytest.mark.parametrize(
    "top",
    [
        "Items",
        '"x"',
        "purchased_products",
        "Item(s),Item 1,Item 2",
        "V1,V2,V3,V4",
        "0",
        "# From the till\n# in May",
        "Sales in May\n",
        "Exported by,Ann\nOn,2024-03-04\n",
    ],
)
def test_headers_and_titles(read, baskets, top):
    assert read([top, *map(",".join, baskets)]) == baskets


@any_baskets
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Beleg;Ware", "{i};{item}"),
        ("Date,Order No,SKU,Price", "2024-03-04,{i},{item},1.50"),
        ("ref,what,n", "R{i},{item},1"),
        ("what,ref", "{item},{i}"),
        ("", "2024-03-04,{i},{item},2"),
    ],
)
def test_long_tables(read, baskets, header, row):
    rows = [row.format(i=i, item=x) for i, basket in enumerate(baskets) for x in basket]
    assert read([header, *rows]) == baskets


COUNTS = ["{n} x {x}", "{n}x {x}", "{n}*{x}", "{n} {x}", "{x} x{n}", "{x} ({n})"]
COUNTS += ["{x}:{n}", "{x}={n}", "{x} \u00d7 {n}", "{x} [qty {n}]", "{x} - {n}"]
COUNTS += ["{n}x{x}", "{x} @ ${n}.50", "{x} ${n}.99", "{x}/{n}", "{x} {n}kg"]


@any_baskets
@pytest.mark.parametrize("notation", [*COUNTS, "{x},{n}"])
def test_quantities_beside_the_items(read, baskets, notation):
    lines = [
        ",".join(notation.format(x=x, n=(i + j) % 3 + 1) for j, x in enumerate(basket))
        for i, basket in enumerate(baskets)
    ]
    with pytest.raises(ReadError, match="quantit"):
        read(lines)
    table = ["order,items"] + [f'{i},"{line}"' for i, line in enumerate(lines)]
    with pytest.raises(ReadError, match="quantit"):
        read(table, basket="order", item="items", item_sep=",")


@pytest.mark.parametrize(
    "write",
    [
        lambda basket: " -1 ".join(basket) + " -1 -2",
        lambda basket: " ".join(basket) + f" #SUP: {len(basket)}",
        lambda basket: " ".join(f"{item}:1" for item in basket),
        lambda basket: "<" + "".join(f"({item})" for item in basket) + ">",
        lambda basket: " ".join(basket[:-1]) + " ==> " + basket[-1],
        lambda basket: ",".join(f"{item}*{len(basket) % 3}" for item in basket),
        lambda basket: ",".join(f"[{item}]" for item in basket),
        lambda basket: json.dumps([[int(item)] for item in basket]),
        lambda basket: json.dumps(dict.fromkeys(basket, 2)),
        lambda basket: json.dumps([{"sku": item} for item in basket]),
        lambda basket: ",".join(basket) + f",{len(basket)}.99",
        lambda basket: ",".join([*basket, *["NA"] * 30][:30]),
    ],
)
def test_markup_is_refused(read, write):
    with pytest.raises(ReadError):
        read(map(write, NUMBERS))


@any_baskets
@pytest.mark.parametrize("before", ["T{i} ", "{i}. ", "Order {i}: "])
def test_an_id_in_the_first_label_is_refused(read, baskets, before):
    with pytest.raises(ReadError):
        read(before.format(i=i) + ",".join(b) for i, b in enumerate(baskets))


@pytest.mark.parametrize("arrange", [list, sorted])
@pytest.mark.parametrize("mark", [" => ", ">", " + ", " / ", "~", "::", "、", " and "])
def test_items_joined_by_any_mark(read, mark, arrange):
    baskets = list(map(arrange, MANY))
    assert read(map(mark.join, baskets)) == baskets


def test_row_numbers_after_numbered_items_are_refused(read):
    with pytest.raises(ReadError, match="counts the rows"):
        read(",".join([*basket, str(i)]) for i, basket in enumerate(NUMBERS))


@pytest.mark.parametrize(
    "name",
    [
        "{x} no. {n}",
        "{x} ({n}00g)",
        "{x} (199{n})",
        "food > {x}",
        "salt & {x}",
        "{x}-{n}",
    ],
)
def test_ordinary_names_are_labels(tmp_path, name):
    baskets = [[name.format(x=x, n=i % 3 + 1) for x in b] for i, b in enumerate(MANY)]
    (tmp_path / "a.csv").write_text("\n".join(map(",".join, baskets)))
    assert read_baskets(tmp_path / "a.csv") == baskets


@pytest.mark.parametrize("n_baskets", [20, 1000])
def test_a_large_generated_catalogue_comes_back(tmp_path, n_baskets):
    baskets = make_baskets(n_baskets, n_items=3000, random_state=0)
    (tmp_path / "a.csv").write_text("\n".join(map(",".join, baskets)))
    assert read_baskets(tmp_path / "a.csv") == baskets


@pytest.mark.parametrize("size", [1, 2, 3, 5, 20, 300])
@pytest.mark.parametrize("arrange", [list, sorted])
def test_honest_baskets_are_never_refused(tmp_path, size, arrange):
    path = tmp_path / "baskets.csv"
    for whole in (MANY, NUMBERS):
        for start in range(0, len(whole), max(size, 30)):
            baskets = list(map(arrange, whole[start : start + size]))
            path.write_text("\n".join(map(",".join, baskets)))
            assert read_baskets(path, sep=",") == baskets
