import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from skdpp import BasketEncoder
from skdpp._data.baskets import Baskets
from skdpp._kernel.kernel import Kernel
from skdpp._signals.related import RelatedItems
from skdpp._signals.related_counts import Incidence
from skdpp._signals.variety import diversify, n_candidates, similarities
from skdpp.datasets import make_baskets

pytestmark = pytest.mark.filterwarnings("error")

BASKETS, TRUTH = make_baskets(8000, random_state=0, return_truth=True)
ENCODER = BasketEncoder().fit(BASKETS)
PLANTED = ENCODER.transform(BASKETS).toarray() > 0
GROUPS = ENCODER.transform(TRUTH.substitutes).toarray().argmax(axis=0)
MISSIONS = ENCODER.transform(TRUTH.missions).toarray().argmax(axis=0)


def relate(X, customers=None, weights=None, n_jobs=1):
    n_baskets, n_items = X.shape
    return RelatedItems(
        Baskets.of_matrix(sparse.csr_matrix(X)),
        np.ones(n_baskets) if weights is None else weights,
        np.full(n_baskets, -1) if customers is None else customers,
        n_items,
        n_jobs,
    )


def lists(table):
    return [table.indices[a:b].tolist() for a, b in pairwise(table.indptr)]


def both_lists(related):
    return lists(related.complements), lists(related.substitutes)


def independent(sizes, n_items, skew, rng):
    shares = 1 / np.arange(1, n_items + 1) ** skew
    rows = np.arange(len(sizes)).repeat(sizes)
    items = rng.choice(n_items, len(rows), p=shares / shares.sum())
    shape = len(sizes), n_items
    return sparse.csr_matrix((np.ones(len(rows), bool), (rows, items)), shape)


@pytest.fixture(scope="module")
def planted():
    return relate(PLANTED)


def test_planted_groups_and_missions_are_recovered(planted):
    complements, substitutes = both_lists(planted)
    for item in range(len(GROUPS)):
        assert GROUPS[substitutes[item][:2]].tolist() == [GROUPS[item]] * 2
        assert MISSIONS[complements[item][:3]].tolist() == [MISSIONS[item]] * 3
        assert GROUPS[item] not in GROUPS[complements[item]]
        assert not {item, *complements[item]} & set(substitutes[item])


def test_rows_fall_by_score_and_ties_go_to_the_lower_column():
    related = relate(np.hstack([PLANTED, PLANTED[:, :40]]))
    assert (np.diff(related.complements.data) == 0).any()
    for table in related.complements, related.substitutes:
        for a, b in pairwise(table.indptr):
            keys = list(zip(-table.data[a:b], table.indices[a:b], strict=True))
            assert keys == sorted(keys)


def test_complements_match_the_dense_formula():
    rng = np.random.default_rng(0)
    X, customers = PLANTED[:3000], rng.integers(-1, 200, 3000)
    weights = rng.uniform(0.5, 2, 3000)
    sizes = X.sum(axis=1)
    w = weights / np.maximum(sizes, 2 * np.median(sizes))
    buyers = np.where(customers < 0, 200 + np.arange(3000), customers)
    together, squares = np.zeros((2, 180, 180))
    for buyer in np.unique(buyers):
        rows = buyers == buyer
        part = (X[rows].T * w[rows]) @ X[rows]
        together += part
        squares += part**2
    profiles = Incidence.of_orders(
        Baskets.of_matrix(sparse.csr_matrix(X)), weights, customers, 180
    ).profiles.astype(float)
    totals = together.diagonal()
    by_size = profiles @ profiles.T * np.median(w)
    lift = together / np.maximum(by_size, np.outer(totals, totals) / w.sum()) + 1e-30
    count = together**2 / (squares + 1e-30)
    is_proven = count * (np.log(lift) - 1 + 1 / lift) > np.log(181) + 1
    is_proven &= (lift > 1.2) & (count > 1.5) & ~np.eye(180, dtype=bool)
    share = np.minimum(together / totals[:, None], count / count.diagonal()[:, None])
    assert is_proven.sum() > 500
    assert_allclose(
        relate(X, customers, weights).complements.toarray(),
        is_proven * share * np.log(lift),
        rtol=1e-5,
    )


def test_chance_matches_items_that_depend_only_on_the_size():
    rng = np.random.default_rng(0)
    X = independent(rng.choice([3, 40], 20_000), 300, 0.5, rng).astype(float)
    data = Incidence.of_orders(
        Baskets.of_matrix(X), np.ones(20_000), np.full(20_000, -1), 300
    )
    together = (X.T @ X.multiply(data.weights[:, None])).toarray()
    pairs = np.triu_indices(30, 1)
    ratios = together[pairs] / (data.profiles @ data.profiles.T)[pairs]
    assert abs(ratios.mean() - 1) < 0.05


