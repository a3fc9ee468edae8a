import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel

from skdpp._kernel import batches
from skdpp._kernel.greedy import select_greedily
from skdpp.sampling import select_diverse
from tests.selection.oracles import select_slowly

RNG = np.random.default_rng(0)
ROWS, RELEVANCE = RNG.normal(size=(40, 6)), RNG.normal(size=40)


def random_query(rng, n_items, n_features):
    """Rows with copies and near copies among them, and what varies with the query."""
    rows = rng.normal(size=(n_items, n_features))
    rows[:, 2:] *= rng.random((n_items, n_features - 2)) < 0.7
    for noise in (0, 0, 0, 0.05, 0.05):
        copy, original = rng.choice(n_items, 2, replace=False)
        rows[copy] = rows[original] + noise * rng.normal(size=n_features)
    order = rng.permutation(n_items)
    return rows, {
        "relevance": rng.normal(size=n_items),
        "given": order[: rng.integers(7)].tolist(),
        "exclude": order[7 : 7 + rng.integers(4)].tolist(),
        "groups": rng.choice(list("abcd"), n_items).tolist(),
    }


def expected_picks(rows, k, diversity, metric, window, max_per_group, **query):
    kernel = {"cosine": cosine_similarity, "rbf": rbf_kernel, "precomputed": np.array}
    is_kept = ~np.isin(np.arange(len(rows)), query.get("exclude", []))
    kept = query["relevance"][is_kept]
    merits = (1 - diversity) * (query["relevance"] - kept.mean()) / kept.std()
    merits[~is_kept] = -np.inf
    caps = max_per_group
    if isinstance(caps, int):
        caps = dict.fromkeys("abcd", caps)
    given, groups = query.get("given", ()), query.get("groups")
    similarities = kernel[metric](rows)
    return select_slowly(
        similarities, k, merits, diversity, given, groups, caps, window
    )


@pytest.mark.parametrize("seed", range(150))
def test_any_combination_of_options_agrees_with_the_oracle(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    n_items, n_features, k = rng.integers([11, 2, 1], [18, 9, 20]).tolist()
    names = [
        "relevance",
        *(n for n in ("given", "exclude", "groups") if rng.random() < 0.6),
    ]
    caps = [int(rng.integers(1, 5)), {"a": 0, "b": 2}][rng.integers(2)]
    options = {
        "diversity": rng.choice([0, 0.2, 0.5, 0.9]),
        "metric": ["cosine", "rbf", "precomputed"][seed % 3],
        "window": int(rng.integers(1, 8)) if rng.random() < 0.6 else None,
        "max_per_group": caps if "groups" in names else None,
    }
    if seed % 5 == 0:
        monkeypatch.setattr(batches, "_BATCH_WORK", 1)
    matrices, queries = [], []
    for _ in range(2):
        rows, query = random_query(rng, n_items, n_features)
        matrices.append(rows @ rows.T if options["metric"] == "precomputed" else rows)
        queries.append({name: query[name] for name in names})
    stacked = {name: [query[name] for query in queries] for name in names}
    batch = select_diverse(matrices, k, return_gains=True, **options, **stacked)

    for rows, query, *in_batch in zip(matrices, queries, *batch, strict=True):
        picks, gains = expected_picks(rows, k, **options, **query)
        n_empty = k - len(picks)
        assert in_batch[0].tolist() == picks + [-1] * n_empty
        assert in_batch[1] == pytest.approx(gains + [-np.inf] * n_empty, abs=1e-4)
        for convert in (np.asarray, sparse.csr_array):
            alone = select_diverse(convert(rows), k, **options, **query)
            assert alone.tolist() == picks


@pytest.mark.parametrize("window", [None, 3])
@pytest.mark.parametrize("metric", ["cosine", "rbf"])
def test_the_next_page_continues_the_list(metric, window):
    options = {"relevance": RELEVANCE, "metric": metric, "window": window}
    whole = select_diverse(ROWS, 30, **options).tolist()
    for n_shown in range(30):
        page = select_diverse(ROWS, 30 - n_shown, given=whole[:n_shown], **options)
        assert page.tolist() == whole[n_shown:]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_long_feed_does_not_drift(dtype):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(2000, 12))
    feed, gains = select_diverse(
        rows.astype(dtype), 2000, diversity=1, window=5, return_gains=True
    )
    kernel = cosine_similarity(rows[feed[-6:]])
    ratio = np.linalg.det(kernel) / np.linalg.det(kernel[:5, :5])
    assert gains[-1] == pytest.approx(np.log(ratio), abs=1e-4)


