"""
Weighted spanning trees
=======================

The bases of a graph's incidence matrix are its spanning trees, and all have the same
volume. With a weight on each edge, :class:`~skdpp.ZonotopeSampler` therefore draws a
tree in proportion to the product of its weights. This repeats the experiment of the
zonotope sampler's poster: how quickly does the walk estimate the probability that
three given edges are all in the tree?
"""

# %%
# A complete graph on ten nodes
# -----------------------------
# One row per node, one column per edge.

from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection

from skdpp import ZonotopeSampler
from skdpp.sampling import sample_dpp

n_nodes = 10
edges = np.array(list(combinations(range(n_nodes), 2)))
incidence = np.eye(n_nodes)[:, edges[:, 0]] - np.eye(n_nodes)[:, edges[:, 1]]
weights = np.random.default_rng(0).uniform(size=len(edges))

sampler = ZonotopeSampler(init="random", random_state=0)
sampler.fit(incidence, item_weight=weights)
print(f"{sampler.acceptance_rate_:.0%} of the moves were accepted.")

angles = np.linspace(0, 2 * np.pi, n_nodes, endpoint=False)
nodes = np.c_[np.cos(angles), np.sin(angles)]
fig, axes = plt.subplots(1, 4, figsize=(9, 2.6), layout="constrained")
for ax, tree in zip(axes, sampler.sample(4), strict=True):
    ax.add_collection(LineCollection(nodes[edges], linewidths=weights, color="0.8"))
    ax.add_collection(LineCollection(nodes[edges[tree]], linewidths=2.5))
    ax.scatter(*nodes.T, color="black", zorder=3)
    ax.set_aspect("equal")
    ax.set_axis_off()
_ = fig.suptitle("Four trees; thicker grey edges weigh more")

# %%
# The error of an inclusion probability
# -------------------------------------
# The true probability is a minor of the marginal kernel. Each method makes 50 runs.

triple = np.argsort(weights)[-3:]
columns = sampler.components_[:, triple]
truth = np.linalg.det(columns.T @ columns)
n_steps, seeds = 10_000, range(50)
steps = np.arange(1, n_steps + 1)


def relative_error(trees: np.ndarray) -> np.ndarray:
    holds_all = np.isin(trees, triple).sum(axis=1) == 3
    return np.abs(holds_all.cumsum() / steps - truth) / truth


def walk(seed: int) -> np.ndarray:
    return sampler.walk(n_steps, random_state=seed)


def draw_exactly(seed: int) -> np.ndarray:
    options = {"size": n_nodes - 1, "n_samples": n_steps, "random_state": seed}
    return np.array(sample_dpp(incidence.T, quality=weights, **options))


fig, ax = plt.subplots(figsize=(7, 4), layout="constrained")
for label, run in (("Zonotope walk", walk), ("Exact draws", draw_exactly)):
    errors = [relative_error(run(seed)) for seed in seeds]
    low, median, high = np.percentile(errors, [25, 50, 75], axis=0)
    ax.loglog(steps, median, label=label)
    ax.fill_between(steps, low, high, alpha=0.2)
ax.set(xlim=(30, n_steps), ylim=(5e-3, 2), xlabel="Steps", ylabel="Relative error")
ax.set_title(f"Three edges, together with probability {truth:.3f}")
ax.legend(title="Median and quartiles")
plt.show()

# %%
# Both errors fall as one over the square root of the number of steps. The walk's is a
# constant factor higher, because neighbouring steps are correlated.
