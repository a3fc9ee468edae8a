"""
Column selection in a Pipeline
==============================

:class:`~skdpp.ZonotopeSampler` keeps columns that span the data's top singular
vectors. Unlike principal components they are real, named measurements, and unlike a
uniform choice they seldom repeat each other. It needs no labels.
"""

# %%
# Select, then classify
# ---------------------
# Many of the 30 columns of the breast cancer data are near copies: a radius, a
# perimeter and an area say much the same thing.

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skdpp import ZonotopeSampler

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
pipeline = make_pipeline(
    StandardScaler(),
    ZonotopeSampler(n_components=6, random_state=0),
    LogisticRegression(),
).set_output(transform="pandas")

print(f"Accuracy with 6 of 30 columns: {cross_val_score(pipeline, X, y).mean():.1%}")
pipeline.fit(X, y)[:-1].transform(X).head()

# %%
# How much of the data do the columns explain?
# --------------------------------------------
# Regress all 30 columns on those selected. Principal components set the limit that no
# choice of columns can pass.

scaled = StandardScaler().fit_transform(X)
sizes = np.arange(2, 21, 2)
rng = np.random.default_rng(0)


def unexplained(columns: np.ndarray) -> float:
    span = np.linalg.qr(scaled[:, columns])[0]
    return 1 - np.sum((span.T @ scaled) ** 2) / np.sum(scaled**2)


choices = {
    "Uniform": [[rng.permutation(30)[:size] for _ in range(100)] for size in sizes],
    "ZonotopeSampler": [
        ZonotopeSampler(size, random_state=0).fit(scaled).sample(100) for size in sizes
    ],
}

fig, ax = plt.subplots(figsize=(7, 4), layout="constrained")
for name, by_size in choices.items():
    errors = [[unexplained(columns) for columns in subsets] for subsets in by_size]
    low, median, high = np.percentile(errors, [10, 50, 90], axis=1)
    ax.semilogy(sizes, median, marker="o", label=name)
    ax.fill_between(sizes, low, high, alpha=0.2)
variances = np.linalg.svd(scaled, compute_uv=False) ** 2
limit = 1 - variances.cumsum()[sizes - 1] / variances.sum()
ax.semilogy(sizes, limit, "k--", label="Principal components")
ax.set(xticks=sizes, xlabel="Columns kept", ylabel="Share of variance unexplained")
ax.legend(title="Median, and 10th to 90th percentile")
plt.show()
