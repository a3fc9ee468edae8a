import collections
import datetime as dt
import enum
import hashlib
import io
import json
import os
import pickle
import stat
import sys
import uuid
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

import skdpp
from skdpp._runtime import model_file, storage

posix = pytest.mark.skipif(sys.platform == "win32", reason="POSIX files")
SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.complex_numbers(allow_nan=False),
    st.text(st.characters()),
    st.binary(),
    st.dates(),
    st.datetimes(),
    st.times(),
    st.timedeltas(),
    st.uuids(),
    st.decimals(allow_nan=False),
    st.fractions(),
)
LABELS = st.recursive(
    SCALARS, lambda part: st.tuples(part, part) | st.frozensets(part), max_leaves=8
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.skdpp"


def encoder(**extra):
    model = skdpp.BasketEncoder().fit([["tea", "milk"]])
    vars(model).update(extra)
    return model


def reloaded(value, path):
    encoder(value=value).save(path)
    return skdpp.load(path).value


def forge(path, description, *arrays):
    """Write a file with a true checksum, as the manual describes it."""
    body = io.BytesIO()
    body.write(json.dumps(description).encode() + b"\n")
    for array in arrays:
        np.save(body, array)
    title = b"skdpp model, format 2\n"
    checksum = hashlib.sha256(title + body.getvalue()).hexdigest().encode()
    path.write_bytes(title + checksum + b"\n" + body.getvalue())


@given(st.lists(LABELS, max_size=8))
def test_labels_keep_their_values_and_types(tmp_path_factory, labels):
    path = tmp_path_factory.getbasetemp() / "labels.skdpp"
    loaded = reloaded(np.fromiter(labels, object, len(labels)), path).tolist()
    assert [(x, type(x)) for x in loaded] == [(x, type(x)) for x in labels]


def test_unusual_labels_come_back_equal(path):
    labels = [
        *(7**9000, -(2**64), "\ud83d\ude00", "a\n\0", Decimal("1.10"), Fraction(1, 3)),
        *(np.int8(3), np.float32(0.1), np.str_(""), np.datetime64("2024-05-06")),
        *(uuid.UUID(int=5), dt.datetime(2024, 5, 6, tzinfo=dt.UTC)),
        pd.Timestamp("2024-05-06 07:08", tz="Europe/Paris"),
        collections.namedtuple("Product", "name size")("tea", 2),
        enum.StrEnum("Kind", "TEA").TEA,
        enum.IntEnum("Size", "SMALL").SMALL,
    ]
    positions = {label: i for i, label in enumerate(reloaded(labels, path))}
    assert [positions[label] for label in labels] == list(range(len(labels)))


@pytest.mark.parametrize("bits", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
@pytest.mark.parametrize("kind", [np.random.Generator, np.random.RandomState])
def test_random_generators_carry_on(path, kind, bits):
    generator = kind(getattr(np.random, bits)(0))
    generator.normal(size=3)
    assert_array_equal(
        reloaded(generator, path).normal(size=3), generator.normal(size=3)
    )


def test_an_array_that_is_held_twice_is_stored_once(path):
    array = np.asfortranarray(np.arange(6.0).reshape(2, 3))
    first, second = reloaded([array, array], path)
    assert first is second
    assert first.flags.f_contiguous
    assert_array_equal(first, array)


class OwnEncoder(skdpp.BasketEncoder):
    pass


@pytest.mark.parametrize(
    "value", [print, object(), OwnEncoder(), enum.Enum("E", "A").A, pd.Timestamp(1)]
)
def test_what_is_not_data_is_refused_at_the_save(path, value):
    with pytest.raises(TypeError, match="data only"):
        encoder(value=value).save(path)
    assert not list(path.parent.iterdir())


def test_an_unfitted_model_is_not_saved(path):
    with pytest.raises(NotFittedError):
        skdpp.BasketRecommender().save(path)


def test_every_cut_and_every_altered_byte_is_noticed(path):
    encoder(value=np.arange(3)).save(path)
    whole = path.read_bytes()
    cuts = [whole[:end] for end in range(len(whole))]
    flips = [cut + bytes([whole[len(cut)] ^ 2]) + whole[len(cut) + 1 :] for cut in cuts]
    for content in *cuts, *flips, whole + b"\n", pickle.dumps(encoder()):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            skdpp.load(path)


def test_a_newer_file_is_refused(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION + 1)
        encoder().save(path)
    with pytest.raises(ValueError, match="Upgrade skdpp"):
        skdpp.load(path)


@pytest.mark.parametrize(
    "description",
    [
        ["estimator", ["collections", "Counter", ["dict", []]]],
        ["estimator", ["skdpp", "load", ["dict", []]]],
        ["estimator", ["skdpp", "LowRankDPP", ["dict", []]]],
        ["function", ["import_module"]],
        ["number", ["O", "00" * 8]],
        ["array", None],
        ["same", 3],
        ["list", []],
        [],
    ],
)
def test_a_file_can_name_only_listed_types(path, description):
    forge(path, description, np.array([{}]))
    with pytest.raises(ValueError, match="no valid model"):
        skdpp.load(path)


def test_a_random_state_that_points_out_of_bounds_is_refused(path):
    encoder(value=np.random.RandomState(0)).save(path)
    description = path.read_bytes().split(b"\n")[2]
    forge(path, json.loads(description), np.ones(624, np.uint32))
    assert isinstance(skdpp.load(path).value, np.random.RandomState)
    forge(
        path, json.loads(description.replace(b"624", b"9999")), np.ones(624, np.uint32)
    )
    with pytest.raises(ValueError, match="random state"):
        skdpp.load(path)


def test_an_interrupted_save_leaves_the_old_file(path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    encoder().save(path)
    before = path.read_bytes()
    monkeypatch.setattr(model_file, "write_array", interrupt)
    with pytest.raises(KeyboardInterrupt):
        encoder(value=np.arange(3)).save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


@posix
def test_permissions_and_links_are_those_of_a_plain_write(path):
    plain, link = path.with_name("plain"), path.with_name("link")
    plain.touch()
    encoder().save(path)
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path)
    encoder(value=1).save(link)
    assert (stat.S_IMODE(path.stat().st_mode), skdpp.load(path).value) == (0o640, 1)


@posix
def test_errors_name_the_path_that_was_given(path):
    with pytest.raises(FileNotFoundError, match=r"absent/model'"):
        encoder().save(path.parent / "absent" / "model")
    os.mkfifo(path)
    for other in path, path.parent:
        with pytest.raises(ValueError, match="not a file"):
            encoder().save(other)
