"""``skdpp related``: every item's complements and substitutes."""

from argparse import Namespace
from collections.abc import Iterator

from skdpp._cli.lists import CHUNK_ROWS, as_rows, prepare
from skdpp._cli.output import RANK, SCORE, Chunk, Field, write_table
from skdpp._cli.terminal import inert, progress
from skdpp._runtime.threads import spans

_MOST_ITEMS_A_CHUNK = 500  # So that the bar moves.


def run(options: Namespace) -> None:
    items, server = prepare(options)
    relations = {"complement": server.complements, "substitute": server.substitutes}
    size = min(_MOST_ITEMS_A_CHUNK, CHUNK_ROWS // options.k)

    def chunks() -> Iterator[Chunk]:
        with progress("Relating", len(items), "items") as bar:
            for rows in spans(len(items), size):
                owners = [item for item in items[rows] for _ in relations]
                names = [*relations] * len(items[rows])
                lists = [
                    relations[name](item, options.k)
                    for item, name in zip(owners, names, strict=True)
                ]
                yield as_rows(lists, owners, names)
                bar.update(len(items[rows]))

    kind = Field("relation", [*relations])
    fields = Field("item", items), kind, RANK, Field("related", items), SCORE
    write_table(options.output, fields, chunks())
    print(f"Wrote the lists of {len(items):,} items to {inert(options.output)}.")
