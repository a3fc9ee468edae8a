import csv
import gzip
import io
import json
import re
import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pytest

from skdpp.datasets import ReadError, _formats, read_baskets

CASES = Path(__file__).with_name("cases")
EXPECTED = json.loads((CASES / "expected.json").read_text("utf-8"))

COLUMNS = {"basket": "order", "item": "item", "customer": "who", "time": "when"}
FIRST, SECOND = datetime(2024, 3, 4, 18), datetime(2024, 5, 14)
SALES = pd.DataFrame(
    {
        "order": [7, 7, 8, 8],
        "item": [12, 3, 12, 20],
        "who": [17850, None, None, None],
        "when": [FIRST, None, SECOND, None],
        "n": [1, 0.5, 2, -1.5],
    }
)
ORDERS = [("7", "17850", FIRST, ["12", "3"]), ("8", None, SECOND, ["12"])]


def zipped(**files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.mark.parametrize("name", EXPECTED)
def test_cases_are_read_or_refused_with_advice_that_works(name):
    case = EXPECTED[name]
    try:
        baskets = read_baskets(CASES / name, **case["options"])
    except ReadError as error:
        assert re.search(case["may_refuse_naming"], str(error))
        if len(error.advice) < 2:  # The last alternative only turns the test off.
            return
        baskets = read_baskets(CASES / name, **case["options"] | error.advice[0])
    assert list(map(sorted, baskets)) == case["baskets"]


WRITERS = {
    "a.csv": lambda path: SALES.to_csv(path),
    "b.csv.gz": lambda path: SALES.to_csv(
        path, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"
    ),
    "c.tsv.zip": lambda path: SALES.to_csv(path, sep="\t", na_rep="NULL"),
    "d.parquet": lambda path: SALES.astype({"item": "category"}).to_parquet(path),
    "e.xlsx": lambda path: SALES.to_excel(path, startrow=2, startcol=1),
    "f.json": lambda path: SALES.to_json(path, date_format="iso"),
    "g.json.zip": lambda path: SALES.to_json(path, orient="records", date_format="iso"),
    "h.jsonl.gz": lambda path: SALES.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_orders(name, tmp_path):
    WRITERS[name](tmp_path / name)
    orders = read_baskets(tmp_path / name, **COLUMNS, quantity="n")
    assert [(o.id, o.customer, o.time, list(o)) for o in orders] == ORDERS


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "a.csv"])
def test_damaged_files_are_refused(name, tmp_path):
    path = tmp_path / name
    WRITERS[name](path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ReadError, match="damaged"):
        read_baskets(path, **COLUMNS)


@pytest.mark.parametrize("write", ["write_parquet", "write_json", "write_ndjson"])
def test_typed_lists_and_flags(write, tmp_path):
    path = tmp_path / f"baskets.{write.removeprefix('write_')}"
    baskets = [["é, 🍵", 'a "b"'], ["jam"]]
    getattr(pl.DataFrame({"items": baskets}), write)(path)
    assert read_baskets(path) == baskets
    getattr(pl.DataFrame({"who": [4, 5], "items": baskets}), write)(path)
    orders = read_baskets(path, item="items", customer="who")
    assert (orders, [order.customer for order in orders]) == (baskets, ["4", "5"])
    assert orders[0].id is None
    getattr(pl.DataFrame({"tea": [True, None], "jam": [1, 0]}), write)(path)
    assert read_baskets(path, layout="one-hot") == [["tea", "jam"], []]


@pytest.mark.parametrize(
    "text", ["[[1, 2], [3]]", "[1, 2]\n[3]\n", '{"A1": [1, 2], "A2": [3, null]}']
)
def test_json_lists(text, tmp_path):
    (tmp_path / "a.json").write_text(text)
    assert read_baskets(tmp_path / "a.json") == [["1", "2"], ["3"]]


def test_json_records_inside_an_envelope(tmp_path):
    SALES.to_json(tmp_path / "a.json", orient="table")
    orders = read_baskets(tmp_path / "a.json", **COLUMNS, quantity="n")
    assert [(o.id, o.customer, o.time, list(o)) for o in orders] == ORDERS


def test_a_column_of_quantities_is_not_merged_with_that_of_items(tmp_path):
    path, baskets = tmp_path / "a.parquet", [["tea", "jam"], ["rye"]]
    pl.DataFrame({"items": baskets, "n": [[1, 2], [1]]}).write_parquet(path)
    with pytest.raises(ReadError):
        read_baskets(path)
    assert read_baskets(path, item="items") == baskets


def test_sheets(tmp_path):
    path, book = tmp_path / "a.xlsx", openpyxl.Workbook()
    book.active.append(["tea", 7])
    sheet = book.create_sheet("Sales")
    for row in [("order", "item"), (1, "jam"), (1, "rye")]:
        sheet.append(row)
    book.save(path)
    assert read_baskets(path) == [["tea", "7"]]
    assert read_baskets(path, basket="order", item="item", sheet=1) == [["jam", "rye"]]
    for wrong in (None, "sales"):
        with pytest.raises(ReadError) as refusal:
            read_baskets(path, basket="order", item="item", sheet=wrong)
        assert refusal.value.advice == [{"sheet": "Sales"}]

    sheet.append([1234567890123450000, "tea"])
    book.save(path)
    with pytest.raises(ReadError, match=r"Line 4 .* rounded"):
        read_baskets(path, basket="order", item="item", sheet="Sales")
    book.active["XFD1048576"] = "far"
    book.save(path)
    with pytest.raises(ReadError, match="too large"):
        read_baskets(path)


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped(a=data)])
def test_an_archive_past_the_limit_is_refused(pack, tmp_path, monkeypatch):
    path = tmp_path / "bomb"
    path.write_bytes(pack(b"tea,jam\n" * 10_000))
    assert len(read_baskets(path)) == 10_000
    monkeypatch.setattr(_formats, "ALWAYS_BYTES", 50_000)
    with pytest.raises(ReadError, match="more than the limit"):
        read_baskets(path)


def test_a_zip_holds_one_file(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped(may="tea", june="jam"))
    with pytest.raises(ReadError, match=r"one file.*june"):
        read_baskets(tmp_path / "a.zip")


def test_a_cell_of_140_kb(tmp_path):
    path, limit = tmp_path / "a.csv", csv.field_size_limit()
    items = [f"item{i}" for i in range(15_000)]
    path.write_text(f'order,items\n1,"{",".join(items)}"\n2,"{items}"\n3,[]\n')
    columns = {"basket": "order", "item": "items", "item_sep": ","}
    assert read_baskets(path, **columns) == [items, items]
    assert csv.field_size_limit() == limit
