"""Every member of `DPP` against enumeration."""

import pickle
import pickletools
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from skdpp import DPP, LowRankDPP, MixtureDPP
from skdpp._kernel.dpp import dpp_of_mission
from skdpp._kernel.kernel import Kernel
from skdpp.baselines import PopularityBaseline
from tests.sampling.oracles import assert_follows, ensemble_law, gaussian, rotation

N = 6
SUBSETS = [s for size in range(N + 1) for s in combinations(range(N), size)]
HOLDS = np.array([np.isin(np.arange(N), subset) for subset in SUBSETS])
SIZES = HOLDS.sum(axis=1)
QUALITY = np.array([1, 0.2, 3, 0, 1, 2])
REPEATS = gaussian(N, 3)[[0, 1, 2, 0, 4, 5]] * [[1], [1], [1], [-2], [0], [1]]
CONDITIONS = [([], []), ([1], []), ([], [2]), ([0, 5], [1]), ([2], [0, 1, 3, 4, 5])]


def cleaned(masses):
    masses = np.where(masses > 1e-11 * masses.max(), masses, 0)
    return masses / masses.sum()


def law_of(L, quality=None):
    masses = np.array(list(ensemble_law(L).values()))
    return cleaned(
        masses * np.where(HOLDS, 1 if quality is None else quality, 1).prod(1)
    )


def of_embeddings(rows, quality=None, diagonal=None, form=np.asarray):
    L = rows @ rows.T + (0 if diagonal is None else np.diag(diagonal))
    dpp = DPP.from_embeddings(form(rows), quality=quality, diagonal=diagonal)
    return dpp, law_of(L, quality)


def of_kernel(rows, quality=None):
    L = rows @ rows.T
    return DPP.from_kernel(L, quality=quality), law_of(L, quality)


def of_marginal_kernel(eigenvalues, vectors=None):
    vectors = rotation(N) if vectors is None else vectors
    K = vectors * eigenvalues @ vectors.T
    masses = np.abs([np.linalg.det(K - np.diag(~holds)) for holds in HOLDS])
    return DPP.from_marginal_kernel(K), cleaned(masses)


CASES = {
    "embeddings": lambda: of_embeddings(gaussian(N, 4)),
    "wide, quality": lambda: of_embeddings(gaussian(N, 9) / 2, QUALITY),
    "repeats": lambda: of_embeddings(REPEATS),
    "wide repeats": lambda: of_embeddings(REPEATS @ gaussian(3, 8, seed=1)),
    "sparse": lambda: of_embeddings(REPEATS, QUALITY, form=sparse.csr_array),
    "diagonal": lambda: of_embeddings(gaussian(N, 2), None, np.linspace(0.1, 2, N)),
    "some diagonal": lambda: of_embeddings(
        REPEATS[:, :2], QUALITY[::-1], np.array([0, 1, 0.5, 0, 2, 0])
    ),
    "only diagonal": lambda: of_embeddings(np.zeros((N, 0)), None, QUALITY),
    "kernel": lambda: of_kernel(gaussian(N, 9) / 2),
    "singular kernel": lambda: of_kernel(REPEATS, QUALITY[::-1]),
    "zero kernel": lambda: of_kernel(np.zeros((N, 1))),
    "marginal": lambda: of_marginal_kernel(np.linspace(0.1, 0.9, N)),
    "zeros and ones": lambda: of_marginal_kernel([1, 1, 0.7, 0.2, 0, 0]),
    "nearly one": lambda: of_marginal_kernel([1, 1 - 1e-6, 0.7, 0.2, 0.1, 0]),
    "projection": lambda: of_marginal_kernel([1, 1, 1], np.linalg.qr(REPEATS)[0]),
    "certain items": lambda: of_marginal_kernel([1, 0.5, 0, 1, 0.2, 1], np.eye(N)),
    "identity": lambda: of_marginal_kernel(np.ones(N)),
}


def restricted(law, include, exclude):
    return law * HOLDS[:, include].all(axis=1) * ~HOLDS[:, exclude].any(axis=1)


def assert_is_greedy(picks, size, law):
    """Each pick gives the likeliest subset of its size, where such sizes are drawn."""
    assert len(picks) == size
    for count in range(max(SIZES[law > 0].min(), 1), size + 1):
        grown = (count == SIZES) & HOLDS[:, picks[: count - 1]].all(axis=1)
        mass = law[SUBSETS.index(tuple(sorted(picks[:count])))]
        assert mass >= (1 - 1e-8) * law[grown].max() > 0


