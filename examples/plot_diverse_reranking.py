"""
Diverse re-ranking
==================

The nearest neighbours of a query are near each other too, so a page of search results
can show one thing many times. :func:`~skdpp.sampling.select_diverse` gives up a little
relevance for results that differ.
"""

# %%
# An ambiguous query
# ------------------
# Search the handwritten digits for a blend of a 3, a 5 and an 8. Relevance is the
# cosine similarity with that blend.

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import cosine_similarity

from skdpp.sampling import select_diverse

images, digits = load_digits(return_X_y=True)
embeddings = images - images.mean(axis=0)
query = embeddings[np.isin(digits, [3, 5, 8])].mean(axis=0)
relevance = cosine_similarity(embeddings, [query]).ravel()

fig, axes = plt.subplots(4, figsize=(8, 4.8), layout="constrained")
for ax, diversity in zip(axes, (0, 0.5, 0.8, 1), strict=True):
    page = select_diverse(embeddings, 10, relevance=relevance, diversity=diversity)
    tiles = np.pad(images[page].reshape(-1, 8, 8), [(0, 0), (0, 0), (1, 1)])
    ax.imshow(np.hstack(tiles), cmap="gray_r")
    ax.set_title(f"diversity={diversity}: digits {digits[page]}", fontsize=10)
    ax.set_axis_off()

# %%
# The trade-off
# -------------
# ``diversity=0`` is the plain top ten, and ``diversity=1`` all but ignores the query.

diversities = np.linspace(0, 1, 21)
pages = [
    select_diverse(embeddings, 10, relevance=relevance, diversity=diversity)
    for diversity in diversities
]
pairs = np.triu_indices(10, 1)
likeness = [cosine_similarity(embeddings[page])[pairs].mean() for page in pages]

fig, ax = plt.subplots(figsize=(7, 3.5), layout="constrained")
ax.plot(diversities, relevance[pages].mean(axis=1), marker="o", label="With the query")
ax.plot(diversities, likeness, marker="o", label="Between results")
ax.set(xlabel="diversity", ylabel="Mean cosine similarity")
ax.legend()
plt.show()

# %%
# Caps, and the next page
# -----------------------
# A cap holds each digit to three results over both pages. The second page also keeps
# away from what the first has shown.

rules = {"relevance": relevance, "groups": digits, "max_per_group": 3}
first = select_diverse(embeddings, 5, **rules)
second = select_diverse(embeddings, 5, given=first, **rules)
print(digits[first], digits[second])

# %%
# Many queries at once
# --------------------
# A retriever gives 50 candidates for each query, and one call re-ranks them all.

scores = cosine_similarity(embeddings[:200], embeddings[200:])
nearest = np.argsort(-scores)[:, :50]
candidates = embeddings[200:][nearest]
print(candidates.shape)
select_diverse(candidates, 5, relevance=np.take_along_axis(scores, nearest, 1))[:3]
