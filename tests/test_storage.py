import pickle
import pickletools
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal

import skdpp
from skdpp._runtime import storage
from tests.stored import MATRIX, answers, fit_models

STORED = sorted(Path(__file__).parent.glob("stored/format-*/*.pickle"))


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


@pytest.fixture(scope="module")
def models():
    return fit_models()


@pytest.mark.parametrize(
    "store", [through_pickle, through_memory_map, through_model_file, through_skops]
)
def test_round_trips_change_nothing(models, store, tmp_path):
    for name, model in models.items():
        before = answers(model)
        loaded = store(model, tmp_path / name)
        assert_array_equal(answers(loaded), before)
        if hasattr(model, "partial_fit"):
            twin = through_pickle(model, None).partial_fit(MATRIX)
            assert_array_equal(answers(loaded.partial_fit(MATRIX)), answers(twin))


def test_stored_models_name_no_private_module(models):
    for model in models.values():
        answers(model)
        words = [word for _, word, _ in pickletools.genops(pickle.dumps(model))]
        assert not [word for word in words if str(word).startswith("skdpp._")]


def test_every_public_class_has_a_model_in_the_present_format():
    classes = {
        name for name in skdpp.__all__ + skdpp.baselines.__all__ if name[0].isupper()
    }
    folder = f"format-{storage.FORMAT_VERSION}"
    assert classes <= {path.stem for path in STORED if path.parent.name == folder}


@pytest.mark.parametrize(
    "path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_models_of_every_format_open_whole(path):
    model = pickle.loads(path.read_bytes())
    assert_allclose(
        answers(model), np.load(path.parent / "answers.npz")[path.stem], rtol=1e-9
    )
    assert model.get_params(deep=False).keys() == type(model)().get_params().keys()
    if hasattr(model, "sample"):
        assert model.sample(2).shape[0] == 2
    if hasattr(model, "partial_fit"):
        assert np.isfinite(model.partial_fit(MATRIX).score(MATRIX))


def test_a_later_format_is_refused(models, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION + 1)
        stored = pickle.dumps(models["LowRankDPP"])
    with pytest.raises(ValueError, match="Upgrade skdpp"):
        pickle.loads(stored)