def assert_has_law(dpp, law):
    law = law / law.sum()
    logs = dpp.log_prob(SUBSETS)
    assert_equal(logs == -np.inf, law == 0)
    assert_allclose(np.exp(logs), law, rtol=1e-7)
    assert_allclose(dpp.marginals(), law @ HOLDS, atol=1e-9)
    assert dpp.expected_size == pytest.approx(law @ SIZES)
    by_size = np.bincount(SIZES, law)
    expected = law / np.where(law > 0, by_size[SIZES], 1)
    assert_allclose(np.exp(dpp.log_prob(SUBSETS, fixed_size=True)), expected, rtol=1e-7)
    for size in range(N + 1):
        if by_size[size]:
            sized = expected * (size == SIZES)
            assert_allclose(dpp.marginals(size), sized @ HOLDS, atol=1e-8)
            assert_is_greedy(dpp.greedy(size), size, law)
        else:
            for call in dpp.marginals, dpp.sample:
                with pytest.raises(ValueError, match=f"size={size} is"):
                    call(size=size)
            with pytest.raises(ValueError, match=f"k={size} is"):
                dpp.greedy(size)


def assert_conditions(dpp, law, include, exclude):
    law = restricted(law, include, exclude)
    if law.any():
        assert_has_law(dpp.condition(include, exclude), law)
    else:
        with pytest.raises(ValueError, match="probability 0"):
            dpp.condition(include, exclude)


@pytest.mark.parametrize("case", CASES)
def test_probabilities_under_conditions(case):
    dpp, law = CASES[case]()
    everything = list(range(N))
    hard = [([0, 3], []), ([4], []), ([], [0]), (everything, []), ([], everything)]
    for include, exclude in CONDITIONS + hard:
        assert_conditions(dpp, law, include, exclude)


@settings(max_examples=60)
@given(
    rows=arrays(np.int64, (N, 3), elements=st.integers(-1, 1), fill=st.nothing()),
    diagonal=arrays(np.int64, N, elements=st.integers(0, 1)),
    roles=arrays(np.int64, N, elements=st.integers(0, 4), fill=st.nothing()),
    form=st.integers(0, 3),
)
def test_degenerate_kernels_under_any_condition(rows, diagonal, roles, form):
    if form == 3:
        vectors = np.linalg.qr(rows)[0]
        dpp, law = of_marginal_kernel(np.where(diagonal[:3], 0.5, 1), vectors)
    elif form == 2:
        dpp, law = of_kernel(rows)
    else:
        dpp, law = of_embeddings(rows, None, diagonal * form)
    assert_conditions(dpp, law, *(np.flatnonzero(roles == role) for role in (3, 4)))


@pytest.mark.parametrize("case", CASES)
def test_draws_follow_the_law(case):
    dpp, whole = CASES[case]()
    for include, exclude in ([], []), ([1], [2]):
        for size in None, 3:
            law = restricted(whole, include, exclude) * (size is None or size == SIZES)
            if not law.any():
                continue
            draws = dpp.condition(include, exclude).sample(
                4000, size=size, random_state=0
            )
            if np.sort(law)[-2] * 4000 > 5 * law.sum():
                assert_follows(draws, dict(zip(SUBSETS, law, strict=True)))
            else:
                assert {tuple(draw) for draw in draws} == {SUBSETS[law.argmax()]}


@pytest.mark.parametrize("case", ["embeddings", "diagonal", "kernel", "zeros and ones"])
def test_conditions_add_up_and_survive_pickling(case):
    dpp, law = CASES[case]()
    twice = dpp.condition([1]).condition(exclude={2}).condition(iter([4, 1, 4]))
    assert_has_law(twice, restricted(law, [1, 4], [2]))
    assert_has_law(dpp, law)
    with pytest.raises(ValueError, match="Item 2 is both"):
        twice.condition([2])

    stored = pickle.dumps(twice)
    words = [word for _, word, _ in pickletools.genops(stored) if isinstance(word, str)]
    assert [word for word in words if "skdpp" in word] == ["skdpp"]
    copy = pickle.loads(stored)
    assert_equal(copy.sample(50, random_state=0), twice.sample(50, random_state=0))


