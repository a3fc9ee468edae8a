"""``skdpp recommend``: a list for each cart of a file."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from skdpp._cli.inputs import read_orders
from skdpp._cli.lists import CHUNK_ROWS, as_rows, prepare
from skdpp._cli.output import RANK, SCORE, Chunk, Field, write_table
from skdpp._cli.terminal import inert, progress
from skdpp._data.vocabulary import Vocabulary
from skdpp._runtime.threads import spans


def run(options: Namespace) -> None:
    items, server = prepare(options, options.file)
    carts = read_orders(options)

    def names(rows: slice) -> list[Any]:
        ids = [getattr(cart, "id", None) for cart in carts[rows]]
        return list(range(len(carts))[rows]) if None in ids else ids

    def chunks() -> Iterator[Chunk]:
        with progress("Recommending", len(carts), "carts") as bar:
            for rows in spans(len(carts), CHUNK_ROWS // min(options.k, len(items))):
                lists = server.recommend(
                    carts[rows], options.k, diversity=options.diversity
                )
                yield as_rows(lists, names(rows))
                bar.update(len(lists))

    fields = Field("basket", names(slice(1))), RANK, Field("item", items), SCORE
    write_table(options.output, fields, chunks())
    print(f"Wrote the lists of {len(carts):,} carts to {inert(options.output)}.")
    # A wrong column would otherwise give every cart the popular items, without a word.
    known = set(filter(Vocabulary(items).__contains__, set().union(*carts)))
    if n_unknown := sum(map(known.isdisjoint, carts)):
        print(f"The model knows no item in {n_unknown:,} of them.")
