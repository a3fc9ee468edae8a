"""
Score a Dask frame of order lines
=================================

A model is small beside the carts that it scores. Send it to the workers once, group the
lines into carts inside each partition, and the lists come back as a Dask frame. This
needs the ``dask`` extra. The orders are generated.
"""

# %%
# One partition
# -------------
# All the work is a plain function of a pandas frame.

import dask
import dask.dataframe as dd
import matplotlib.pyplot as plt
import pandas as pd
from dask.distributed import Client, LocalCluster

from skdpp import BasketRecommender
from skdpp.datasets import group_baskets, make_orders


def recommend(lines: pd.DataFrame, model: BasketRecommender) -> pd.DataFrame:
    if lines.empty:
        return NO_LISTS
    carts = group_baskets(lines, basket="cart", item="item", customer="customer")
    return model.recommend(carts, k=3, as_frame=True).astype(NO_LISTS.dtypes)


COLUMNS = {"basket": "int64", "rank": "int64", "item": "string", "score": "float64"}
NO_LISTS = pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)

# %%
# On a cluster
# ------------
# A cart must lie in one partition, which ``shuffle`` ensures. Leave that step out if
# the data is already partitioned so. For a large result, call ``to_parquet`` in place
# of ``compute``. Each local worker imports this script, so the guard keeps it from
# starting a cluster of its own.

if __name__ == "__main__":
    orders = make_orders(2500, n_customers=100, n_items=54, random_state=0)
    model = BasketRecommender(random_state=0).fit(orders[:2000])
    lines = pd.DataFrame(
        [(cart.id, cart.customer, item) for cart in orders[2000:] for item in cart[:2]],
        columns=["cart", "customer", "item"],
    ).sample(frac=1, random_state=0)

    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster),
    ):
        frame = dd.from_pandas(lines, npartitions=4, sort=False).shuffle("cart")
        shared = dask.delayed(model)
        lists = frame.map_partitions(recommend, shared, meta=NO_LISTS).compute()
    print(lists.sort_values(["basket", "rank"]).head(6).to_string(index=False))

    counts = lists["item"].value_counts().head(10)[::-1]
    fig, ax = plt.subplots(figsize=(7, 4), layout="constrained")
    ax.barh(counts.index, counts)
    ax.set(xlabel="Lists that hold the item", title="Most recommended, for 500 carts")
    plt.show()
