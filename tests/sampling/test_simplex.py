import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

from skdpp._zonotope.simplex import (
    OUTSIDE,
    blank_search,
    blank_tile,
    find_tile,
    load_tile,
    make_zonotope,
)
from skdpp._zonotope.walk import ZonotopeWalk
from tests.sampling.oracles import gaussian, incidence

MATRICES = {
    "one row": gaussian(1, 9),
    "gaussian": gaussian(10, 100),
    "nearly square": gaussian(17, 19),
    "wide": gaussian(3, 600),
    "graph": incidence(9)[1:],
    "repeats": np.tile(gaussian(5, 12), 3),
    "uneven": gaussian(6, 40) * np.geomspace(1, 1e-3, 40),
}


@pytest.mark.parametrize("name", MATRICES)
def test_tiles_and_misses_agree_with_highs(name):
    vectors = np.linalg.qr(MATRICES[name].T)[0]
    n_items, rank = vectors.shape
    rng = np.random.default_rng(0)
    cost, lengths = rng.standard_normal(n_items), np.linalg.norm(vectors, axis=1)
    zonotope, search = make_zonotope(vectors, cost), blank_search(*vectors.shape)
    start, tile = blank_tile(*vectors.shape), blank_tile(*vectors.shape)
    load_tile(zonotope, np.arange(rank), start, search)
    point, outcomes = np.zeros_like(start.centre), set()

    for stretch in np.linspace(0, 1.3, 40):
        vertex = np.sign(vectors @ rng.standard_normal(rank)) @ vectors / 2
        point[:rank] = stretch * vertex + 0.01 * rng.standard_normal(rank)
        ratio = find_tile(zonotope, point, start, tile, search)
        highs = linprog(
            cost * lengths, A_eq=vectors.T, b_eq=point[:rank], bounds=(-0.5, 0.5)
        )
        outcomes.add(highs.status)
        assert (ratio == OUTSIDE) == (highs.status == 2)
        if ratio == OUTSIDE:
            support = np.abs(vectors @ search.normal[:rank]).sum() / 2
            assert search.normal @ point > support
            continue
        weights = tile.bounds[:n_items] / lengths
        basis = vectors[tile.basis]
        weights[tile.basis] = np.linalg.solve(basis.T, point[:rank] - weights @ vectors)
        np.testing.assert_allclose(weights, highs.x, atol=1e-7)
        volumes = np.abs(np.linalg.det([basis, vectors[start.basis]]))
        assert ratio == pytest.approx(volumes[0] / volumes[1])
        load_tile(zonotope, tile.basis, start, search)
    assert outcomes == {0, 2}


def test_tiles_fill_the_zonotope_and_hold_the_points_of_the_walk():
    matrix = np.c_[gaussian(2, 4), np.zeros(2), gaussian(2, 4)[:, 0]]
    vectors = np.linalg.qr(matrix.T)[0]
    walk = ZonotopeWalk(vectors, 1, False, np.random.default_rng(0))
    corners = {tuple(basis): corner for basis, corner in walk.tiles()}

    sums = np.indices([2] * 6).reshape(6, -1).T @ vectors
    area = sum(abs(np.linalg.det(vectors[list(basis)])) for basis in corners)
    assert area == pytest.approx(ConvexHull(sums).volume)
    for _ in range(200):
        (basis,) = walk.run(1)
        inside = np.linalg.solve(vectors[basis].T, walk.point - corners[tuple(basis)])
        assert ((inside >= 0) & (inside <= 1)).all()
