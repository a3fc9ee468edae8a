"""Tables go to the screen and, for a full run, to the manual."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

MEASURED = Path(__file__).parents[1] / "doc" / "measured"


def write_table(
    name: str, header: Sequence[str], rows: Iterable[Sequence[str]], *, save: bool
) -> None:
    """Print each row as it comes, and save the table as ``doc/measured/name.csv``."""
    # The manual would read "p@10" as an email address.
    table: list[Sequence[str]] = [[title.replace("@", r"\@") for title in header]]
    print(f"\n{name}\n" + " | ".join(header))
    for row in rows:
        print(" | ".join(row), flush=True)
        table.append(row)
    if save:
        MEASURED.mkdir(exist_ok=True)
        with open(MEASURED / f"{name}.csv", "w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(table)
