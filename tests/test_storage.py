import json
import pickle
import pickletools
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import skdpp
from skdpp._runtime import storage
from tests.stored import LABELS, MATRIX, answers, fit_models, lists, make_orders

FOLDER = Path(__file__).parent / "stored"
STORED = sorted([*FOLDER.glob("format-*/*.pickle"), *FOLDER.glob("format-*/*.skdpp")])


def through_pickle(model, path):
    return pickle.loads(pickle.dumps(model))


def through_memory_map(model, path):
    joblib.dump(model, path)
    return joblib.load(path, mmap_mode="r")


def through_model_file(model, path):
    model.save(path)
    return skdpp.load(path)


def through_skops(model, path):
    skops.io.dump(model, path)
    untrusted = skops.io.get_untrusted_types(file=path)
    assert not any(name.startswith("skdpp._") for name in untrusted)
    return skops.io.load(path, trusted=untrusted)


def updated(model):
    is_labelled = isinstance(model, skdpp.BasketRecommender)
    return model.partial_fit([["penne", "caviar"], *LABELS] if is_labelled else MATRIX)


def fitted_arrays(model):
    for name, value in vars(model).items():
        if not name.endswith("_"):
            continue
        if isinstance(value, storage.StoredEstimator):
            yield from fitted_arrays(value)
        elif sparse.issparse(value):
            yield from (value.data, value.indices, value.indptr)
        elif isinstance(value, np.ndarray):
            yield value


@pytest.fixture(scope="module")
def models():
    return fit_models()


@pytest.mark.parametrize(
    "store", [through_pickle, through_memory_map, through_model_file, through_skops]
)
def test_round_trips_change_nothing(models, store, tmp_path):
    for name, model in models.items():
        if store in (through_model_file, through_skops) and not hasattr(model, "fit"):
            continue
        before = answers(name, model)
        loaded = store(model, tmp_path / name)
        assert_array_equal(answers(name, loaded), before)
        if hasattr(model, "fit"):
            assert {array.flags.writeable for array in fitted_arrays(loaded)} == {False}
        if hasattr(model, "partial_fit"):
            twin = updated(through_pickle(model, None))
            assert_array_equal(answers(name, updated(loaded)), answers(name, twin))


def test_stored_models_name_no_private_module(models):
    for name, model in models.items():
        answers(name, model)
        words = [word for _, word, _ in pickletools.genops(pickle.dumps(model))]
        assert not [word for word in words if str(word).startswith("skdpp._")]


def test_a_forgotten_customer_is_not_in_the_file(models, tmp_path):
    model, path = through_pickle(models["BasketRecommender-shop"], None), tmp_path / "m"
    orders = make_orders()
    name = "Ann Forgettable"
    model.partial_fit([skdpp.Order(orders[0], customer=name, time=orders[-1].time)])
    model.save(path)
    assert name.encode() in path.read_bytes()
    model.forget([name])
    model.save(path)
    assert name.encode() not in path.read_bytes()


def test_every_public_class_has_a_model_in_the_present_format():
    classes = {
        name for name in skdpp.__all__ + skdpp.baselines.__all__ if name[0].isupper()
    }
    folder = f"format-{storage.FORMAT_VERSION}"
    assert classes <= {path.stem for path in STORED if path.parent.name == folder}


@pytest.mark.parametrize("path", STORED, ids=lambda p: f"{p.parent.name}/{p.name}")
def test_models_of_every_format_open_whole(path, tmp_path):
    name, is_pickle = path.stem, path.suffix == ".pickle"
    model = pickle.loads(path.read_bytes()) if is_pickle else skdpp.load(path)
    if hasattr(model, "fit"):  # Once migrated, it is a model like any other.
        model = through_model_file(model, tmp_path / name)
        assert model.get_params(deep=False).keys() == type(model)().get_params().keys()
    expected = np.load(path.parent / "answers.npz")[name]
    assert_allclose(answers(name, model), expected, rtol=1e-9)
    if hasattr(model, "recommend"):
        expected = json.loads((path.parent / "lists.json").read_text())[name]
        assert lists(name, model) == expected
    if hasattr(model, "sample"):
        assert np.shape(model.sample(1))[0] == 1
    if hasattr(model, "complements") and path.parent.name != "format-1":
        assert any(map(model.complements, model.items_))
    elif hasattr(model, "complements"):
        assert "tomato sauce" in dict(model.complements("spaghetti"))
        assert "spaghetti" not in dict(model.substitutes("spaghetti"))
    elif hasattr(model, "partial_fit"):
        assert np.isfinite(updated(model).score(MATRIX))


def test_a_later_format_is_refused(models, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION + 1)
        stored = pickle.dumps(models["LowRankDPP"])
    with pytest.raises(ValueError, match="Upgrade skdpp"):
        pickle.loads(stored)
