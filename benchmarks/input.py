"""The input layer, beside mlxtend and pandas."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from timeit import timeit
from typing import Any

import pandas as pd
from mlxtend.preprocessing import TransactionEncoder

from benchmarks.timing import Row, compare
from skdpp import BasketEncoder, datasets

Baskets = list[list[str]]

RETAIL = "Online Retail"
COLUMNS = {"basket": "InvoiceNo", "item": "StockCode"}
MORE_COLUMNS = {"customer": "CustomerID", "time": "InvoiceDate", "quantity": "Quantity"}


def rows(quick: bool, data_dir: Path) -> Iterator[Row]:
    """Time reading lines of baskets and a shop's order table, and encoding."""
    path = data_dir / "retail.dat"
    read, split = partial(datasets.read_baskets, path), partial(_split, path)
    yield compare("read_baskets, lines", "Belgian", read, "pandas", split)
    baskets = read()[: 5_000 if quick else None]
    encode = partial(BasketEncoder().fit_transform, baskets)
    peer = partial(TransactionEncoder().fit_transform, baskets, sparse=True)
    yield compare("BasketEncoder.fit_transform", "Belgian", encode, "mlxtend", peer)

    sales = pd.read_parquet(data_dir / "online_retail.parquet")
    sales = sales[: 10_000 if quick else None]
    group = partial(datasets.group_baskets, sales, **COLUMNS)
    yield compare("group_baskets", RETAIL, group, "pandas", partial(_group, sales))
    with tempfile.TemporaryDirectory() as folder:
        yield from _reading(sales, Path(folder, "sales.csv"))


def _reading(sales: pd.DataFrame, path: Path) -> Iterator[Row]:
    sales.to_csv(path, index=False)
    name, read = "read_baskets, long", partial(datasets.read_baskets, path, **COLUMNS)
    peer = partial(_read_baskets, path, dtype=str)
    yield compare(name, RETAIL, read, "pandas", peer, target=3.0)
    tuned = partial(_read_baskets, path, dtype=object, usecols=[*COLUMNS.values()])
    yield compare(name, RETAIL, read, "pandas, two columns only", tuned, target=None)
    ours, theirs = partial(read, **MORE_COLUMNS), partial(_read_orders, path)
    yield compare("read_baskets, orders", RETAIL, ours, "pandas", theirs)

    # Each copy has order ids of its own.
    header, *lines = path.read_text().splitlines(keepends=True)
    with path.open("w") as file:
        file.write(header)
        for copy in range(10):
            file.writelines(f"{copy}{line}" for line in lines)
    once = timeit(peer, number=1)
    yield compare(name, f"10 x {RETAIL}", read, "pandas", once, target=3.0)


def _group(frame: pd.DataFrame) -> Baskets:
    pairs = frame[list(COLUMNS.values())].drop_duplicates()
    return pairs.groupby("InvoiceNo", sort=False)["StockCode"].agg(list).tolist()


def _read_baskets(path: Path, **options: Any) -> Baskets:
    return _group(pd.read_csv(path, **options))


def _read_orders(path: Path) -> tuple[Baskets, pd.DataFrame]:
    types = dict.fromkeys(COLUMNS.values(), str)
    frame = pd.read_csv(path, dtype=types, parse_dates=["InvoiceDate"])
    frame = frame[frame["Quantity"] > 0]
    orders = frame.groupby("InvoiceNo", sort=False)
    return _group(frame), orders.agg({"CustomerID": "first", "InvoiceDate": "min"})


def _split(path: Path) -> Baskets:
    """Read lines with pandas, and drop repeats as the reader does."""
    cells = pd.read_csv(path, sep="\t", header=None, dtype=object)[0].str.split()
    return [list(dict.fromkeys(row)) for row in cells]
