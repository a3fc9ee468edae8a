"""
Fit from partitioned Parquet
============================

Order lines that do not fit in memory are often stored by month. Dask's workers read and
group each partition, and ``partial_fit`` takes them in turn, so only one month's orders
are held at a time. This needs the ``dask`` extra. The orders are generated.
"""

# %%
# The data
# --------
# A year of order lines, in a folder for each month. An order lies in one partition.

import tempfile

import dask
import dask.dataframe as dd
import matplotlib.pyplot as plt
import pandas as pd
from dask.distributed import Client, LocalCluster

from skdpp import BasketRecommender, Order
from skdpp.datasets import group_baskets, make_orders
from skdpp.metrics import evaluate_completion
from skdpp.model_selection import split_by_time


def write_by_month(orders: list[Order], folder: str) -> None:
    lines = pd.DataFrame(
        [(o.id, o.customer, o.time, item) for o in orders for item in o],
        columns=["order", "customer", "time", "item"],
    )
    lines["month"] = lines["time"].dt.strftime("%Y-%m")
    lines.to_parquet(folder, partition_cols=["month"])


def group(lines: pd.DataFrame) -> list[Order]:
    return group_baskets(
        lines, basket="order", item="item", customer="customer", time="time"
    )


# %%
# One partition after another
# ---------------------------
# Partitions come in the order of their folders' names, which is that of time. The model
# stays on this machine, and learns new items and customers as they appear. Each local
# worker imports this script, so the guard keeps it from starting a cluster of its own.

if __name__ == "__main__":
    orders = make_orders(4000, n_customers=100, n_items=108, random_state=0)
    train, test = split_by_time(orders, test_days=30)
    model, precisions = BasketRecommender(random_state=0), []
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster),
    ):
        write_by_month(train, folder)
        for month in dd.read_parquet(folder).to_delayed():
            model.partial_fit(dask.delayed(group)(month).compute())
            precisions.append(evaluate_completion(model, test, missing="any")["p@10"])

    at_once = BasketRecommender(random_state=0).fit(train)
    goal = evaluate_completion(at_once, test, missing="any")["p@10"]
    print(f"p@10: {precisions[-1]:.1f} month by month, and {goal:.1f} in one fit")

    fig, ax = plt.subplots(figsize=(7, 4), layout="constrained")
    ax.plot(range(1, len(precisions) + 1), precisions, marker="o", label="partial_fit")
    ax.axhline(goal, color="0.5", linestyle="--", label="One fit on all the months")
    ax.set(xlabel="Months read", ylabel="p@10 on the last 30 days (%)")
    ax.legend()
    plt.show()
