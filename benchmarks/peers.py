"""What a user would write or pick instead, each in its strongest ordinary form."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg, sparse


class Ease:
    """Steck's closed form, in float32 with a Cholesky inverse."""

    def __init__(self, penalty: float = 300.0) -> None:
        self.penalty = penalty

    def fit(self, X: sparse.csr_matrix) -> "Ease":
        X = X.astype(np.float32)
        gram = (X.T @ X).toarray(order="F")
        gram[np.diag_indices_from(gram)] += self.penalty
        factor, _ = linalg.lapack.spotrf(gram, overwrite_a=True)
        inverse, _ = linalg.lapack.spotri(factor, overwrite_c=True)
        diagonal = inverse.diagonal().copy()
        self.weights_ = inverse.T  # Row-major; the other triangle is still zero.
        self.weights_ += inverse
        self.weights_ /= -diagonal
        np.fill_diagonal(self.weights_, 0)
        return self

    def decision_function(self, X: sparse.csr_matrix) -> np.ndarray:
        return X.astype(np.float32) @ self.weights_


class TorchDPP:
    """V V' + diag(d) by autograd, in float32.

    One gather per minibatch, baskets grouped by size, batched Cholesky, fused Adam.
    ``start`` is "random", as usual, or "popularity", as skdpp's own.
    """

    def __init__(
        self, X: sparse.csr_matrix, rank: int, rate: float, batch_size: int, start: str
    ) -> None:
        import torch

        self.torch, self.X, self.batch_size = torch, X, batch_size
        self.rng = np.random.default_rng(0)
        self.counts = torch.tensor(np.asarray(X.sum(axis=0)).ravel() + 1).float()
        odds = self.counts / (X.shape[0] + 2 - self.counts)
        if start == "random":
            odds = odds.mean().expand_as(odds)
        noise = torch.tensor(self.rng.standard_normal((X.shape[1], rank))).float()
        self.V = (noise * (odds / 3 / rank).sqrt()[:, None]).requires_grad_()
        self.log_d = (odds * 2 / 3).log().clone().requires_grad_()
        self.adam = torch.optim.Adam([self.V, self.log_d], lr=rate, fused=True)

    def mean_log_likelihood(self, X: sparse.csr_matrix) -> Any:
        torch, sizes = self.torch, np.diff(X.indptr)
        order = np.argsort(sizes, kind="stable")
        distinct, counts = np.unique(sizes, return_counts=True)
        items = torch.from_numpy(X[order].indices.astype(np.int64))
        d, lengths = self.log_d.exp(), (distinct * counts).tolist()
        groups = zip(
            distinct.tolist(),
            self.V.index_select(0, items).split(lengths),
            d.index_select(0, items).split(lengths),
            strict=True,
        )
        total = 0.0
        for size, rows, diagonals in groups:
            rows = rows.view(-1, size, rows.shape[1])
            kernels = rows @ rows.mT + torch.diag_embed(diagonals.view(-1, size))
            total += (
                2 * torch.linalg.cholesky(kernels).diagonal(dim1=1, dim2=2).log().sum()
            )
        W = self.V * (1 + d).rsqrt()[:, None]
        normaliser = d.log1p().sum() + torch.logdet(torch.eye(W.shape[1]) + W.T @ W)
        return total / X.shape[0] - normaliser

    def steps(self) -> Iterator[None]:
        """One epoch, yielding after each step."""
        order = self.rng.permutation(self.X.shape[0])
        for rows in np.array_split(order, -(-len(order) // self.batch_size)):
            qualities = self.V.square().sum(dim=1) + self.log_d.exp()
            loss = (qualities / self.counts).sum() - self.mean_log_likelihood(
                self.X[rows]
            )
            self.adam.zero_grad()
            loss.backward()
            self.adam.step()
            yield

    def score(self, X: sparse.csr_matrix) -> float:
        with self.torch.no_grad():
            return float(self.mean_log_likelihood(X))


def proposition_1(V: np.ndarray, dual: np.ndarray, basket: np.ndarray) -> np.ndarray:
    """The paper's conditional marginals, from V and its dual kernel V'V."""
    held = V[basket]
    Z = np.eye(V.shape[1]) - held.T @ np.linalg.solve(held @ held.T, held)
    values, vectors = np.linalg.eigh(Z @ dual @ Z)
    projected = V @ (Z @ vectors / np.sqrt(1 + values.clip(min=0)))
    return np.einsum("jk,jk->j", projected, projected)


def log_likelihoods(
    V: np.ndarray, d: np.ndarray, log_normaliser: float, X: sparse.csr_matrix
) -> np.ndarray:
    """Baskets grouped by size, and a batched Cholesky for each group."""
    sizes, result = np.diff(X.indptr), np.empty(X.shape[0])
    for size in np.unique(sizes):
        rows = np.flatnonzero(sizes == size)
        items = X.indices[X.indptr[rows, None] + np.arange(size)]
        held = V[items]
        kernels = held @ held.transpose(0, 2, 1) + d[items, None] * np.eye(size)
        roots = np.linalg.cholesky(kernels).diagonal(axis1=1, axis2=2)
        result[rows] = 2 * np.log(roots).sum(axis=1)
    return result - log_normaliser
