"""``skdpp evaluate``: the recommender beside the baselines, on held-out orders."""

import json
from argparse import Namespace
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit
from sklearn.pipeline import make_pipeline

from skdpp import BasketEncoder, BasketRecommender, baselines
from skdpp._cli.inputs import read_orders
from skdpp._cli.terminal import inert, progress
from skdpp.metrics import evaluate_each_basket
from skdpp.model_selection import split_by_time

_OURS = "BasketRecommender"
_TEST_EVERY, _TEST_DAYS = 5, 14
_PROTOCOLS = {
    "any": "the rest of an order, from a part-filled cart",
    "one": "an item held out of a test basket",
}


class Trial(NamedTuple):
    """The recommender as it was measured, and the report that --json prints."""

    model: Any
    train: list[Any]
    test: list[Any]
    report: dict[str, Any]


def run(options: Namespace) -> None:
    report = measure(read_orders(options), options).report
    if options.json:
        print(json.dumps(report, indent=2))
    else:
        show(options.file, report)


def measure(orders: list[Any], options: Namespace) -> Trial:
    train, test, split = _split(orders, options.test_days)
    models, figures, left_out = _models(orders, options), {}, {}
    with progress(
        "Fitting (the first run also compiles)", len(models), "models"
    ) as bar:
        for name, model in models.items():
            try:
                model.fit(train)
            except ValueError as error:  # Such as too many pairs to count.
                if name == _OURS:
                    raise
                left_out[name] = str(error)
            else:
                figures[name] = evaluate_each_basket(
                    model, test, missing=options.missing
                )
            bar.update()

    shoppers, ours = _number_shoppers(test), figures[_OURS]
    known = set(models[_OURS].items_)
    report = {
        "n_orders": len(orders),
        "n_items": len(set().union(*orders)),
        "n_train": len(train),
        "n_test": len(test),
        "n_unseen_items": len(set().union(*test) - known),
        "split": split,
        "missing": options.missing,
        "scores": {
            name: {metric: float(each.mean()) for metric, each in theirs.items()}
            for name, theirs in figures.items()
        },
        "differences": {
            name: {
                metric: interval(ours[metric] - theirs[metric], shoppers)
                for metric in ours
            }
            for name, theirs in figures.items()
            if name != _OURS
        },
        "left_out": left_out,
    }
    return Trial(models[_OURS], train, test, report)


def interval(values: np.ndarray, clusters: np.ndarray) -> dict[str, float | None]:
    """The mean and its 95% interval, where only whole clusters are independent."""
    mean = float(values.mean())
    residuals = np.bincount(clusters, values - mean)
    n = len(residuals)
    if n < 2:
        return {"mean": mean, "low": None, "high": None}
    error = np.sqrt(residuals @ residuals * n / (n - 1)) / len(values)
    margin = float(stdtrit(n - 1, 0.975) * error)
    return {"mean": mean, "low": mean - margin, "high": mean + margin}


def show(source: str, report: dict[str, Any]) -> None:
    print(
        "{0}: {n_orders:,} baskets, {n_items:,} items.\nTraining on {n_train:,}, and "
        "testing on {n_test:,} of two items or more: {split}.\n".format(
            inert(source), **report
        )
    )
    print(f"Finding {_PROTOCOLS[report['missing']]} (percent; higher is better)")
    titles = {
        metric: metric.replace("mpr", "MPR") for metric in report["scores"][_OURS]
    }
    print(" " * 20 + "".join(f"{title:>8}" for title in titles.values()))
    for name, scores in report["scores"].items():
        print(f"  {name:<18}" + "".join(f"{score:8.2f}" for score in scores.values()))
    for name, cause in report["left_out"].items():
        print(f"  {name:<18}  left out: {cause}")
    print("  MPR: mean percentile rank. p@k: how often the item is in the top k.")
    if n_unseen := report["n_unseen_items"]:
        print(f"  Items in no training basket ({n_unseen:,}) are misses for all.")

    shown = "mpr", "p@1", "p@10"
    print("\nThe recommender's lead, in points, with its 95% interval")
    print(" " * 15 + "".join(f"{titles[metric]:>24}" for metric in shown))
    for name, leads in report["differences"].items():
        print(f"  {name:<13}" + "".join(f"{_spell(**leads[m]):>24}" for m in shown))


def _spell(mean: float, low: float | None, high: float | None) -> str:
    return f"{mean:+.2f}" + ("" if low is None else f" [{low:.2f}, {high:.2f}]")


def _split(orders: list[Any], days: int | None) -> tuple[list[Any], list[Any], str]:
    """Orders to train on, orders to test on, and a name for the latter."""
    if not any(getattr(order, "time", None) for order in orders):
        if days:
            raise ValueError("--test-days needs the orders' times. Pass --time.")
        train = [order for order in orders if len(order) > 1]
        if len(train) < _TEST_EVERY:
            raise ValueError(
                f"At least {_TEST_EVERY} baskets of two items or more are needed, and "
                f"the file has {len(train)}. If it holds more, pass --sep, or --basket "
                "and --item for one item a row."
            )
        every_fifth = slice(_TEST_EVERY - 1, None, _TEST_EVERY)
        test = train[every_fifth]
        del train[every_fifth]
        return train, test, "every fifth"

    if not days:
        train, test = split_by_time(orders, test_size=1 / _TEST_EVERY)
        if test[-1].time - test[0].time >= timedelta(_TEST_DAYS):
            days = _TEST_DAYS
    if days:
        train, test = split_by_time(orders, test_days=days)
    test = [order for order in test if len(order) > 1]
    return train, test, f"the last {days} days" if days else "the last fifth"


def _models(orders: list[Any], options: Namespace) -> dict[str, Any]:
    jobs = {"n_jobs": options.jobs}
    models = {_OURS: BasketRecommender(missing=options.missing, random_state=0, **jobs)}
    if any(getattr(order, "customer", None) is not None for order in orders):
        models["History"] = baselines.HistoryBaseline(**jobs)
    # An encoder like the recommender's gives all the same candidates and carts.
    return models | {
        name: make_pipeline(BasketEncoder(), baseline(**jobs))
        for name, baseline in (
            ("EASE", baselines.EASEBaseline),
            ("Co-occurrence", baselines.CooccurrenceBaseline),
            ("Popularity", baselines.PopularityBaseline),
        )
    }


def _number_shoppers(orders: list[Any]) -> np.ndarray:
    """One number for all the orders of a customer, and one for each guest's order."""
    numbers: dict[Any, int] = {}
    customers = (getattr(order, "customer", None) for order in orders)
    shoppers = (object() if customer is None else customer for customer in customers)
    return np.array([numbers.setdefault(shopper, len(numbers)) for shopper in shoppers])