@pytest.mark.parametrize("scale", [1e-100, 1e100])
@pytest.mark.parametrize("case", ["embeddings", "diagonal", "kernel"])
def test_a_fixed_size_ignores_the_scale(case, scale):
    rows, diagonal = gaussian(N, 4), np.full(N, float(case == "diagonal"))
    law = law_of(rows @ rows.T + np.diag(diagonal)) * (SIZES == 3) * HOLDS[:, 0]
    if case == "kernel":
        dpp = DPP.from_kernel(rows @ rows.T * scale)
    else:
        dpp = DPP.from_embeddings(rows, diagonal=diagonal, quality=np.full(N, scale))
    dpp = dpp.condition([0])
    assert_allclose(dpp.marginals(3), law @ HOLDS / law.sum())
    logs = dpp.log_prob(SUBSETS, fixed_size=True)[SIZES == 3]
    assert_allclose(np.exp(logs), law[SIZES == 3] / law.sum())


@pytest.mark.parametrize("n_features", [4, 9])
@pytest.mark.parametrize("extreme", [1e-60, 1e-12, 1e12, 1e60])
def test_log_probabilities_beside_an_extreme_quality(n_features, extreme):
    rows, quality = gaussian(N, n_features), np.array([1, 1, extreme, 1, 1, 1])
    plain = law_of(rows @ rows.T)
    masses = plain * np.where(HOLDS[:, 2], extreme, 1)
    for dpp in (
        DPP.from_embeddings(rows, quality=quality),
        DPP.from_kernel(rows @ rows.T, quality=quality),
    ):
        assert_allclose(np.exp(dpp.log_prob(SUBSETS)), masses / masses.sum(), rtol=1e-6)
        assert_has_law(dpp.condition([2]), restricted(plain, [2], []))


def test_low_rank_and_full_forms_agree_on_many_items():
    rows, diagonal = gaussian(300, 5) / 4, np.geomspace(1e-3, 3, 300)
    conditions = {"include": range(0, 140, 2), "exclude": [1, 299]}
    low = DPP.from_embeddings(rows, diagonal=diagonal).condition(**conditions)
    full = DPP.from_kernel(rows @ rows.T + np.diag(diagonal)).condition(**conditions)
    for size in None, 72, 200:
        assert_allclose(low.marginals(size), full.marginals(size), atol=1e-10)
        draws = low.sample(3, size=size, random_state=0)
        options = {"fixed_size": size is not None}
        assert_allclose(low.log_prob(draws, **options), full.log_prob(draws, **options))


def test_a_low_rank_kernel_too_large_to_form():
    n_items = 50_000
    dpp = DPP.from_embeddings(gaussian(n_items, 3), diagonal=np.full(n_items, 1e-4))
    dpp = dpp.condition(include=[7], exclude=[8])
    assert dpp.marginals(5).sum() == pytest.approx(5)
    (draw,) = dpp.sample(size=5, random_state=0)
    assert len(draw) == 5 and 7 in draw
    assert -np.inf < dpp.log_prob([draw], fixed_size=True)[0] < 0


def test_a_dpp_is_immutable_and_threads_may_share_it():
    rows = gaussian(200, 8)
    dpp, twin = DPP.from_embeddings(rows), DPP.from_embeddings(rows.copy())
    rows[:] = 0
    with pytest.raises(AttributeError, match="cannot be changed"):
        dpp.n_items = 3

    def draw(dpp, size):
        return dpp.sample(20, size=size, random_state=size), dpp.marginals(size)

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(draw, [dpp] * 8, range(8)))
    assert_equal(results, [draw(twin, size) for size in range(8)])


def test_greedy_breaks_ties_by_number_and_reaches_the_rank():
    assert DPP.from_kernel(rbf(60, 3)).greedy(1) == [0]
    assert DPP.from_kernel(np.eye(4)).condition([2]).greedy(3).tolist() == [2, 0, 1]
    dpp = DPP.from_embeddings(gaussian(N, 3) * [1, 1e-4, 1e-7] @ rotation(3))
    pair = dpp.greedy(2).tolist()
    grown = [[*pair, item] for item in range(N) if item not in pair]
    assert dpp.greedy(3).tolist() == grown[dpp.log_prob(grown).argmax()]


def test_empty_requests():
    dpp = DPP.from_kernel(np.eye(2))
    assert dpp.sample(0) == dpp.condition([0]).sample(0, size=1) == []
    assert dpp.log_prob([]).shape == (0,)
    for make in DPP.from_embeddings, DPP.from_kernel, DPP.from_marginal_kernel:
        nothing = make(np.zeros((0, 0)))
        assert nothing.log_prob([[]]) == 0 == nothing.expected_size
        assert len(nothing.sample()[0]) == len(nothing.marginals()) == 0


