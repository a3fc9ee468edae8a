"""
A walk on a zonotope
====================

The sums of some vectors, with weights from 0 to 1, fill a *zonotope*. In the plane it
is tiled by one parallelogram for each pair of them, so a random point picks a pair, and
favours those that are long and far from parallel. :class:`~skdpp.ZonotopeSampler` moves
such a point about.
"""

# %%
# The tiles and the walk
# ----------------------
# Each step draws a line through the point, and proposes a point on it. Accepting with
# the ratio of the tiles' areas weights each pair by its squared area: a projection DPP.

from collections import Counter

import matplotlib.pyplot as plt
import numpy as np

from skdpp import ZonotopeSampler
from skdpp.plot import WalkDiagnosticsDisplay, ZonotopeDisplay

names = np.array(list("abcde"))
X = np.array([[2.0, 1.5, 0.4, -0.6, -1.2], [0.0, 1.0, 1.3, 1.8, 0.7]])
sampler = ZonotopeSampler(random_state=0).fit(X)

zonotope = ZonotopeDisplay.from_estimator(sampler, n_steps=15, item_names=names)
zonotope.ax_.set_title("Five example vectors, ten tiles and 15 steps")

# %%
# Does it draw the right law?
# ---------------------------
# In the long run, the share of steps on each tile is the pair's probability.

states = sampler.walk(20_000)
visits = Counter(", ".join(pair) for pair in names[states])
pairs = [", ".join(pair) for pair in zonotope.item_names]

fig, ax = plt.subplots(figsize=(7, 3.5), layout="constrained")
ax.bar(pairs, [visits[pair] / len(states) for pair in pairs], label="20,000 steps")
ax.plot(pairs, zonotope.probabilities, "kD", label="Exact")
ax.set(xlabel="Pair", ylabel="Probability")
ax.legend()

# %%
# How fast does it mix?
# ---------------------
# Neighbouring steps are alike, and the more so the larger the subsets. ``sample`` keeps
# only steps that are far enough apart.

vectors = np.random.default_rng(0).standard_normal((20, 60))
fig, ax = plt.subplots(figsize=(7, 4), layout="constrained")
for size in 2, 10, 20:
    sampler = ZonotopeSampler(size, random_state=0).fit(vectors)
    WalkDiagnosticsDisplay.from_estimator(sampler, name=f"{size} items", ax=ax)
ax.set_title("Subsets of 60 generated vectors")
plt.show()
