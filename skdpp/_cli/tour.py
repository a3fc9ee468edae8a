"""``skdpp [FILE]``: measure a model, and show some of its suggestions."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

from skdpp._cli.evaluate import measure, show
from skdpp._cli.inputs import read_orders, reader_arguments
from skdpp._cli.terminal import inert
from skdpp.datasets import make_baskets

_N_EXAMPLES, _N_SUGGESTIONS, _N_ITEMS_SHOWN = 4, 3, 5


def run(options: Namespace) -> None:
    if options.file is not None:
        source, orders = options.file, read_orders(options)
    elif reader_arguments(options):
        raise ValueError("These options describe a file. Pass FILE before them.")
    else:
        source = "Generated baskets (not real purchases)"
        orders = make_baskets(random_state=0)
    trial = measure(orders, options)
    show(source, trial.report)

    print("\nRecommendations for test baskets, with the chance of being the next item")
    starts = dict.fromkeys(tuple(basket[:-1][:3]) for basket in trial.test)
    for basket in islice(starts, _N_EXAMPLES):
        (best,) = trial.model.recommend([basket], _N_SUGGESTIONS)
        print(f"  {_listed(basket)}")
        print(f"    -> {_listed(f'{item} ({chance:.1%})' for item, chance in best)}")

    print("\nComplements (bought with) and substitutes (bought instead) of top items")
    relations = {"with:": trial.model.complements, "instead:": trial.model.substitutes}
    for item, _ in Counter(chain.from_iterable(trial.train)).most_common(
        _N_ITEMS_SHOWN
    ):
        print(f"  {inert(item)}")
        for word, relation in relations.items():
            others = (other for other, _ in relation(item, _N_SUGGESTIONS))
            print(f"    {word:<9}{_listed(others)}")


def _listed(names: Iterable[Any]) -> str:
    return ", ".join(map(inert, names)) or "(none)"
