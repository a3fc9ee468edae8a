"""
Negatives from user feedback
============================

A dismissed suggestion says what purchases alone do not: these items do not belong
together. :class:`~skdpp.ContrastiveDPP` learns from such sets through ``X_negative``.
Both the baskets and the feedback here are generated.
"""

# %%
# The feedback
# ------------
# Suppose that shoppers with pesto keep dismissing chianti. Each negative is the basket
# that the shopper had, with the dismissed item added.

import matplotlib.pyplot as plt
import numpy as np

from skdpp import BasketEncoder, ContrastiveDPP, LowRankDPP
from skdpp.datasets import make_baskets

baskets = make_baskets(2000, n_items=18, mean_picks=4, random_state=0)
dismissed = [
    [*basket, "chianti"]
    for basket in baskets
    if "pesto" in basket and "chianti" not in basket
]
print(len(dismissed), "negatives, such as", dismissed[0])

# %%
# Fit with and without it
# -----------------------
# One encoder gives both matrices the same columns. ``negative_ratio`` sets how much the
# feedback weighs against the purchases, however many negatives there are.

encoder = BasketEncoder()
X = encoder.fit_transform(baskets)
plain = LowRankDPP(random_state=0).fit(X)
informed = ContrastiveDPP(negatives="explicit", negative_ratio=0.1, random_state=0)
informed.fit(X, X_negative=encoder.transform(dismissed))

# %%
# What changed
# ------------
# After pesto, chianti all but vanishes, and its substitute merlot drops. After another
# sauce both keep their places, since a negative only makes its own items repel. Lower
# ``negative_ratio`` for a gentler effect.

fig, axes = plt.subplots(1, 2, figsize=(9, 4), sharex=True, layout="constrained")
for ax, sauce in zip(axes, ["pesto", "tomato sauce"], strict=True):
    query = encoder.transform([[sauce]])
    (shown,), (before,) = plain.recommend(query, k=8)
    after = informed.decision_function(query)[0, shown]
    rows = np.arange(len(shown))
    ax.barh(rows - 0.2, before, 0.4, color="0.7", label="Purchases only")
    ax.barh(rows + 0.2, after, 0.4, label="With feedback")
    ax.set_yticks(rows, encoder.items_[shown])
    ax.invert_yaxis()
    ax.set(title=f"After {sauce}", xlabel="Chance of being the next item")
axes[1].legend()
fig.suptitle("Generated feedback: no chianti with pesto")
plt.show()
