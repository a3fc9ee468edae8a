"""Substitutes and varied lists, judged by categories that the model never sees.

``python -m benchmarks.related`` writes the tables and the plot of doc/related.rst.
"""

import argparse
from collections.abc import Iterator
from datetime import timedelta

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks import shops
from benchmarks.report import MEASURED, write_table
from skdpp import BasketEncoder, BasketRecommender, Order
from skdpp._data.baskets import Baskets
from skdpp._signals.related import RelatedItems
from skdpp._signals.variety import diversify, n_candidates, similarities

K = 10
N_JUDGED = 1000
DIVERSITIES = 0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98
GAINS = 0.5, 1.0, 1.25, 1.5  # In distinct categories, over the plain list's.
DPP = "skdpp"


def _customers(orders: list[Order]) -> np.ndarray:
    return pd.factorize(pd.Series([order.customer for order in orders]))[0]


def _related(X: sparse.csr_matrix, customers: np.ndarray) -> RelatedItems:
    weights = np.ones(X.shape[0])
    return RelatedItems(Baskets.of_matrix(X), weights, customers, X.shape[1], -1)


def _categories(items: np.ndarray) -> np.ndarray:
    """A number for each item's category, or -1."""
    return pd.factorize(pd.Series(items).map(shops.load_categories()))[0]


def _firsts(table: sparse.csr_matrix) -> np.ndarray:
    """Each item's first partner, or -1."""
    firsts = np.append(table.indices, 0)[table.indptr[:-1]]
    return np.where(table.getnnz(axis=1) > 0, firsts, -1)


def _commonest(X: sparse.csr_matrix) -> np.ndarray:
    return np.argsort(-X.getnnz(axis=0), kind="stable")


def category_rows(orders: list[Order]) -> Iterator[list[str]]:
    encoder = BasketEncoder()
    X = encoder.fit_transform(orders)
    categories, counts, by_item = _categories(encoder.items_), X.getnnz(0), X.T.tocsr()
    known = _customers(orders)
    for name, customers in ("With", known), ("Without", np.full_like(known, -1)):
        firsts = _firsts(_related(X, customers).substitutes)
        for start in 0, N_JUDGED:
            items = _commonest(X)[start : start + N_JUDGED]
            items = items[firsts[items] >= 0]
            others = firsts[items]
            hits = (categories[items] == categories[others]) & (categories[items] >= 0)
            together = by_item[items].multiply(by_item[others]).getnnz(axis=1)
            lifts = together * X.shape[0] / counts[items] / counts[others]
            yield [
                name,
                f"{start + 1:,} to {start + N_JUDGED:,}",
                f"{100 * len(items) / N_JUDGED:.1f}",
                f"{100 * hits.sum() / N_JUDGED:.1f}",
                f"{np.median(lifts):.2f}",
            ]


def stability_rows(orders: list[Order]) -> Iterator[list[str]]:
    """Lists from all orders, beside those from before the last 14 days."""
    X, customers = BasketEncoder().fit_transform(orders), _customers(orders)
    end = orders[-1].time - timedelta(shops.TEST_DAYS)
    earlier = np.array([order.time <= end for order in orders])
    old, new = _related(X[earlier], customers[earlier]), _related(X, customers)
    for name in "complements", "substitutes":
        before, table = _firsts(getattr(old, name)), getattr(new, name)
        items = _commonest(X)[:N_JUDGED]
        items, after = items[before[items] >= 0], _firsts(table)
        is_listed = [
            before[item] in table.indices[slice(*table.indptr[item : item + 2])][:K]
            for item in items
        ]
        yield [
            name.capitalize(),
            f"{100 * np.mean(before[items] == after[items]):.0f}",
            f"{100 * np.mean(is_listed):.0f}",
            str(np.bincount(after[after >= 0], minlength=1).max()),
        ]


def marginal_relevance(
    scores: np.ndarray, similarity: np.ndarray, diversity: float
) -> np.ndarray:
    """The places that maximal marginal relevance picks."""
    carts, nearest = np.arange(len(scores)), np.zeros_like(scores)
    merits = (1 - diversity) * scores / scores[:, :K].mean()
    picks = np.empty((len(scores), K), int)
    for step in range(K):
        best = picks[:, step] = (merits - 2 * diversity * nearest).argmax(axis=1)
        merits[carts, best] = -np.inf
        nearest = np.maximum(nearest, similarity[carts, best])
    return picks