@pytest.mark.parametrize("n_customers", [0, 100, 1500])
@pytest.mark.parametrize("spread", [0, 1.2])
@pytest.mark.parametrize(("n_items", "skew"), [(20, 0), (200, 1), (3000, 0.8)])
def test_independent_items_get_no_lists(n_items, skew, spread, n_customers):
    rng = np.random.default_rng(n_items)
    sizes = np.ceil(4.5 * rng.lognormal(0, spread, 6000)).astype(int)
    customers = (n_customers * rng.random(6000) ** 3).astype(int) - 1
    weights = rng.lognormal(0, spread, 6000)
    related = relate(independent(sizes, n_items, skew, rng), customers, weights)
    for table in related.complements, related.substitutes:
        assert np.mean(table.getnnz(axis=1) > 0) <= 0.05


def test_a_bag_is_related_to_nothing():
    rng = np.random.default_rng(1)  # Seed 0 drew the baskets' missions.
    X = np.zeros((10_000, 182), bool)
    X[:8000, :180], X[8000:, 180], X[:, 181] = PLANTED, True, rng.random(10_000) < 0.8
    for table in both_lists(relate(X, rng.integers(3000, size=10_000))):
        assert table[181] == table[180] == []
        assert all(181 not in row for row in table)


def test_a_perfect_complement_is_never_a_substitute():
    rare = PLANTED[:, :1] & (PLANTED[:, :1].cumsum(axis=0) <= 3)
    X = np.hstack([PLANTED, PLANTED[:, :1], rare])
    complements, substitutes = both_lists(relate(X, np.arange(8000) % 500))
    assert complements[0][0] == 180
    for first, second in (0, 180), (0, 181), (180, 181):
        assert second not in substitutes[first]
        assert first not in substitutes[second]


def test_one_customers_habit_makes_no_complement():
    X = np.hstack([PLANTED, np.zeros((8000, 2), bool)])
    X[::400, 180:] = True
    assert lists(relate(X, np.arange(8000) % 400).complements)[180] == []
    assert lists(relate(X, np.arange(8000) % 399).complements)[180] == [181]
    assert lists(relate(X, np.arange(8000) % 2).complements)[180] == [181]


def test_customers_alone_reveal_substitutes():
    rng = np.random.default_rng(0)
    customers = rng.integers(600, size=6000)
    X = np.eye(40, dtype=bool)[2 * (customers % 20) + rng.integers(2, size=6000)]
    assert lists(relate(X, customers).substitutes) == [[i ^ 1] for i in range(40)]
    assert not relate(X).substitutes.nnz
    kernel = similarities(relate(X, customers), np.array([[0, 1, 2]]))[0]
    assert kernel[0, 1] > 2 * kernel[0, 2]


def test_scale_of_weights_weightless_rows_and_huge_orders_change_nothing(planted):
    X = np.zeros((8030, 1200), bool)
    X[:8000, :180], X[8000:8025, :2], X[8025:] = PLANTED, True, True
    weights = np.repeat([2.0**900, 0, 2.0**900], [8000, 25, 5])
    related = relate(X, weights=weights)
    assert lists(related.complements)[:180] == lists(planted.complements)
    firsts = [sorted(row[:2]) for row in lists(related.substitutes)]
    assert firsts[:180] == [sorted(row[:2]) for row in lists(planted.substitutes)]


def test_threads_share_one_table_and_change_nothing():
    X = BasketEncoder().fit_transform(
        make_baskets(30_000, n_items=2500, random_state=0)
    )
    customers = np.arange(30_000) % 5000
    related = relate(X, customers, n_jobs=2)
    with ThreadPoolExecutor(4) as pool:
        tables = list(pool.map(lambda _: related.substitutes, range(4)))
    assert all(table is tables[0] for table in tables)
    assert tables[0].nnz
    assert both_lists(related) == both_lists(relate(X, customers))


@pytest.mark.parametrize(
    "X",
    [np.ones((1, 1)), np.ones((50, 3)), np.eye(3), np.zeros((2, 3)), np.ones((0, 3))],
)
def test_data_that_says_nothing(X):
    related = relate(X, np.arange(len(X)))
    assert related.complements.nnz == related.substitutes.nnz == 0
    assert diversify(related, np.array([[0]]), np.ones((1, 1)), 1, 0.5)[0] == [[0]]


