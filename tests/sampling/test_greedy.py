import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse

from skdpp._kernel import batches as _batches
from skdpp.sampling import select_diverse
from tests.sampling.oracles import gaussian

ROWS = gaussian(6, 24)[np.arange(80) % 6] + 0.5 * gaussian(80, 24, seed=1)
ROWS[gaussian(80, 24, seed=2) > 0.5] = 0
RELEVANCE = gaussian(80, seed=3)


def greedy_by_determinants(rows, k, relevance, diversity):
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    z = (relevance - relevance.mean()) / relevance.std()
    chosen = []

    def value(item):
        subset = [*chosen, item]
        log_det = np.linalg.slogdet(unit[subset] @ unit[subset].T)[1]
        return round((1 - diversity) * z[subset].sum() + diversity * log_det, 12), z[
            item
        ]

    for _ in range(k):
        chosen.append(max(set(range(len(rows))) - set(chosen), key=value))
    return chosen


@pytest.mark.parametrize("diversity", [0.05, 0.5, 0.9, 1.0])
@pytest.mark.parametrize(
    "convert",
    [
        np.asarray,
        np.asfortranarray,
        np.float32,
        sparse.csc_matrix,
        lambda rows: np.broadcast_to(rows, rows.shape),  # Read-only.
        lambda rows: rows * np.geomspace(1e-250, 1e250, 80)[:, None],
        lambda rows: np.float32(rows * np.geomspace(1e-30, 1e30, 80)[:, None]),
        lambda rows: sparse.csr_array(1e200 * rows),
    ],
)
def test_each_pick_adds_most_to_the_objective(convert, diversity):
    chosen = select_diverse(convert(ROWS), 24, relevance=RELEVANCE, diversity=diversity)
    assert chosen.tolist() == greedy_by_determinants(ROWS, 24, RELEVANCE, diversity)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_past_the_rank_the_choice_starts_again_among_the_rest(dtype):
    rows = gaussian(80, 4) @ gaussian(4, 30, seed=1)
    chosen = select_diverse(rows.astype(dtype), 12, relevance=RELEVANCE, diversity=1)
    left = np.arange(80)
    for picks in chosen.reshape(3, 4):
        expected = greedy_by_determinants(rows[left], 4, RELEVANCE[left], 1)
        assert picks.tolist() == left[expected].tolist()
        left = np.setdiff1d(left, picks)


@pytest.mark.parametrize("diversity", [0, 1e-320, 1e-12])
def test_no_diversity_is_the_top_k(diversity):
    chosen = select_diverse(ROWS, 10, relevance=RELEVANCE, diversity=diversity)
    assert chosen.tolist() == np.argsort(-RELEVANCE)[:10].tolist()


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_the_scale_of_relevance_does_not_matter(scale):
    chosen = select_diverse(ROWS, 10, relevance=scale * (RELEVANCE - 10))
    assert chosen.tolist() == greedy_by_determinants(ROWS, 10, RELEVANCE, 0.5)


def test_ties_go_to_the_first_item_and_zero_rows_come_last():
    rows = [[0, 0], [1, 0], [2, 0], [0, 0], [0, 1]]
    assert select_diverse(rows, 9).tolist() == [1, 4, 2, 0, 3]
    assert select_diverse(ROWS, 40, diversity=0).tolist() == list(range(40))


def test_repeated_sparse_entries_are_summed_in_a_copy():
    rows = sparse.csr_matrix(([1.0, 1, 1, -1, 1], [0, 0, 1, 1, 1], [0, 1, 4, 5]))
    assert select_diverse(rows, 2).tolist() == [0, 2]
    assert rows.nnz == 5


def test_batch_length_does_not_change_the_choice(monkeypatch):
    whole = select_diverse(ROWS, 60, relevance=RELEVANCE)
    monkeypatch.setattr(_batches, "_BATCH_WORK", 1)
    assert select_diverse(ROWS, 60, relevance=RELEVANCE).tolist() == whole.tolist()


@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, min_side=0),
        elements=st.floats(-9, 9),
    ),
    st.integers(0, 8),
    st.floats(0, 1),
)
def test_any_input_gives_the_start_of_one_ordering(rows, k, diversity):
    options = {"relevance": gaussian(len(rows)), "diversity": diversity}
    everything = select_diverse(rows, 100, **options).tolist()
    assert sorted(everything) == list(range(len(rows)))
    assert select_diverse(rows, k, **options).tolist() == everything[:k]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"embeddings": [[1, 0], [np.nan, 0]]}, "embeddings .* NaN"),
        ({"embeddings": [[1, 0], [np.inf, 0]], "diversity": 0}, "embeddings .* NaN"),
        ({"k": -1}, "k must be"),
        ({"diversity": 1.5}, "diversity"),
        ({"diversity": np.nan}, "diversity"),
        ({"relevance": [1, 2, 3]}, "one value per item"),
        ({"relevance": [1, np.nan]}, "relevance .* NaN"),
        ({"relevance": [1, 1j]}, "real numbers"),
        ({"embeddings": sparse.eye(2, 10**9, format="csr")}, "GiB"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        select_diverse(**{"embeddings": np.eye(2), "k": 2, **arguments})