@pytest.mark.parametrize("noise", [0, 1e-3])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_features", [3, 8])
def test_copies_wait_while_unlike_items_are_left(n_features, dtype, noise):
    rng = np.random.default_rng(2)
    kinds = np.arange(24).repeat(4)
    rows = rng.normal(size=(24, n_features))[kinds] * rng.uniform(1, 3, (96, 1))
    rows += noise * rng.normal(size=rows.shape)
    chosen = select_diverse(rows.astype(dtype), 24, relevance=-kinds)
    assert len(set(kinds[chosen])) == 24


@pytest.mark.parametrize("n_masked", [1, 10, 30])
@pytest.mark.parametrize(
    "mask",
    [-1e9, -1e4, -999, np.finfo(float).min, RELEVANCE - 1e9, [-1e4, -1e9, -2e9, -1e30]],
)
def test_masked_items_come_last_and_change_nothing_before(mask, n_masked):
    relevance = RELEVANCE.copy()
    relevance[:n_masked] = np.resize(mask, n_masked)
    chosen = select_diverse(ROWS, 40, relevance=relevance)
    others = select_diverse(ROWS[n_masked:], 40, relevance=RELEVANCE[n_masked:])
    assert chosen[: 40 - n_masked].tolist() == (others + n_masked).tolist()
    assert sorted(chosen) == list(range(40))


def test_a_pinned_item_comes_first_and_leaves_relevance_its_weight():
    chosen = select_diverse(ROWS, 5, relevance=[1e9, *RELEVANCE[1:]], diversity=0.001)
    assert chosen.tolist() == [0, *np.argsort(-RELEVANCE[1:])[:4] + 1]


def test_large_negative_scores_are_no_masks():
    distances = np.linalg.norm(ROWS - ROWS[0], axis=1)
    small, large = (
        select_diverse(ROWS, 6, relevance=-scale * distances, return_gains=True)[1]
        for scale in (1, 1e4)
    )
    assert large == pytest.approx(small)


def test_every_way_to_exclude_is_the_same():
    mask = np.arange(40) < 7
    expected = select_diverse(ROWS[7:], 40, relevance=RELEVANCE[7:]) + 7
    unordered = set(range(7)), dict.fromkeys(range(7)).keys(), iter(range(7))
    for exclude in (mask, range(7), pd.Series(mask), [-1, *range(7), 3], *unordered):
        chosen = select_diverse(ROWS, 40, relevance=RELEVANCE, exclude=exclude)
        assert chosen.tolist() == expected.tolist()
    chosen = select_diverse(ROWS, 40, relevance=np.where(mask, -np.inf, RELEVANCE))
    assert chosen.tolist() == expected.tolist()


def test_each_query_may_exclude_a_set():
    chosen = select_diverse([np.eye(3)] * 3, 2, exclude=[{0}, {0, 1}, set()])
    assert chosen.tolist() == [[1, 2], [2, -1], [0, 1]]


@pytest.mark.parametrize("make_column", [pd.Series, pl.Series, pa.array])
def test_a_column_of_vectors_is_a_matrix(make_column):
    column = make_column(ROWS.tolist())
    assert select_diverse(column, 5).tolist() == select_diverse(ROWS, 5).tolist()


