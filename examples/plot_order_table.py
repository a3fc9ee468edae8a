"""
From an order table to recommendations
======================================

A shop's export usually has one row for each product of each order. This example turns
such a table into baskets, and gives back a table of suggestions for open carts.
"""

# %%
# The table
# ---------
# This one is generated. Its rows are shuffled, since those of an order need not be
# together.

import matplotlib.pyplot as plt
import pandas as pd

from skdpp import BasketRecommender
from skdpp.datasets import group_baskets, make_baskets

orders = (
    pd.Series(make_baskets(3000, n_items=108, random_state=0), name="product")
    .explode()
    .rename_axis("order_id")
    .reset_index()
    .sample(frac=1, random_state=0, ignore_index=True)
)
print(orders.head())

# %%
# Group and fit
# -------------
# For a file, :func:`~skdpp.datasets.read_baskets` takes the same ``basket`` and
# ``item``. ``min_frequency`` drops products that are too rare to learn about.

baskets = group_baskets(orders, basket="order_id", item="product")
model = BasketRecommender(min_frequency=5, random_state=0).fit(baskets)

# %%
# Suggestions, as a table
# -----------------------
# An unknown product, such as the gift card, is ignored. ``exclude`` keeps out what
# cannot be sold.

carts = {
    "A": ["penne", "parmesan"],
    "B": ["charcoal", "sausages"],
    "C": ["naan", "gift card"],
}
out_of_stock = ["ketchup"]
recommendations = model.recommend(list(carts.values()), k=5, exclude=out_of_stock)
suggestions = pd.DataFrame(
    [
        (cart, product, probability)
        for cart, best in zip(carts, recommendations, strict=True)
        for product, probability in best
    ],
    columns=["cart", "product", "probability"],
)
print(suggestions.round(3))

fig, axes = plt.subplots(1, 3, figsize=(10, 3), sharex=True, layout="constrained")
for ax, (cart, rows) in zip(axes, suggestions.groupby("cart"), strict=True):
    ax.barh(rows["product"], rows["probability"])
    ax.invert_yaxis()
    ax.set(title=", ".join(carts[cart]), xlabel="Chance of being next")
fig.suptitle("Suggestions for three carts, learned from generated orders")
plt.show()
