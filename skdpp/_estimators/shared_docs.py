"""The parts of the learners' docstrings that are the same for all."""

from inspect import cleandoc
from typing import TypeVar

Class = TypeVar("Class", bound=type)

_PARTS = {
    "$alpha": """alpha : float, default=1.0
    The popularity penalty: ``alpha * sum_i L_ii / count_i`` comes off the mean
    log-likelihood. It acts as a pseudo-count, and shrinks rare items most. With under
    20 purchases per item on average it is scaled down in proportion.""",
    "$similarity_penalty": """Times ``log(n_items)``, the evidence in nats that an item
    needs in order to repel others fully. 0 gives the paper's objective, which overfits
    rare items. "auto" is a sixtieth of the purchases per item, from 0.5 to 2.""",
    "$kernel_parameters": """diagonal : bool, default=True
    Whether to learn ``d``. If False it is a millionth of ``L_ii``: the paper's
    kernel, which is a poor model unless the rank covers the largest basket.
n_init : int, default=1
    The number of starts, of which the one with the lowest loss is kept. A fit that
    continues another has only that start.
max_iter : int, default=100
    The most epochs to run.""",
    "$training_parameters": """batch_size : int or "auto", default="auto"
    Distinct baskets per step. "auto" makes 16 steps an epoch, or 8 for a mixture, and
    more on large data.
learning_rate : float or "auto", default="auto"
    Adam's first step size, relative to each item's own scale.
warm_start : bool, default=False
    Whether `fit` starts from the previous fit.
n_jobs : int, default=None
    Threads for fitting and ranking; None is 1 and -1 is all. It never changes a
    result.
random_state : int, RandomState or Generator, default=None
    Pass an integer to get the same model at every fit.
verbose : bool, default=False
    Whether to show a progress bar.""",
    "$tol": """An epoch that lowers the loss by less than this share is a stall. One
    DPP stops an epoch after its third stall, and a mixture three epochs after its
    first. 0 runs every epoch.""",
    "$kernel_attributes": """components_ : ndarray of shape (n_components, n_items)
    ``V`` transposed. Rows beyond the number of items are 0.
diagonal_ : ndarray of shape (n_items,)
    ``d``, which is positive.""",
    "$training_attributes": """n_iter_ : int
    The number of epochs run, or of chunks seen.
converged_ : bool
    Whether ``tol`` ended the fit.
loss_curve_ : list of float
    The penalised loss per basket, over each epoch or chunk.
n_features_in_ : int
    The number of items.
feature_names_in_ : ndarray of shape (n_items,)
    The items' names, if ``X`` was a data frame with text column names.""",
}


def with_shared_docs(learner: Class) -> Class:
    """Fill in the ``$names`` of a class docstring."""
    text = cleandoc(learner.__doc__ or "")
    for name, part in _PARTS.items():
        text = text.replace(name, part)
    learner.__doc__ = text
    return learner