@pytest.mark.parametrize("metric", ["cosine", "rbf", "precomputed"])
@pytest.mark.parametrize("nothing", [[], np.array([]), pd.Series([])])
def test_a_search_that_found_nothing_gives_an_empty_list(nothing, metric):
    options = {"relevance": [], "groups": [], "max_per_group": 1, "metric": metric}
    assert select_diverse(nothing, 5, **options).tolist() == []


def test_a_batch_shares_options_or_takes_a_mask_for_each_query():
    options = {"relevance": RELEVANCE, "given": [3, 3], "max_per_group": 2}
    options["groups"] = np.arange(40) % 5
    masks = np.arange(40) < [[5], [20]]
    batch = select_diverse([ROWS, ROWS[::-1]], 5, exclude=masks, **options)
    for rows, mask, chosen in zip([ROWS, ROWS[::-1]], masks, batch, strict=True):
        assert (
            chosen.tolist() == select_diverse(rows, 5, exclude=mask, **options).tolist()
        )


@pytest.mark.parametrize("shape", [(0, 4, 2), (2, 0, 2), (2, 4, 0)])
def test_empty_batches(shape):
    chosen = select_diverse(np.zeros(shape), 3)
    assert chosen.tolist() == [[0, 1, 2] if shape[1] else [-1] * 3] * shape[0]


def test_items_with_no_group_have_no_cap():
    groups = [None, None, np.nan, np.nan, 1, 1, "1", "1"]
    chosen = select_diverse(np.eye(8), 8, groups=groups, max_per_group=1)
    assert chosen.tolist() == [0, 1, 2, 3, 4, 6]


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_rows_plus_a_diagonal_are_their_kernel(convert, scale):
    diagonal = np.linspace(0, 2, 40)
    kernel = scale**2 * (ROWS @ ROWS.T + np.diag(diagonal))
    unit_picks, gains = select_slowly(kernel / scale**2, 12, np.zeros(40), 1, [5])
    options = {"given": [5], "normalises": False, "restarts": False}
    for found in (
        select_greedily(
            convert(scale * ROWS), 12, diagonal=scale**2 * diagonal, **options
        ),
        select_greedily(kernel, 12, form="kernel", **options),
    ):
        assert found.items.tolist() == unit_picks
        assert found.gains - 2 * np.log(scale) == pytest.approx(gains)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metric": "euclidean"}, "metric must be one of"),
        ({"gamma": 1}, "gamma is for"),
        ({"metric": "rbf", "gamma": -1}, "gamma must be"),
        ({"metric": "rbf", "embeddings": [[0], [np.nan]]}, "NaN"),
        ({"metric": "precomputed", "embeddings": np.ones((2, 3))}, "square"),
        ({"metric": "precomputed", "embeddings": 1 - np.eye(2)}, "distances"),
        ({"metric": "precomputed", "embeddings": np.tri(2)}, "symmetric"),
        ({"embeddings": [np.eye(2), np.eye(3)]}, "Pad the short"),
        ({"embeddings": [np.eye(2), np.full((2, 2), np.nan)]}, "NaN"),
        ({"given": [2]}, "given must hold row numbers"),
        ({"given": [0.5]}, "given must hold row numbers"),
        ({"given": [[0], [1]]}, "given must be a list"),
        ({"exclude": [-2]}, "exclude must hold row numbers"),
        ({"exclude": [True]}, "one value per item"),
        ({"groups": [0, 1]}, "together"),
        ({"groups": [0], "max_per_group": 1}, "one value per item"),
        ({"groups": [[0], [1, 2]], "max_per_group": 1}, "one label"),
        ({"groups": [0, 1], "max_per_group": {0: -1}}, r"max_per_group\[0\]"),
        ({"window": 0}, "window"),
        ({"relevance": [np.inf, 0]}, "infinity"),
    ],
)
def test_bad_options(arguments, message):
    with pytest.raises(ValueError, match=message):
        select_diverse(**{"embeddings": np.eye(2), "k": 2, **arguments})
