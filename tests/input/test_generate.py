import pytest

from skdpp.datasets import make_baskets


def test_the_seed_fixes_the_baskets():
    assert make_baskets(50, random_state=1) == make_baskets(50, random_state=1)
    assert make_baskets(50, random_state=1) != make_baskets(50, random_state=2)


@pytest.mark.parametrize("n_items", [1, 7, 180, 5000])
def test_missions_attract_and_substitutes_repel(n_items):
    baskets, truth = make_baskets(
        2000, n_items=n_items, random_state=0, return_truth=True
    )
    group_of = {item: g for g, group in enumerate(truth.substitutes) for item in group}
    assert len(group_of) == n_items
    assert all(0 < len(basket) == len(set(basket)) for basket in baskets)
    n_mixed = sum(
        len({group_of[i] for i in basket}) < len(basket) for basket in baskets
    )
    assert n_mixed < 0.08 * len(baskets)
    pairs = zip(baskets, truth.basket_missions, strict=True)
    on_mission = [item in truth.missions[m] for basket, m in pairs for item in basket]
    assert sum(on_mission) > 0.75 * len(on_mission)


def test_too_many_missions_are_refused():
    with pytest.raises(ValueError, match="n_missions"):
        make_baskets(n_items=6, n_missions=3)
