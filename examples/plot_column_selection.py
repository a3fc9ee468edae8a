"""
Column selection in a Pipeline
==============================

:class:`~skdpp.SelectKDiverse` keeps columns that predict the labels and do not repeat
each other. Without labels, :class:`~skdpp.ZonotopeSampler` keeps columns that span the
data's top singular vectors. Unlike principal components, both are real, named
measurements.
"""

# %%
# Select, then classify
# ---------------------
# Many of the 30 columns of the breast cancer data are near copies: a radius, a
# perimeter and an area say much the same thing.

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skdpp import SelectKDiverse, ZonotopeSampler

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
for selector in (
    SelectKBest(k=6),
    SelectKDiverse(k=6),
    ZonotopeSampler(6, random_state=0),
):
    pipeline = make_pipeline(StandardScaler(), selector, LogisticRegression())
    accuracy = cross_val_score(pipeline, X, y).mean()
    names = pipeline.fit(X, y)[:-1].get_feature_names_out()
    print(f"{type(selector).__name__}, {accuracy:.1%}:", ", ".join(names))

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
