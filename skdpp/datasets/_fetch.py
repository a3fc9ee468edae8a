"""Download the public data sets, once."""

import hashlib
from collections import Counter
from http.client import HTTPException
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from sklearn.datasets import get_data_home
from sklearn.utils import Bunch

from skdpp.datasets import _sources
from skdpp.datasets._read import read_baskets

Folder = str | PathLike[str] | None

TIMEOUT_SECONDS = 30.0  # Of silence from the server.
MAX_BYTES = 2**24  # Four times the largest file.


def fetch_baby_registry(
    category: str, *, data_home: Folder = None, download_if_missing: bool = True
) -> Bunch:
    """Load one category of the Amazon baby registries, with the products' names.

    The data are those of Gillenwater, Kulesza, Fox and Taskar (2014), as published
    with LowRankDPP.jl.

    Parameters
    ----------
    category : {"apparel", "bath", "bedding", "diaper", "feeding", "gear", "health"}
        The category of products.
    data_home : str or path-like, default=None
        Files are kept in its subfolder ``skdpp``. By default, scikit-learn's data home.
    download_if_missing : bool, default=True
        If False, raise an OSError instead of downloading.

    Returns
    -------
    data : Bunch
        ``baskets`` is a list of lists of product names, and ``DESCR`` gives the credit.
        Products that share a name have their number added to it.

    Examples
    --------
    >>> from skdpp.datasets import fetch_baby_registry
    >>> baskets = fetch_baby_registry("feeding").baskets  # doctest: +SKIP
    """
    if category not in _sources.REGISTRY_CATEGORIES:
        raise ValueError(
            f"category must be one of {_sources.REGISTRY_CATEGORIES}; got {category!r}."
        )
    stem = f"1_100_100_100_{category}"
    names_path, baskets_path = (
        _fetch(_sources.REGISTRY_URL + name, name, data_home, download_if_missing)
        for name in (f"{stem}_item_names.txt", f"{stem}_regs.csv")
    )
    names = _read_product_names(names_path, category)
    numbers = read_baskets(baskets_path, sep=",", layout="lines")
    return Bunch(
        baskets=[[names[number] for number in basket] for basket in numbers],
        DESCR=_sources.REGISTRY_DESCR.format(category=category),
    )


def fetch_belgian_retail(
    *, data_home: Folder = None, download_if_missing: bool = True
) -> Bunch:
    """Load the Belgian retail data: 88,162 baskets over 16,470 anonymous items.

    The data are from Tom Brijs. Cite Brijs, Swinnen, Vanhoof and Wets (1999).

    Parameters
    ----------
    data_home : str or path-like, default=None
        Files are kept in its subfolder ``skdpp``. By default, scikit-learn's data home.
    download_if_missing : bool, default=True
        If False, raise an OSError instead of downloading.

    Returns
    -------
    data : Bunch
        ``baskets`` is a list of lists of ids as text, and ``DESCR`` gives the credit.

    Examples
    --------
    >>> from skdpp.datasets import fetch_belgian_retail
    >>> len(fetch_belgian_retail().baskets)  # doctest: +SKIP
    88162
    """
    path = _fetch(_sources.RETAIL_URL, "retail.dat", data_home, download_if_missing)
    baskets = read_baskets(path, sep=" ", layout="lines")
    return Bunch(baskets=baskets, DESCR=_sources.RETAIL_DESCR)


def fetch_groceries(
    *, data_home: Folder = None, download_if_missing: bool = True
) -> Bunch:
    """Load the Groceries data: 9,835 baskets over 169 named kinds of product.

    The data are from Hahsler, Hornik and Reutterer (2006), in the R package arules.

    Parameters
    ----------
    data_home : str or path-like, default=None
        Files are kept in its subfolder ``skdpp``. By default, scikit-learn's data home.
    download_if_missing : bool, default=True
        If False, raise an OSError instead of downloading.

    Returns
    -------
    data : Bunch
        ``baskets`` is a list of lists of names, and ``DESCR`` gives the credit.

    Examples
    --------
    >>> from skdpp.datasets import fetch_groceries
    >>> len(fetch_groceries().baskets)  # doctest: +SKIP
    9835
    """
    path = _fetch(
        _sources.GROCERIES_URL, "groceries.csv", data_home, download_if_missing
    )
    baskets = read_baskets(path, sep=",", layout="lines")
    return Bunch(baskets=baskets, DESCR=_sources.GROCERIES_DESCR)


def _fetch(url: str, name: str, data_home: Folder, download_if_missing: bool) -> Path:
    """Give the path of a local copy that has the right checksum."""
    path = Path(get_data_home(data_home), "skdpp", name)
    sha256 = _sources.SHA256[name]
    if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == sha256:
        return path
    remedy = f"save a copy of {url} as {path}"
    if not download_if_missing:
        raise OSError(
            f"{name} is missing or damaged. Pass download_if_missing=True, or {remedy}."
        )
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            content = response.read(MAX_BYTES)
        if hashlib.sha256(content).hexdigest() != sha256:
            raise OSError("it was cut short or changed: its checksum is wrong")
    except (OSError, HTTPException) as error:
        raise OSError(
            f"Could not download {name} ({error}). Try again later, or {remedy}."
        ) from error
    path.parent.mkdir(exist_ok=True)
    # Other processes never see half a file, and the file gets the user's usual mode.
    with TemporaryDirectory(dir=path.parent) as folder:
        Path(folder, name).write_bytes(content)
        return Path(folder, name).replace(path)


def _read_product_names(path: Path, category: str) -> dict[str, str]:
    """Give a distinct name to each number, from lines like "7 bath: Hooded Towel"."""
    lines = path.read_text(encoding="cp1252").splitlines()
    names = {
        number: name.removeprefix(f"{category}:").strip()
        for number, name in (line.split(" ", 1) for line in lines)
    }
    n_uses = Counter(names.values())
    return {
        number: name if n_uses[name] == 1 else f"{name} (no. {number})"
        for number, name in names.items()
    }
