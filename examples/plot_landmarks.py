"""
Landmarks for a kernel
======================

A Nystroem approximation describes each row by its similarity to a few landmarks.
Uniform landmarks crowd the large clusters and miss the small ones.
:class:`~skdpp.DPPNystroem` puts each where it lowers the error most.
"""

# %%
# Where the landmarks go
# ----------------------
# Twelve clusters hold from 3,000 rows down to 20. A row's colour is the share of its
# kernel value with itself that the approximation loses.

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_blobs
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from skdpp import DPPNystroem

centres = [(6 * (cluster % 4), 6 * (cluster // 4)) for cluster in range(12)]
X, y = make_blobs(3000 // np.arange(1, 13) ** 2, centers=centres, random_state=0)
models = [
    kind(gamma=0.1, n_components=25, random_state=0) for kind in (Nystroem, DPPNystroem)
]

fig, axes = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True, layout="constrained")
for ax, model in zip(axes, models, strict=True):
    errors = 1 - (model.fit_transform(X) ** 2).sum(axis=1)
    points = ax.scatter(*X.T, c=errors, s=6, vmin=0, vmax=1, cmap="coolwarm")
    ax.scatter(*model.components_.T, color="black", marker="x")
    ax.set_title(f"{type(model).__name__}: mean error {errors.mean():.1%}")
fig.colorbar(points, ax=axes, label="Error")
plt.show()

# %%
# The effect on a classifier
# --------------------------
# Each cluster is a class. Balanced accuracy counts every class alike.

for model in models:
    pipeline = make_pipeline(model, RidgeClassifier())
    accuracy = cross_val_score(pipeline, X, y, scoring="balanced_accuracy").mean()
    print(f"{type(model).__name__}: {accuracy:.1%}")
