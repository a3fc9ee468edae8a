"""A file that holds a model as data only.

It has three lines: the format, the SHA-256 of all but the second line, and the model's
description in JSON. The description's arrays follow, one after another, as ``.npy``.
"""

import hashlib
import itertools
import json
import os
import re
from io import BufferedIOBase
from typing import Any

from numpy.lib.format import read_array, write_array

from skdpp._runtime import storage
from skdpp._runtime.atomic import replacing
from skdpp._runtime.description import Builder, Describer

_TITLE = b"skdpp model, format %d\n"
_ANY_TITLE = re.compile(rb"skdpp model, format (\d+)\n")
_CHECKSUM_BYTES = 65


def write(model: storage.StoredEstimator, path: str | os.PathLike[str]) -> None:
    describer = Describer()
    text = json.dumps(
        describer.describe(model), ensure_ascii=False, separators=(",", ":")
    )
    title = _TITLE % storage.FORMAT_VERSION
    with replacing(path) as file:
        file.write(title + bytes(_CHECKSUM_BYTES))
        file.write(text.encode(errors="surrogatepass") + b"\n")
        for array in describer.arrays:
            write_array(file, array, allow_pickle=False)
        checksum = _checksum(file, title)
        file.seek(len(title))
        file.write(checksum)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that its ``save`` method wrote, in this release or an earlier one.

    The file holds data only, so loading it runs none of its author's code.

    Parameters
    ----------
    path : str or path-like
        The file.

    Returns
    -------
    model : estimator
        The fitted model, of the class that was saved.

    Raises
    ------
    ValueError
        If the file is cut short, altered, from a later release, or not a model.

    Examples
    --------
    >>> import tempfile
    >>> import skdpp
    >>> model = skdpp.BasketRecommender().fit([["tea", "milk"]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/shop.skdpp")
    ...     skdpp.load(f"{folder}/shop.skdpp").predict([["tea"]])
    array(['milk'], dtype=object)
    """
    with open(os.fspath(path), "rb") as file:
        title = file.readline(2 * len(_TITLE))
        if not (match := _ANY_TITLE.fullmatch(title)):
            raise ValueError(
                f"{path} is not a skdpp model file, or its start is damaged. Only the "
                "save method and `skdpp fit` write one; open a pickle with pickle."
            )
        storage.check_format(str(path), int(match[1]))
        if file.read(_CHECKSUM_BYTES) != _checksum(file, title):
            raise ValueError(
                f"{path} is damaged: it was cut short or altered after it was saved. "
                "Copy it again, or save the model again."
            )
        file.seek(len(title) + _CHECKSUM_BYTES)
        arrays = (read_array(file, allow_pickle=False) for _ in itertools.count())
        try:
            model = Builder(arrays).build(json.loads(file.readline()))
        except Exception as error:  # Another program's file may be wrong in any way.
            raise ValueError(f"{path} holds no valid model: {error!r}") from error
    if not isinstance(model, storage.StoredEstimator):
        raise ValueError(f"{path} holds no valid model, but a {type(model).__name__}.")
    return model


load.__module__ = "skdpp"


def _checksum(file: BufferedIOBase, title: bytes) -> bytes:
    file.seek(len(title) + _CHECKSUM_BYTES)
    digest = hashlib.file_digest(file, lambda: hashlib.sha256(title))
    return digest.hexdigest().encode() + b"\n"
