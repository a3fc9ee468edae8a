import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skdpp.datasets import read_baskets

BASKETS = [["green tea", "milk"], ["jam"], ["milk", "jam"]]
LONG = {"basket": "order", "item": "item"}
ONE_HOT = {"layout": "one-hot"}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "baskets.csv"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_baskets(path, **options)

    return read


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("\ufeffgreen tea , milk\r\n\r\njam,,jam\r\nmilk,jam,\r\n", {}),
        ("sep=;\ngreen\xa0tea;milk\njam\nmilk;jam", {}),
        ("green tea\tmilk\rjam\rmilk\tjam", {}),
        ('"green tea"  milk\njam\nmilk jam \n', {}),
        (gzip.compress(b"green tea,milk\njam\nmilk,jam\n", mtime=0), {}),
        (
            "May\n\nItem;ORDER\ngreen tea;07\njam;7\nmilk;07\nmilk;NA\njam;NA\n;Total",
            LONG,
        ),
        ("\n1,green tea\n1,milk\n2,jam\n3,milk\n3,jam\n", {"basket": 0, "item": 1}),
        ("```csv\ngreen tea,milk\njam\nmilk,jam\n```", {}),
        (
            'order, item, note\n1, "green tea", "To Ann,\nwith love"\n1, milk\n \n'
            "2, jam,,\norder, item, note\n3, milk,\n3, jam,\n",
            LONG,
        ),
    ],
)
def test_saved_forms_give_the_clean_result(read, content, options):
    assert read(content, **options) == BASKETS


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("tea", [["tea"]]),
        ("007,NA,1.0\n", [["007", "NA", "1.0"]]),
        pytest.param("\n" * 10**5 + "tea", [["tea"]], id="blank"),
        ("1,2\n2,3\n3,4\n", [["1", "2"], ["2", "3"], ["3", "4"]]),
        ("1 2 3\n4 5\n", [["1", "2", "3"], ["4", "5"]]),
        ("tea,jam\njam,milk\n" * 20, [["tea", "jam"], ["jam", "milk"]] * 20),
        ("tea jam\njam milk\n", [["tea", "jam"], ["jam", "milk"]]),
        (
            "green tea\nrye bread\ngreen tea\n",
            [["green tea"], ["rye bread"], ["green tea"]],
        ),
        ("milk 1,5%;tea\njam;tea\n", [["milk 1,5%", "tea"], ["jam", "tea"]]),
    ],
)
def test_honest_files_are_not_refused(read, content, expected):
    assert read(content) == expected


@pytest.mark.parametrize(
    ("content", "message", "remedy"),
    [
        (
            "order,item\n1,green tea\n1,milk\n2,jam\n3,milk\n3,jam",
            "basket='order'",
            LONG,
        ),
        (
            "1,green tea\n1,milk\n2,jam\n3,milk\n3,jam",
            "basket=0",
            {"basket": 0, "item": 1},
        ),
        (",green tea,milk,jam\n0,1,1,0\n1,0,0,1\n2,0,1,1", "layout='one-hot'", ONE_HOT),
        ("0,green tea,milk\n1,jam,\n2,milk,jam", "skip_columns=1", {"skip_columns": 1}),
        (
            "Item 1,Item 2\ngreen tea,milk\njam,\nmilk,jam",
            "skip_rows=1",
            {"skip_rows": 1},
        ),
        ('"green tea,milk"\n"jam"\n"milk,jam"', "item_sep=','", {"item_sep": ","}),
        (
            "green tea,milk\njam\nmilk,jam".encode("utf-16"),
            "encoding=",
            {"encoding": "utf-16"},
        ),
    ],
)
def test_each_refusal_names_a_remedy_that_works(read, content, message, remedy):
    with pytest.raises(ValueError, match=message):
        read(content)
    assert read(content, **remedy) == BASKETS


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no baskets"),
        ("", LONG, "is empty"),
        ("a,b;c\nd,e;f\n", {}, "sep="),
        ("green tea\nrye bread\n", {}, "sep=' '"),
        ('tea,"jam\nmilk,tea\n', {}, "quote on line 1"),
        ('order,item,note\n1,tea,"big\n2,jam,12"\n', LONG, "quote on line 2"),
        ("order,item\n1,tea\n2,jam\n", {"item": "item"}, "basket's column"),
        ("order,item\n1,milk, whole\n", LONG, "Line 2 has 3 cells"),
        ("order,item\n1,tea\n,jam\n", LONG, "Line 3 .* no basket id"),
        ("bill,item\n1,tea\n", LONG, "likeliest header"),
        ("order,item\n1,tea\n", {"basket": "order"}, "Pass both"),
        ("tea,jam\n1,7\n", ONE_HOT, "'7' under 'jam'"),
    ],
)
def test_malformed_files_are_refused(read, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(content, **options)


names = st.text('ab0é ,;"', min_size=1, max_size=5).map(str.strip).filter(bool)


@given(
    st.lists(st.lists(names, min_size=1, unique=True), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
)
def test_written_baskets_come_back(read, baskets, sep):
    def write(rows):
        text = io.StringIO()
        csv.writer(text, delimiter=sep).writerows(rows)
        return text.getvalue()

    rows = [(order, item) for order, basket in enumerate(baskets) for item in basket]
    assert read(write(baskets), sep=sep, layout="lines") == baskets
    assert read(write([("order", "item"), *rows]), layout="long", **LONG) == baskets


@pytest.mark.parametrize(
    ("name", "options", "n_baskets"),
    [
        ("retail.dat", {}, 88_162),
        ("groceries.csv", {}, 9_835),
        ("1_100_100_100_gear_regs.csv", {}, 16_823),
        ("as-found/Market_Basket_Optimisation.csv", {}, 7_502),
        ("as-found/Market_Basket_Optimisation_padded.csv", {"skip_columns": 1}, 7_501),
        ("as-found/basket_analysis.csv", ONE_HOT, 999),
        (
            "as-found/BreadBasket_DMS.csv",
            {"basket": "transaction", "item": "item"},
            9_531,
        ),
        (
            "as-found/Groceries_dataset.csv",
            {"basket": ["Member_number", "Date"], "item": "itemDescription"},
            14_963,
        ),
        (
            "as-found/online_retail_2010-12-01_07.csv",
            {"basket": "InvoiceNo", "item": "StockCode"},
            757,
        ),
    ],
)
def test_public_files(data_dir, name, options, n_baskets):
    assert len(read_baskets(data_dir / name, **options)) == n_baskets
    if options:
        with pytest.raises(ValueError, match=f"{next(iter(options))}="):
            read_baskets(data_dir / name)
