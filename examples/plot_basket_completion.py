"""
Basket completion
=================

Learn from past baskets, suggest what a new one lacks, and look at what was learned.
The baskets are generated: each follows a shopping mission, such as a pasta dinner, and
rarely holds two substitutes, such as penne and fusilli.
"""

# %%
# Fit and recommend
# -----------------
# :class:`~skdpp.BasketRecommender` takes lists of labels, and has nothing to tune.

import matplotlib.pyplot as plt
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from skdpp import BasketEncoder, BasketRecommender
from skdpp.baselines import CooccurrenceBaseline, PopularityBaseline
from skdpp.datasets import make_baskets
from skdpp.plot import (
    ItemSimilarityDisplay,
    LearningCurveDisplay,
    MissionsDisplay,
    PrecisionAtKDisplay,
)

baskets = make_baskets(5000, random_state=0)
train, test = train_test_split(baskets, random_state=0)
model = BasketRecommender(random_state=0).fit(train)

basket = ["spaghetti", "pesto"]
items, probabilities = zip(*model.recommend([basket], k=8)[0], strict=True)

# %%
# The suggestions suit a pasta dinner, yet hold no second pasta or sauce. To measure
# them, hide each item of each test basket in turn, and count how often it comes back.

models = {
    "BasketRecommender": model,
    "Co-occurrence": make_pipeline(BasketEncoder(), CooccurrenceBaseline()).fit(train),
    "Popularity": make_pipeline(BasketEncoder(), PopularityBaseline()).fit(train),
}

fig, (left, right) = plt.subplots(1, 2, figsize=(9.5, 3.8), layout="constrained")
left.barh(items, probabilities)
left.invert_yaxis()
left.set(title=f"After {' and '.join(basket)}", xlabel="Chance of being the next item")
PrecisionAtKDisplay.from_estimators(models, test, ax=right)
right.set(title="How often a hidden item is recommended", ylim=(0, 100))
fig.suptitle("Basket completion, on generated baskets")

# %%
# A list of the best next items may hold substitutes for each other. ``complete`` adds
# items one at a time instead, each in view of those before.

print(model.complete([basket], k=3)[0])

# %%
# What goes together
# ------------------
# The model finds the missions from the baskets alone.

missions = MissionsDisplay.from_estimator(model)
missions.ax_.set_title("Missions learned from generated baskets")

# %%
# What replaces what
# ------------------
# Within a mission, the DPP keeps substitutes apart.

similarity = ItemSimilarityDisplay.from_estimator(model)
similarity.ax_.set_title("Popular items and their substitutes, in generated baskets")

# %%
# Training
# --------
# The recommender first fits a part of the baskets, to learn how far to trust
# the pairs, and then carries on with all of them.

curve = LearningCurveDisplay.from_estimator(model)
curve.ax_.set_title("The fit to the generated baskets")
plt.show()