def _als_vectors(orders: list[Order], X: sparse.csr_matrix) -> np.ndarray:
    """Unit vectors for the items, from how often each customer has bought them."""
    from implicit.als import AlternatingLeastSquares

    entries = np.ones(len(orders)), (_customers(orders), np.arange(len(orders)))
    purchases = (sparse.csr_matrix(entries) @ X).log1p()
    model = AlternatingLeastSquares(64, 1.0, alpha=5, iterations=10, random_state=0)
    model.fit(purchases, show_progress=False)
    return model.item_factors / np.linalg.norm(model.item_factors, axis=1)[:, None]


def variety_curves(data: shops.LaterOrders) -> dict[str, np.ndarray]:
    """For each method and diversity, the mean distinct categories and p@10."""
    model = BasketRecommender(n_jobs=-1, random_state=0).fit(data.train)
    related, categories = model._storefront.related(), _categories(model.items_)
    column_of = {item: column for column, item in enumerate(model.items_)}
    pools = model.recommend(data.carts, n_candidates(K))
    columns = np.array([[column_of[item] for item, _ in pool] for pool in pools])
    scores = np.array([[score for _, score in pool] for pool in pools])

    def judge(lists: np.ndarray) -> tuple[float, float]:
        distinct = np.mean([len(set(row)) for row in categories[lists].tolist()])
        labels = model.items_[lists].tolist()
        return distinct, shops.precision(labels, data.rests, K).mean()

    def by_mmr(similarity: np.ndarray) -> list[np.ndarray]:
        picks = (marginal_relevance(scores, similarity, d) for d in DIVERSITIES)
        return [np.take_along_axis(columns, places, axis=1) for places in picks]

    vectors = _als_vectors(data.train, model.encoder_.transform(data.train))[columns]
    lists = {
        DPP: [diversify(related, columns, scores, K, d)[0] for d in DIVERSITIES],
        "MMR on skdpp's similarity": by_mmr(similarities(related, columns)),
        "MMR on ALS's item vectors": by_mmr(vectors @ vectors.transpose(0, 2, 1)),
    }
    return {name: np.array(list(map(judge, own))) for name, own in lists.items()}


def variety_rows(curves: dict[str, np.ndarray]) -> Iterator[list[str]]:
    for name, (distinct, precision) in ((name, c.T) for name, c in curves.items()):
        levels = distinct[0] + np.array([0, *GAINS])
        rising = np.maximum.accumulate(distinct)
        values = np.interp(levels, rising, precision, right=np.nan)
        yield [name, *("not reached" if np.isnan(v) else f"{v:.2f}" for v in values)]


def plot_variety(curves: dict[str, np.ndarray]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6.4, 4), layout="constrained")
    ax = figure.subplots()
    for (name, curve), style in zip(curves.items(), ("o-", "--", ":"), strict=True):
        ax.plot(*curve.T, style, label=name, markersize=4)
    for diversity, point in list(zip(DIVERSITIES, curves[DPP], strict=True))[1::2]:
        ax.annotate(str(diversity), point, (4, 4), textcoords="offset points")
    ax.set(xlabel=f"Distinct categories in a list of {K}", ylabel=f"p@{K} (%)")
    ax.legend(frameon=False)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(MEASURED / "variety.png", dpi=120)


def main() -> None:
    parts = "substitutes", "variety"
    parser = argparse.ArgumentParser(description="Related items and varied lists.")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--window", type=int, default=0, help="only 0 is saved")
    parser.add_argument("--quick", action="store_true", help="a check on few orders")
    args = parser.parse_args()
    save, latest = not (args.quick or args.window), -4000 if args.quick else 0
    journey = shops.load_orders("Complete Journey")[2 * latest :]
    if args.only != "variety":
        header = ["Customers", "Items, by sales", "With a list", "In category", "Lift"]
        write_table("substitutes", header, category_rows(journey), save=save)
        header = ["List", "Same first", f"Still in the top {K}", "Largest hub"]
        rows = stability_rows(shops.load_orders("Online Retail")[latest:])
        write_table("related-stability", header, rows, save=save)
    if args.only != "substitutes":
        n_carts = 100 if args.quick else shops.N_CARTS
        curves = variety_curves(shops.hold_out_window(journey, args.window, n_carts))
        levels = [f"{curves[DPP][0, 0] + gain:.1f}" for gain in (0, *GAINS)]
        header = ["Distinct categories", *levels]
        write_table("variety", header, variety_rows(curves), save=save)
        if save:
            plot_variety(curves)


if __name__ == "__main__":
    main()
