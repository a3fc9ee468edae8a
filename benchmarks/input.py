"""The input layer, beside mlxtend, pandas and plain loops."""

import random
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from mlxtend.preprocessing import TransactionEncoder

from benchmarks.timing import Row, compare
from skdpp import BasketEncoder, datasets

Baskets = list[list[str]]


def rows(quick: bool, data_dir: Path) -> Iterator[Row]:
    """Time every public call of the input layer."""
    n_baskets = 10_000 if quick else 200_000
    generate = partial(datasets.make_baskets, n_baskets, random_state=0)
    cases = {
        "100 items": generate(n_items=100),
        "200,000 items": generate(n_items=200_000),
    }
    cases["one basket"] = [sorted(set().union(*cases["100 items"]))[:10]]
    if (data_dir / "retail.dat").exists():
        belgian = datasets.read_baskets(data_dir / "retail.dat")
        cases["Belgian"] = belgian[:n_baskets]
        yield from _fetching(data_dir)
    for data, baskets in cases.items():
        yield from _encoding(data, baskets)
        yield from _reading(data, baskets)
    for n_items in (100, 200_000):
        ours, peer = (
            partial(generate, n_items=n_items),
            partial(_draw, n_baskets, n_items),
        )
        yield compare(
            "make_baskets",
            f"{n_items:,} items",
            ours,
            "random.choices, no structure",
            peer,
            target=None,
        )


def _encoding(data: str, baskets: Baskets) -> Iterator[Row]:
    ours, peer = BasketEncoder().fit(baskets), TransactionEncoder().fit(baskets)
    X = ours.transform(baskets)
    dense = X[:20].toarray().tolist()  # mlxtend inverts only dense rows.
    calls = {
        "fit": ((baskets,), partial(peer.fit, baskets)),
        "transform": ((baskets,), partial(peer.transform, baskets, sparse=True)),
        "fit_transform": (
            (baskets,),
            partial(peer.fit_transform, baskets, sparse=True),
        ),
        "inverse_transform": ((X,), partial(peer.inverse_transform, dense)),
        "get_feature_names_out": ((), peer.get_feature_names_out),
    }
    for name, (arguments, peer_call) in calls.items():
        scale = len(baskets) / len(dense) if name == "inverse_transform" else 1.0
        call = partial(getattr(ours, name), *arguments)
        yield compare(
            f"BasketEncoder.{name}", data, call, "mlxtend", peer_call, peer_scale=scale
        )


def _reading(data: str, baskets: Baskets) -> Iterator[Row]:
    pairs = [(order, item) for order, basket in enumerate(baskets) for item in basket]
    frame = pd.DataFrame(pairs, columns=["order", "item"])
    group = partial(datasets.group_baskets, frame, basket="order", item="item")
    yield compare("group_baskets", data, group, "pandas", partial(_group, frame))
    with tempfile.TemporaryDirectory() as folder:
        lines, long = Path(folder, "lines.csv"), Path(folder, "long.csv")
        lines.write_text("\n".join(map(",".join, baskets)))
        frame.to_csv(long, index=False)
        read = partial(datasets.read_baskets, lines)
        yield compare(
            "read_baskets, lines", data, read, "pandas", partial(_split, lines)
        )
        read = partial(datasets.read_baskets, long, basket="order", item="item")
        yield compare(
            "read_baskets, long",
            data,
            read,
            "pandas",
            lambda: _group(pd.read_csv(long, dtype=str)),
        )


def _fetching(data_dir: Path) -> Iterator[Row]:
    fetchers = {
        "fetch_belgian_retail": ((), "retail.dat", " "),
        "fetch_groceries": ((), "groceries.csv", ","),
        "fetch_baby_registry": (("feeding",), "1_100_100_100_feeding_regs.csv", ","),
    }
    with tempfile.TemporaryDirectory() as home:
        Path(home, "skdpp").mkdir()
        for path in filter(Path.is_file, data_dir.iterdir()):
            shutil.copyfile(path, Path(home, "skdpp", path.name))
        for name, (arguments, file, sep) in fetchers.items():
            fetch = partial(
                getattr(datasets, name),
                *arguments,
                data_home=home,
                download_if_missing=False,
            )
            peer = partial(_split, data_dir / file, sep)
            yield compare(
                name, "on disk", fetch, "pandas, no checksum", peer, target=None
            )


def _group(frame: pd.DataFrame) -> Baskets:
    return (
        frame.drop_duplicates().groupby("order", sort=False)["item"].agg(list).tolist()
    )


def _split(path: Path, sep: str = ",") -> Baskets:
    """Read lines with pandas, then strip names and drop repeats as the reader does."""
    cells = pd.read_csv(path, sep="\t", header=None, dtype=str)[0].str.split(sep)
    return [list(dict.fromkeys(filter(None, map(str.strip, row)))) for row in cells]


def _draw(n_baskets: int, n_items: int) -> Baskets:
    names = [f"item {i}" for i in range(n_items)]
    return [random.choices(names, k=5) for _ in range(n_baskets)]
