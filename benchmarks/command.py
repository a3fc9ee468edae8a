"""The command on Online Retail, and its memory as the carts grow. Linux only.

Run ``python -m benchmarks.command``; ``--quick`` uses a part and saves nothing.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from pyarrow import parquet

from benchmarks.data import DATA_DIR
from benchmarks.report import write_table
from skdpp.datasets import read_baskets

_READER = (
    *("--basket", "InvoiceNo", "--item", "StockCode", "--quantity", "Quantity"),
    *("--customer", "CustomerID", "--time", "InvoiceDate"),
)
# The peak is started again once the carts are read, so the last figure is what scoring
# adds to the model and the carts.
_MEASURED = """
import pathlib, sys
from skdpp.__main__ import main

def megabytes(name):
    status = pathlib.Path("/proc/self/status").read_text()
    return int(status.split(name + ":")[1].split()[0]) // 1000

marks = []
if sys.argv[1] == "recommend":
    from skdpp._cli import recommend
    read = recommend.read_orders

    def read_and_mark(options):
        carts = read(options)
        marks.extend([megabytes("VmHWM"), megabytes("VmRSS")])
        pathlib.Path("/proc/self/clear_refs").write_text("5")
        return carts

    recommend.read_orders = read_and_mark
try:
    sys.exit(main(sys.argv[1:]))
finally:
    peak = megabytes("VmHWM")
    print(f"\\n{max([peak, *marks])},{peak - marks[1] if marks else ''}")
"""


def _run(name: str, *arguments: object) -> list[str]:
    start = time.perf_counter()
    command = [sys.executable, "-c", _MEASURED, *map(str, arguments)]
    memory = subprocess.check_output(command, text=True).splitlines()[-1]
    return [name, f"{time.perf_counter() - start:.1f}", *memory.split(",")]


def _rows(folder: Path, quick: bool) -> Iterator[list[str]]:
    lines = parquet.read_table(DATA_DIR / "online_retail.parquet")
    lines = lines[:20_000] if quick else lines
    days = lines["InvoiceDate"].to_pylist()
    cut = next(row for row, day in enumerate(days) if day[:10] == days[-1][:10])
    sales, earlier, latest = (folder / f"{name}.parquet" for name in "abc")
    for path, part in (sales, lines), (earlier, lines[:cut]), (latest, lines[cut:]):
        parquet.write_table(part, path)
    model, carts, out = folder / "model", folder / "carts.csv", folder / "out.parquet"
    orders = read_baskets(sales, basket="InvoiceNo", item="StockCode")

    yield _run("``fit``, all days but the last", "fit", earlier, "-o", model, *_READER)
    yield _run("``fit --update``, a day", "fit", latest, "--update", model, *_READER)
    yield _run(
        "``recommend``, every order", "recommend", model, sales, "-o", out, *_READER
    )
    yield _run("``related``, every item", "related", model, "-o", out)
    yield _run("``evaluate``", "evaluate", sales, *_READER)
    for count in (10_000, 50_000) if quick else (100_000, 1_000_000):
        with open(carts, "w", encoding="utf-8") as file:
            for order in islice(cycle(orders), count):
                print(*order[:3], sep=",", file=file)
        name, layout = f"``recommend``, {count:,} carts", ("--layout", "lines")
        yield _run(name, "recommend", model, carts, "-o", out, *layout)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    header = "Command", "Seconds", "Peak MB", "MB added by scoring"
    with tempfile.TemporaryDirectory() as folder:
        write_table("command", header, _rows(Path(folder), quick), save=not quick)
