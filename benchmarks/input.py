"""The input layer, beside mlxtend and pandas."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from timeit import timeit

import pandas as pd
from mlxtend.preprocessing import TransactionEncoder

from benchmarks.timing import Row, compare
from skdpp import BasketEncoder, datasets

Baskets = list[list[str]]


COLUMNS = {"basket": "InvoiceNo", "item": "StockCode"}
MORE_COLUMNS = {"customer": "CustomerID", "time": "InvoiceDate", "quantity": "Quantity"}


def rows(quick: bool, data_dir: Path) -> Iterator[Row]:
    """Time encoding, and reading lines of baskets and a shop's order table."""
    path = data_dir / "retail.dat"
    belgian = datasets.read_baskets(path)
    yield from _encoding("Belgian", belgian[: 5_000 if quick else None])
    read = partial(datasets.read_baskets, path)
    yield compare(
        "read_baskets, lines", "Belgian", read, "pandas", partial(_split, path)
    )

    sales = pd.read_parquet(data_dir / "online_retail.parquet")
    sales = sales[: 10_000 if quick else None]
    group = partial(datasets.group_baskets, sales, **COLUMNS)
    yield compare(
        "group_baskets", "Online Retail", group, "pandas", partial(_group, sales)
    )
    with tempfile.TemporaryDirectory() as folder:
        yield from _reading(sales, Path(folder, "sales.csv"))


def _encoding(data: str, baskets: Baskets) -> Iterator[Row]:
    ours, peer = BasketEncoder().fit(baskets), TransactionEncoder().fit(baskets)
    X = ours.transform(baskets)
    dense = X[:20].toarray().tolist()  # mlxtend inverts only dense rows.
    calls = {
        "fit_transform": (baskets, partial(peer.fit_transform, baskets, sparse=True)),
        "transform": (baskets, partial(peer.transform, baskets, sparse=True)),
        "inverse_transform": (X, partial(peer.inverse_transform, dense)),
    }
    for name, (argument, peer_call) in calls.items():
        scale = len(baskets) / len(dense) if name == "inverse_transform" else 1.0
        call = partial(getattr(ours, name), argument)
        yield compare(
            f"BasketEncoder.{name}", data, call, "mlxtend", peer_call, peer_scale=scale
        )


def _reading(sales: pd.DataFrame, path: Path) -> Iterator[Row]:
    sales.to_csv(path, index=False)
    read = partial(datasets.read_baskets, path, **COLUMNS)
    peer, data = partial(_read_baskets, path), "Online Retail"
    yield compare("read_baskets, long", data, read, "pandas", peer, target=3.0)
    ours, theirs = partial(read, **MORE_COLUMNS), partial(_read_orders, path)
    yield compare("read_baskets, orders", data, ours, "pandas", theirs)

    # Each copy has order ids of its own.
    header, *lines = path.read_text().splitlines(keepends=True)
    with path.open("w") as file:
        file.write(header)
        for copy in range(10):
            file.writelines(f"{copy}{line}" for line in lines)
    once = timeit(peer, number=1)
    yield compare(
        "read_baskets, long", f"10 x {data}", read, "pandas", once, target=3.0
    )


def _group(frame: pd.DataFrame) -> Baskets:
    pairs = frame[list(COLUMNS.values())].drop_duplicates().astype(object)
    return pairs.groupby("InvoiceNo", sort=False)["StockCode"].agg(list).tolist()


def _read_baskets(path: Path) -> Baskets:
    return _group(pd.read_csv(path, usecols=list(COLUMNS.values()), dtype=object))


def _read_orders(path: Path) -> tuple[Baskets, pd.DataFrame]:
    frame = pd.read_csv(
        path,
        usecols=[*COLUMNS.values(), *MORE_COLUMNS.values()],
        dtype=dict.fromkeys(COLUMNS.values(), object),
        parse_dates=["InvoiceDate"],
    )
    frame = frame[frame["Quantity"] > 0]
    orders = frame.groupby("InvoiceNo", sort=False)
    return _group(frame), orders.agg({"CustomerID": "first", "InvoiceDate": "min"})


def _split(path: Path) -> Baskets:
    """Read lines with pandas, and drop repeats as the reader does."""
    cells = pd.read_csv(path, sep="\t", header=None, dtype=object)[0].str.split()
    return [list(dict.fromkeys(row)) for row in cells]
