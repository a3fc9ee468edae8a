"""Spellings of ids are matched, and input that would be misread is refused."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from skdpp import LowRankDPP, MixtureDPP, Order
from skdpp.metrics import evaluate_completion
from tests.recommender.shop import CARTS, TEST, items_of, recommender

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def numbered():
    draws = np.random.default_rng(0).integers([3, 4], size=(600, 2)).tolist()
    orders = [Order([10, 11 + who, 20 + x], customer=float(who)) for who, x in draws]
    return recommender().fit(orders)


@pytest.mark.parametrize("spell", [float, str, "{}.0".format, np.int16])
def test_every_argument_takes_every_spelling(numbered, spell):
    def answers(s):
        carts = [Order([s(10)], customer=s(1))]
        view = numbered.with_rules(
            exclude=[s(20)],
            boost={s(21): 5},
            groups={s(12): s(7), s(21): s(7)},
            max_per_group={7: 1},
        )
        return (
            numbered.recommend(carts, candidates=[s(11), s(12)], exclude=[s(11)]),
            numbered.recommend(carts, exclude_each=[[s(12)]]),
            view.recommend(carts),
            numbered.explain(carts[0], s(12)).customer_factor,
            numbered.substitutes(s(12)),
            deepcopy(numbered).forget([s(1)]).customers_.tolist(),
            deepcopy(numbered).partial_fit(carts).recommend(carts),
        )

    assert answers(spell) == answers(int)
    cart = Order([spell(10)], customer=spell(1))
    assert numbered.explain(cart, 12).customer_factor > 2


def test_a_padded_number_is_another_label(numbered):
    cart = Order(["010"], customer="01")
    assert numbered.recommend([cart]) == numbered.recommend([[]])


def test_padding_is_no_item(numbered):
    padded = numbered.recommend([[10, "", None, np.nan], [10, -1, -1]])
    assert padded == numbered.recommend([[10], [10]])


@pytest.mark.parametrize(
    "labels",
    [{11, 12}, np.array([11, 12]), pd.DataFrame({"id": [11, 12]}), [("11",), ("12",)]],
    ids=["set", "array", "frame", "rows"],
)
def test_forms_of_filters(numbered, labels):
    rest = set(numbered.items_) - {11, 12}
    for name, expected in ("candidates", {11, 12}), ("exclude", rest):
        assert set(items_of(numbered.recommend([[]], **{name: labels})[0])) == expected
        view = numbered.with_rules(**{name: labels})
        assert set(items_of(view.recommend([[]])[0])) == expected


def refit(**parameters):
    return lambda model: clone(model).set_params(**parameters).fit(TEST)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.recommend(["penne", "fusilli"]), "penne"),
        (lambda m: m.recommend([[]], exclude="fusilli"), "exclude"),
        (lambda m: m.recommend([[]], exclude=m.items_ == "penne"), "mask"),
        (lambda m: m.recommend([[]], candidates=[["fusilli"]]), "candidates"),
        (lambda m: m.recommend([[]], exclude_each=["penne"]), "exclude_each"),
        (lambda m: m.recommend([[]], exclude_each=[[], []]), "2 lists, for 1"),
        (lambda m: m.recommend([[]], k=0), "k must"),
        (lambda m: m.recommend([[]], diversity=1.5), "diversity"),
        (lambda m: m.recommend([[]], as_frame="excel"), "as_frame"),
        (lambda m: m.recommend([Order(time="2025-01-01T00:00Z")]), "time zone"),
        (lambda m: m.explain(["penne"], "penne"), "already"),
        (lambda m: m.explain(["penne"], "caviar"), "caviar"),
        (lambda m: m.explain(7, "penne"), "basket must be a list"),
        (lambda m: m.substitutes("caviar"), "caviar"),
        (lambda m: m.complements(["penne"]), "penne"),
        (lambda m: m.forget("customer 3"), "customers"),
        (lambda m: m.score([["blini", "caviar"]]), "knows none"),
        (lambda m: evaluate_completion(m.with_rules(), TEST), "no rules"),
        (lambda m: m.fit([[], []]), "empty"),
        (lambda m: m.fit(TEST, sample_weight=[1]), "sample_weight"),
        (refit(estimator="mixture"), "estimator"),
        (refit(estimator=LowRankDPP(-1)), "n_components"),
        (refit(estimator=MixtureDPP(warm_start=True)), "warm_start"),
        (refit(missing="some"), "missing"),
        (refit(pair_lift="no"), "pair_lift"),
    ],
)
def test_bad_input_is_named_and_the_model_survives(model, own_model, call, message):
    with pytest.raises(ValueError, match=message):
        call(own_model)
    assert own_model.recommend(CARTS) == model.recommend(CARTS)