@pytest.mark.parametrize(
    "learner", [LowRankDPP(2, random_state=0), PopularityBaseline()]
)
def test_a_single_learner_has_its_dpp(learner):
    assert not hasattr(learner, "dpp_")
    learner.fit(gaussian(200, N) > 0.5)
    assert_has_law(learner.dpp_, np.exp(learner.score_samples(HOLDS)))


def test_a_mixture_has_a_dpp_for_each_mission():
    mixture = MixtureDPP(2, random_state=0).fit(gaussian(200, N) > 0.5)
    with pytest.raises(AttributeError, match="mission_dpp"):
        mixture.dpp_  # noqa: B018
    rows, qualities = gaussian(N, 2), np.exp(gaussian(3, N))
    kernel = Kernel.of_factors(rows.T, np.ones(N), qualities, np.full(3, 1 / 3))
    law = law_of(rows @ rows.T + np.eye(N), qualities[1])
    assert_has_law(dpp_of_mission(kernel, 1), law)


def rbf(n_items, n_features):
    points = gaussian(n_items, n_features)
    return np.exp(-cdist(points, points, "sqeuclidean") / (2 * n_features))


@pytest.mark.parametrize(
    ("kernel", "dtype"),
    [
        (1e5 * rbf(300, 3), np.float32),
        (1e5 + np.eye(300), np.float32),
        (1e4 * rbf(300, 3) + np.eye(300), np.float32),
        (rbf(300, 3), np.float16),
        (100 * rbf(300, 20), np.float16),
        (np.diag([1e10, 1, 1]), np.float32),
        (rbf(200, 20) * np.outer(*[np.geomspace(0.5, 40, 200)] * 2), np.float16),
    ],
)
def test_a_coarse_kernel_keeps_its_real_eigenvalues(kernel, dtype):
    values = np.linalg.eigvalsh(kernel).clip(0)
    dpp = DPP.from_kernel(kernel.astype(dtype))
    assert dpp.expected_size == pytest.approx(np.sum(values / (1 + values)), rel=0.02)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize(("n_items", "rank"), [(4, 3), (8, 3), (30, 20), (200, 10)])
def test_a_coarse_kernel_gains_no_eigenvalues(dtype, n_items, rank):
    for seed in range(10):
        rows = gaussian(n_items, rank, seed=seed)
        with pytest.raises(ValueError, match="rank"):
            DPP.from_kernel((rows @ rows.T).astype(dtype)).sample(size=rank + 1)
        vectors = np.linalg.qr(rows)[0]
        projection = DPP.from_marginal_kernel((vectors @ vectors.T).astype(dtype))
        assert projection.expected_size == rank


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: DPP.from_marginal_kernel(2 * np.eye(2)), "from 0 to 1"),
        (lambda _: DPP.from_marginal_kernel([[0, 0.5], [0.5, 0]]), "from 0 to 1"),
        (lambda _: DPP.from_marginal_kernel([[0.5, 0.2], [0, 0.5]]), "symmetric"),
        (lambda _: DPP.from_kernel(np.float16([[1, 1.1], [1.1, 1]])), "semi-definite"),
        (lambda _: DPP.from_kernel(None), "kernel must be a 2-D array"),
        (lambda _: DPP.from_embeddings([[1]], diagonal=[-1]), "diagonal .* negative"),
        (lambda _: DPP.from_embeddings([[1]], diagonal=[1, 1]), "one value per item"),
        (lambda dpp: dpp.log_prob([0, 1]), r"pass \[subset\]"),
        (lambda dpp: dpp.log_prob([[0], [1, 1]]), "Subset 1 holds item 1 twice"),
        (lambda dpp: dpp.log_prob([[-1]]), "items are 0 to 2"),
        (lambda dpp: dpp.log_prob([[0.5]]), "integer"),
        (lambda dpp: dpp.log_prob(sparse.eye(3).tocsr()), "lists of item numbers"),
        (lambda dpp: dpp.condition([3]), "include holds item 3"),
        (lambda dpp: dpp.condition(exclude=[True, False, True]), "integer"),
        (lambda dpp: dpp.marginals(1.5), "size must be an integer"),
        (lambda dpp: dpp.sample(10**12), "GiB"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(DPP.from_kernel(np.eye(3)))
