"""The benchmarks' data, split by the evaluation protocol."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skdpp import BasketEncoder, BasketRecommender, datasets

DATA_DIR = Path(
    os.environ.get("SKDPP_DATA", Path(__file__).parents[2] / "shared" / "data")
)
CACHE = Path.home() / ".cache" / "skdpp-benchmarks"
REGISTRIES = "apparel", "bath", "bedding", "diaper", "feeding", "gear", "health"
_FILES = {
    **{name: (f"1_100_100_100_{name}_regs.csv", {}) for name in REGISTRIES},
    "Belgian": ("retail.dat", {}),
    "groceries": ("groceries.csv", {}),
    "bakery": (
        "as-found/BreadBasket_DMS.csv",
        {"basket": "Transaction", "item": "Item"},
    ),
    "market": ("as-found/Market_Basket_Optimisation.csv", {}),
    "members": (
        "as-found/Groceries_dataset.csv",
        {"basket": ["Member_number", "Date"], "item": "itemDescription"},
    ),
    "online": (
        "as-found/online_retail_2010-12-01_07.csv",
        {"basket": "InvoiceNo", "item": "StockCode"},
    ),
}


class Split(NamedTuple):
    train: sparse.csr_matrix
    test: sparse.csr_matrix
    train_labels: list[list[str]]
    test_labels: list[list[str]]
    encoder: BasketEncoder

    def fit_recommender(self, model: BasketRecommender) -> BasketRecommender:
        """A basket of weight 0 names the whole catalogue, and teaches nothing else."""
        weights = np.append(np.ones(len(self.train_labels)), 0)
        catalogue = self.encoder.items_.tolist()
        return model.fit([*self.train_labels, catalogue], sample_weight=weights)


def split(baskets: list[list[str]]) -> Split:
    """Every fifth basket of two items or more is test; the catalogue is all items."""
    encoder = BasketEncoder().fit(baskets)
    kept = [basket for basket in baskets if len(basket) > 1]
    train, test = [b for i, b in enumerate(kept) if i % 5 != 4], kept[4::5]
    return Split(
        encoder.transform(train), encoder.transform(test), train, test, encoder
    )


@cache
def load(name: str) -> Split:
    file, options = _FILES[name]
    return split(datasets.read_baskets(DATA_DIR / file, **options))