def test_a_model_without_orders_answers_from_its_kernel_and_pairs():
    # Two missions of two pairs of rivals, and two items that only a weight joins.
    traits = np.vstack([3 * np.eye(4).repeat(2, axis=0), np.zeros((2, 4))])
    diagonal = np.full((10, 2), 1e-4)
    diagonal[:4, 0] = diagonal[4:8, 1] = diagonal[8:] = 0.05
    kernel = Kernel(traits, np.log(diagonal), np.log([0.5, 0.5]))
    pairs = sparse.csr_matrix(([0.6], ([8], [9])), (10, 10))
    complements, substitutes = both_lists(RelatedItems.of_model(kernel, pairs, 10_000))
    assert sorted(complements[0]) == [2, 3]
    assert complements[8] == [9]
    assert substitutes[0] == [1]


def test_a_model_stored_by_the_first_release_has_related_items():
    file = Path(__file__).parent / "stored" / "format-1" / "BasketRecommender.pickle"
    model = pickle.loads(file.read_bytes())
    assert {item for item, _ in model.substitutes("penne", 2)} == {
        "fusilli",
        "spaghetti",
    }
    assert model.complements("penne")[0][0] in TRUTH.missions[0]


@pytest.fixture(scope="module")
def pools():
    """Each item's best partners by co-occurrence, which repeat groups."""
    together = PLANTED.T.astype(float) @ PLANTED * (1 - np.eye(180))
    columns = np.argsort(-together, kind="stable")[:, : n_candidates(4)]
    return columns, np.take_along_axis(together / together.sum(1)[:, None], columns, 1)


def test_similarities_match_the_dense_formula(pools):
    related = relate(PLANTED, PLANTED.argmax(axis=1) * 9 + np.arange(8000) % 9)
    starts, partners, values = related.traits
    traits = sparse.csr_matrix((values, partners, starts)).toarray()
    overlap, roots = traits @ traits.T, np.sqrt(related.substitutes.copy().toarray())
    style = (1 + related.styles @ related.styles.T) / 2
    taste = (related.tastes @ related.tastes.T).clip(0)
    dense = 0.45 * overlap / (overlap + 0.5) + 0.45 * (roots + roots.T) / 2
    dense = np.sqrt(dense + 0.035 * style**4 + 0.15 * taste**2)
    np.fill_diagonal(dense, 1)
    columns = pools[0]
    expected = dense[columns[:, :, None], columns[:, None]]
    assert_allclose(similarities(related, columns), expected, atol=1e-6)


def test_each_pick_adds_most_to_score_and_log_determinant(planted, pools):
    columns, scores = pools[0][:20], pools[1][:20]
    chosen, kept = diversify(planted, columns, scores, 4, 0.4)
    for cart, kernel in enumerate(similarities(planted, columns)):
        merits, picks = scores[cart] / max(scores[cart, :4].mean(), 0.04), []
        for _ in range(4):
            gains = {}
            for place in sorted(set(range(len(kernel))) - set(picks)):
                rows = [*picks, place]
                volume = np.linalg.det(kernel[np.ix_(rows, rows)])
                gains[place] = 0.6 * merits[place] + 0.4 * np.log(volume)
            picks.append(max(gains, key=gains.get))
        assert_array_equal(chosen[cart], columns[cart, picks])
        assert_array_equal(kept[cart], scores[cart, picks])


def test_diversity_drops_substitutes_before_it_leaves_the_mission(planted, pools):
    plain, varied = (diversify(planted, *pools, 4, d)[0] for d in (0, 0.5))
    assert_array_equal(plain, pools[0][:, :4])
    distinct = [np.mean([len(set(row)) for row in GROUPS[c]]) for c in (plain, varied)]
    assert distinct[1] > max(3.9, distinct[0] + 0.5)
    assert np.mean(MISSIONS[varied] == MISSIONS[:, None]) > 0.95


@pytest.mark.parametrize("diversity", [0, 0.5, 1])
def test_padding(planted, pools, diversity):
    columns, scores = pools[0].copy(), pools[1].copy()
    is_padding = np.arange(columns.shape[1]) >= np.arange(180)[:, None] % 30
    columns[is_padding], scores[is_padding] = -1, np.nan
    chosen, kept = diversify(planted, columns, scores, 6, diversity)
    assert_array_equal(np.isnan(kept), chosen < 0)
    for pool, row in zip(columns, chosen, strict=True):
        size = min(6, np.count_nonzero(pool >= 0))
        assert len(set(row[:size]) & set(pool[pool >= 0])) == size
        assert (row[size:] == -1).all()
