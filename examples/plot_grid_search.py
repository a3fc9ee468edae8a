"""
Tuning with a grid search
=========================

A learner in a :class:`~sklearn.pipeline.Pipeline` is tuned like any other estimator.
Here :class:`~sklearn.model_selection.GridSearchCV` tries the penalty ``alpha`` and the
``negative_ratio`` of a :class:`~skdpp.ContrastiveDPP`, on generated baskets.
"""

# %%
# Search
# ------
# The encoder is inside the pipeline, so each fold learns its own catalogue. Without
# ``scoring``, the search would compare log-likelihoods.

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from skdpp import BasketEncoder, ContrastiveDPP
from skdpp.datasets import make_baskets
from skdpp.metrics import mpr_scorer

baskets = make_baskets(600, n_items=36, n_missions=1, random_state=0)
pipeline = Pipeline(
    [("encoder", BasketEncoder()), ("dpp", ContrastiveDPP(12, random_state=0))]
)
grid = {"dpp__alpha": [0.1, 1, 10, 100], "dpp__negative_ratio": [0, 0.5, 2, 8]}
search = GridSearchCV(pipeline, grid, scoring=mpr_scorer, cv=3).fit(baskets)
print(search.best_params_)

# %%
# The heat map
# ------------
# A ratio of 0 is plain maximum likelihood. Differences smaller than the spread between
# folds, which follows each mean, are not worth acting on.

results = pd.DataFrame(search.cv_results_).pivot(
    index="param_dpp__alpha", columns="param_dpp__negative_ratio"
)
means = results["mean_test_score"].to_numpy()
spreads = results["std_test_score"].to_numpy()

fig, ax = plt.subplots(figsize=(7, 4.4), layout="constrained")
image = ax.imshow(means, cmap="Blues", aspect="auto")
for (row, column), mean in np.ndenumerate(means):
    label = f"{mean:.1f} ± {spreads[row, column]:.1f}"
    color = "white" if mean > means.min() + 0.6 * np.ptp(means) else "black"
    ax.text(column, row, label, color=color, ha="center", va="center")
ax.set_xticks(range(4), map(str, grid["dpp__negative_ratio"]))
ax.set_yticks(range(4), map(str, grid["dpp__alpha"]))
ax.set(xlabel="negative_ratio", ylabel="alpha", title="3 folds of generated baskets")
fig.colorbar(image, label="Mean percentile rank")
plt.show()
