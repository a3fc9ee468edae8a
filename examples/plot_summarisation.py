"""
Extractive summarisation
========================

A summary should touch every subject of a text and repeat none. Sentences chosen
uniformly crowd into the subjects that the text dwells on. A DPP on their words makes
similar sentences repel each other.
"""

# %%
# The text
# --------
# An invented report, in five paragraphs of unequal length. Each has a vocabulary of its
# own, which makes this an easy case.

import re

import matplotlib.pyplot as plt
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from skdpp import ZonotopeSampler

TEXT = """
A storm broke the harbour wall in January. The harbour wall had stood against every
storm for ninety years. Waves came through the wall and sank six boats in the harbour.
Engineers say that another storm would flatten the rest of the wall. A higher harbour
wall will be built of granite. Work on the wall starts when the storm season ends.
Until then boats must leave the harbour before each storm. The new wall should shelter
the harbour for a century. Divers are still clearing stones of the old wall from the
harbour. Insurers have paid for the boats lost in the storm.

The ferry to the mainland now sails twice a day. Ferry tickets to the mainland will
cost less in winter. A late ferry lets islanders work on the mainland. The old ferry
is being refitted in a mainland yard. Ferry tickets can be bought on board. Cars need
their ferry tickets a day ahead.

The school has twelve new pupils this year. A second teacher joins the school in
autumn. Older pupils will no longer leave the school at eleven. Pupils and their
teacher are planting a school garden.

Puffins are nesting on the north cliffs again. Rats had driven the puffins from the
cliffs. The path along the cliffs is closed while the puffins are nesting.

A wind turbine now makes most of our electricity. Spare electricity from the turbine
charges a battery. Electricity bills have halved since the turbine began to turn.
"""

paragraphs = [
    re.split(r"(?<=\.) ", " ".join(paragraph.split()))
    for paragraph in TEXT.split("\n\n")
]
sentences = np.concatenate(paragraphs)
subjects = np.repeat(range(len(paragraphs)), [len(part) for part in paragraphs])

# %%
# Two summaries
# -------------
# The sampler selects columns, so its matrix has one row per word and one column per
# sentence. It is never told about the paragraphs.

words = TfidfVectorizer(stop_words="english").fit_transform(sentences).T
sampler = ZonotopeSampler(n_components=5, random_state=0).fit(words)

rng = np.random.default_rng(0)
summaries = {
    "Uniform": np.sort([rng.permutation(len(sentences))[:5] for _ in range(2000)]),
    "ZonotopeSampler": sampler.sample(2000),
}
for name, subsets in summaries.items():
    print(name, *sentences[subsets[0]], sep="\n  ", end="\n\n")

# %%
# Subjects covered
# ----------------

fig, ax = plt.subplots(figsize=(7, 3.5), layout="constrained")
for offset, (name, subsets) in zip((-0.2, 0.2), summaries.items(), strict=True):
    covered = [len(set(subjects[subset])) for subset in subsets]
    shares = np.bincount(covered, minlength=6)[1:] / len(subsets)
    label = f"{name}: {np.mean(covered):.1f} on average"
    ax.bar(np.arange(1, 6) + offset, shares, width=0.4, label=label)
ax.set(xlabel="Subjects covered by five sentences", ylabel="Share of summaries")
ax.legend()
plt.show()
