"""Time every public call beside its peer: ``python -m benchmarks.speed [PART ...]``."""

import argparse
import csv
import warnings

import matplotlib.pyplot as plt
from threadpoolctl import threadpool_limits

from benchmarks import fitting, resources, sampling, selection, serving, training
from benchmarks import input as input_layer
from benchmarks.data import DATA_DIR
from benchmarks.report import MEASURED, write_table
from benchmarks.timing import Row

HEADER = "Call", "Data", "Time (ms)", "Peer", "Ratio", "Target", "Peak (MB)"
PARTS = {
    "fitting": fitting.rows,
    "training": training.rows,
    "serving": serving.rows,
    "sampling": sampling.rows,
    "selection": selection.rows,
    "input": lambda quick: input_layer.rows(quick, DATA_DIR),
}


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"


def _cells(row: Row) -> list[str]:
    target = _rounded(row.target) if row.target else ""
    milliseconds, ratio = _rounded(1000 * row.seconds), _rounded(row.ratio)
    return [
        row.call,
        row.data,
        milliseconds,
        row.peer,
        ratio,
        target,
        f"{row.peak_mb:.1f}" if row.peak_mb else "",
    ]


def _summarise() -> None:
    """List the saved rows that are under their target, and plot every ratio."""
    figure, axes = plt.subplots(figsize=(8, 2.8), layout="constrained")
    short = []
    for height, part in enumerate(PARTS):
        with open(MEASURED / f"speed-{part}.csv", encoding="utf-8") as file:
            rows = [row for row in csv.DictReader(file) if row["Target"]]
        for position, row in enumerate(rows):
            is_short = float(row["Ratio"]) < float(row["Target"])
            short += [list(row.values())[:-1]] * is_short
            spread = 0.6 * (position / len(rows) - 0.5)
            axes.plot(
                float(row["Ratio"]),
                height + spread,
                ".",
                color="C1" if is_short else "C0",
            )
    axes.axvline(1, color="grey", linewidth=1)
    axes.set(
        xscale="log", xlabel="The peer's time over skdpp's; orange is under its target"
    )
    axes.set_yticks(range(len(PARTS)), list(PARTS))
    figure.savefig(MEASURED / "speed.png", dpi=110)
    write_table("speed-under-target", HEADER[:-1], short, save=True)


if __name__ == "__main__":
    parser, names = argparse.ArgumentParser(description=__doc__), [*PARTS, "resources"]
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {names}")
    parser.add_argument(
        "--quick", action="store_true", help="small inputs; save nothing"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # Fits are cut short on purpose.
    for name in options.parts or names:
        if name in PARTS:
            header, table = HEADER, map(_cells, PARTS[name](options.quick))
        else:
            header, table = ("Job", "Result"), resources.rows(options.quick)
        with threadpool_limits(1):
            write_table(f"speed-{name}", header, table, save=not options.quick)
    if not options.quick and all((MEASURED / f"speed-{p}.csv").exists() for p in PARTS):
        _summarise()
