"""The samplers beside DPPy."""

import io
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from dppy.finite_dpps import FiniteDPP
from scipy.spatial.distance import cdist

from benchmarks.timing import Row, compare
from skdpp import DPP, ZonotopeSampler
from skdpp._zonotope.diagnostics import effective_sample_size
from skdpp.sampling import sample_dpp, sample_projection_dpp

N_BULK = 10_000


def rows(quick: bool) -> Iterator[Row]:
    """Time every public call. ``quick`` leaves out the largest sizes."""
    yield from _walk_rows(10, 100, n_peer_steps=300 if quick else 1000)
    for n_items in (100,) if quick else (100, 10_000):
        yield from _projection_rows(n_items, rank=20)
        for size in (None, 10):
            yield from _ensemble_rows(n_items, 64, size)
    if not quick:
        yield from _ensemble_rows(100_000, 64, 10)
        yield from _ensemble_rows(10_000, 384, 10)
    for size in (None, 10):
        yield from _kernel_rows(100, size)
    if not quick:
        yield from _kernel_rows(2000, 10)
    for n_items in (100,) if quick else (100, 1500):
        yield from _cached_rows(n_items)


def _gaussian(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape)


def _walk_rows(rank: int, n_items: int, n_peer_steps: int) -> Iterator[Row]:
    X = _gaussian(rank, n_items)
    data, peer = f"{rank} x {n_items:,}", "DPPy zonotope"
    sampler = ZonotopeSampler(random_state=0).fit(X)
    n_steps = 100 * sampler.n_steps_
    peer_dpp = FiniteDPP("correlation", projection=True, A_zono=X)
    steps = compare(
        "ZonotopeSampler.walk",
        f"{data}, {n_steps:,} steps",
        lambda: sampler.walk(n_steps),
        peer,
        lambda: peer_dpp.sample_mcmc("zonotope", nb_iter=n_peer_steps, random_state=0),
        target=200,
        peer_scale=n_steps / n_peer_steps,
    )
    yield steps

    # A short chain overstates its worth, so both are judged on chains of one length.
    peer_worth = effective_sample_size(np.sort(peer_dpp.list_of_samples[-1], axis=1))
    pieces = np.array_split(sampler.walk(10 * n_peer_steps), 10)
    worth = np.mean([effective_sample_size(piece) for piece in pieces])
    share = n_peer_steps / n_steps
    yield replace(
        steps,
        data=f"{data}, per effective sample",
        seconds=steps.seconds * share / worth,
        peer_seconds=steps.peer_seconds * share / peer_worth,
    )

    yield compare(
        "ZonotopeSampler.fit",
        data,
        lambda: sampler.fit(X),
        "DPPy, exact",
        lambda: _dppy_draw(_dppy_projection(X.T)),
    )


def _dppy(kind: str, **parameters: Any) -> FiniteDPP:
    with redirect_stdout(io.StringIO()):
        return FiniteDPP(kind, **parameters)


def _dppy_projection(embeddings: np.ndarray) -> FiniteDPP:
    spectrum = np.ones(embeddings.shape[1]), np.linalg.qr(embeddings)[0]
    return _dppy("correlation", projection=True, K_eig_dec=spectrum)


def _dppy_draw(dpp: FiniteDPP, size: int | None = None) -> list[int]:
    """One draw. The first decomposes the kernel, and later ones reuse that."""
    return dpp.sample_exact() if size is None else dpp.sample_exact_k_dpp(size)


def _exact_rows(
    name: str,
    data: str,
    ours: Callable[[int], Any],
    make_peer: Callable[[], FiniteDPP],
    size: int | None,
    is_large: bool,
) -> Iterator[Row]:
    """A single call with its set-up; then bulk, where only ours pays for set-up."""
    yield compare(
        name,
        f"{data}, one draw",
        lambda: ours(1),
        "DPPy",
        lambda: _dppy_draw(make_peer(), size),
    )
    ready = make_peer()
    _dppy_draw(ready, size)
    yield compare(
        name,
        f"{data}, {N_BULK:,} draws",
        lambda: ours(N_BULK),
        "DPPy",
        lambda: [_dppy_draw(ready, size) for _ in range(10)],
        target=300 if is_large else 2,
        peer_scale=N_BULK / 10,
    )


def _projection_rows(n_items: int, rank: int) -> Iterator[Row]:
    embeddings = _gaussian(n_items, rank)
    yield from _exact_rows(
        "sample_projection_dpp",
        f"{n_items:,} x {rank}",
        lambda n_samples: sample_projection_dpp(embeddings, n_samples=n_samples),
        partial(_dppy_projection, embeddings),
        None,
        n_items >= 10_000,
    )


def _describe(size: int | None) -> str:
    return "any size" if size is None else f"size {size}"


def _ensemble_rows(n_items: int, n_features: int, size: int | None) -> Iterator[Row]:
    # Eigenvalues near 1/4, so that a draw of any size holds a fifth of the rank.
    embeddings = _gaussian(n_items, n_features) / np.sqrt(4 * n_items)
    yield from _exact_rows(
        "sample_dpp",
        f"{n_items:,} x {n_features}, {_describe(size)}",
        lambda n_samples: sample_dpp(embeddings, size=size, n_samples=n_samples),
        lambda: _dppy("likelihood", L_gram_factor=embeddings.T),
        size,
        n_items >= 10_000,
    )


def _kernel_rows(n_items: int, size: int | None) -> Iterator[Row]:
    points = _gaussian(n_items, 5)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    kernel = np.exp(-distances) * (20 / n_items)
    yield from _exact_rows(
        "sample_dpp",
        f"full-rank kernel of {n_items:,}, {_describe(size)}",
        lambda n_samples: sample_dpp(kernel=kernel, size=size, n_samples=n_samples),
        lambda: _dppy("likelihood", L=kernel),
        size,
        is_large=False,
    )


def _cached_rows(n_items: int) -> Iterator[Row]:
    """One more draw from an RBF kernel, when both have decomposed it."""
    points = _gaussian(n_items, 5)
    kernel = np.exp(-cdist(points, points, "sqeuclidean") / 10)
    ours, peer = DPP.from_kernel(kernel), _dppy("likelihood", L=kernel)
    _dppy_draw(peer)
    for size in None, 5, 20, 50:
        peer.E_poly = None  # DPPy would keep the table of the first size, and fail.
        yield compare(
            "DPP.sample",
            f"RBF kernel of {n_items:,}, {_describe(size)}, one more draw",
            partial(ours.sample, size=size),
            "DPPy",
            partial(_dppy_draw, peer, size),
            target=10 if (n_items, size) == (1500, 20) else 2,
        )
