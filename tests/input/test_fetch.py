import hashlib
import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from skdpp.datasets import (
    _fetch,
    _sources,
    fetch_baby_registry,
    fetch_belgian_retail,
    fetch_groceries,
)

FILES = {
    "retail.dat": b"0 1 \n2 \n",
    "groceries.csv": b"green tea,milk\n",
    "1_100_100_100_bath_regs.csv": b"1,2\r\n3\r\n",
    "1_100_100_100_bath_item_names.txt": b"1 bath: Tub\n2 bath: Tub\n3 bath: \xe9",
}


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """A folder that a server on loopback offers in place of every public address."""
    folder = tmp_path / "served"
    folder.mkdir()
    for name, content in FILES.items():
        (folder / name).write_bytes(content)
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(_sources, "REGISTRY_URL", url)
        monkeypatch.setattr(_sources, "RETAIL_URL", url + "retail.dat")
        monkeypatch.setattr(_sources, "GROCERIES_URL", url + "groceries.csv")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield folder
        server.shutdown()


@pytest.mark.parametrize(
    ("fetch", "baskets"),
    [
        (fetch_belgian_retail, [["0", "1"], ["2"]]),
        (fetch_groceries, [["green tea", "milk"]]),
        (
            partial(fetch_baby_registry, "bath"),
            [["Tub (no. 1)", "Tub (no. 2)"], ["é"]],
        ),
    ],
)
def test_a_download_is_kept(fetch, baskets, tmp_path, monkeypatch):
    for name, content in FILES.items():
        monkeypatch.setitem(_sources.SHA256, name, hashlib.sha256(content).hexdigest())
    with pytest.raises(OSError, match="download_if_missing"):
        fetch(data_home=tmp_path, download_if_missing=False)
    assert fetch(data_home=tmp_path).baskets == baskets
    kept = fetch(data_home=tmp_path, download_if_missing=False)
    assert kept.baskets == baskets
    assert "Credit" in kept.DESCR
    usual_mode = (tmp_path / "served" / "retail.dat").stat().st_mode
    assert {path.stat().st_mode for path in tmp_path.glob("skdpp/*")} == {usual_mode}


def test_a_wrong_checksum_keeps_nothing(tmp_path):
    with pytest.raises(OSError, match="checksum"):
        fetch_groceries(data_home=tmp_path)
    assert not list(tmp_path.glob("skdpp/*"))


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (None, "timed out"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\ntea", "cut short"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n9\r\nt", "Incomplete"),
    ],
)
def test_a_silent_or_cut_connection_is_an_oserror(
    reply, message, tmp_path, monkeypatch
):
    def answer():
        with server.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/"
        monkeypatch.setattr(_sources, "GROCERIES_URL", url)
        if reply:
            threading.Thread(target=answer).start()
        else:
            monkeypatch.setattr(_fetch, "TIMEOUT_SECONDS", 0.05)
        with pytest.raises(OSError, match=f"{message}.*save a copy"):
            fetch_groceries(data_home=tmp_path)
    assert not list(tmp_path.glob("skdpp/*"))


def test_the_public_files_match_their_checksums(served, data_dir, tmp_path):
    for name in _sources.SHA256:
        (served / name).write_bytes((data_dir / name).read_bytes())
    assert len(fetch_groceries(data_home=tmp_path).baskets) == 9_835
    assert len(fetch_belgian_retail(data_home=tmp_path).baskets) == 88_162
    for category in _sources.REGISTRY_CATEGORIES:
        baskets = fetch_baby_registry(category, data_home=tmp_path).baskets
        assert len(set().union(*baskets)) == (62 if category == "health" else 100)
