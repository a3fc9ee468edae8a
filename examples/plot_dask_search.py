"""
A grid search on a Dask cluster
===============================

scikit-learn hands the fits of a search to joblib, and joblib can hand them to Dask. The
search itself does not change. This needs the ``dask`` extra. The baskets are
generated.
"""

# %%
# The search
# ----------
# How many missions do the baskets hold? Six were planted.

import joblib
import matplotlib.pyplot as plt
from dask.distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from skdpp import BasketEncoder, MixtureDPP
from skdpp.datasets import make_baskets
from skdpp.metrics import mpr_scorer

baskets = make_baskets(1500, n_items=108, n_missions=6, random_state=0)
pipeline = Pipeline([("encoder", BasketEncoder()), ("dpp", MixtureDPP(random_state=0))])
n_missions = [1, 2, 4, 6, 8, 12]
search = GridSearchCV(
    pipeline, {"dpp__n_mixtures": n_missions}, scoring=mpr_scorer, cv=3, refit=False
)

# %%
# On a cluster
# ------------
# This cluster is two processes that listen only on this machine. For another, give its
# address to ``Client``; its workers need skdpp installed. Each local worker imports
# this script, so the guard keeps it from starting a cluster of its own.

if __name__ == "__main__":
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        search.fit(baskets)
    print(search.best_params_)

    results = search.cv_results_
    fig, ax = plt.subplots(figsize=(7, 4), layout="constrained")
    ax.errorbar(
        n_missions, results["mean_test_score"], results["std_test_score"], marker="o"
    )
    ax.axvline(6, color="0.5", linestyle="--", label="Planted missions")
    ax.set(xlabel="n_mixtures", ylabel="Mean percentile rank", xticks=n_missions)
    ax.set_title("18 fits to generated baskets, on two Dask workers")
    ax.legend()
    plt.show()
