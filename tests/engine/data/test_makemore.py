"""The real download code, against a server on the loopback interface."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from microgpt_tui.engine.data import loading, makemore
from microgpt_tui.engine.data.loading import load_dataset

BODY = b"ash\nelm\nyew"
DOCS = ("ash", "elm", "yew")
REAL_SHA256 = makemore.SHA256


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        server.before_reply()
        if server.status:
            self.send_response(server.status)
            self.send_header("Content-Length", str(len(server.body) + server.missing))
            self.end_headers()
            self.wfile.write(server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache" / "names.txt"


@pytest.fixture(autouse=True)
def server(monkeypatch, cache):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body, server.missing = [], 200, BODY, 0
        server.before_reply = lambda: None
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(makemore, "URL", f"http://127.0.0.1:{server.server_port}/names.txt")
        monkeypatch.setattr(makemore, "SHA256", hashlib.sha256(BODY).hexdigest())
        monkeypatch.setattr(makemore, "cache_file", lambda: cache)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def start_copy(cache):
    """Another process that loads the names, and prints them and whether it imported pooch."""
    code = f"""
import pathlib, sys
from {loading.__package__} import loading, makemore
makemore.URL, makemore.SHA256 = {makemore.URL!r}, {makemore.SHA256!r}
makemore.cache_file = lambda: pathlib.Path({str(cache)!r})
print(*loading.load_dataset("makemore").docs, "pooch" in sys.modules)
"""
    return subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def test_it_downloads_once(server, cache):
    data = load_dataset("makemore")
    assert (data.name, data.source, data.docs) == ("makemore names", "makemore", DOCS)
    assert start_copy(cache).communicate()[0] == "ash elm yew False\n"
    assert server.requests == ["/names.txt"]


def test_the_real_names_pass_the_real_check(server, monkeypatch):
    if "MICROGPT_TUI_NAMES" not in os.environ:
        pytest.skip("MICROGPT_TUI_NAMES does not name the makemore names")
    server.body = Path(os.environ["MICROGPT_TUI_NAMES"]).read_bytes()
    monkeypatch.setattr(makemore, "SHA256", REAL_SHA256)
    assert len(load_dataset("makemore").docs) == 32_033


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"status": None}, "the connection failed"),
        ({"status": 503}, "the server answered 503"),
        ({"missing": 100}, "the connection failed"),
        ({"body": b"<html>Sign in to use this network</html>"}, "SHA-256"),
    ],
)
def test_a_failed_download_leaves_nothing_and_can_be_repeated(
    server, cache, refusal, monkeypatch, fault, reason
):
    with monkeypatch.context() as patch:
        for name, value in fault.items():
            patch.setattr(server, name, value)
        assert reason in refusal("makemore")
    assert not cache.parent.exists()
    assert load_dataset("makemore").docs == DOCS


def test_a_server_that_never_answers(server, refusal, monkeypatch):
    given_up = threading.Event()
    server.before_reply, server.status = lambda: given_up.wait(30), None
    monkeypatch.setattr(makemore, "TIMEOUT_SECONDS", 0.1)
    assert "did not answer in time" in refusal("makemore")
    given_up.set()


def test_a_damaged_copy_is_replaced(cache):
    cache.parent.mkdir()
    cache.write_bytes(BODY[:5])
    assert load_dataset("makemore").docs == DOCS
    assert cache.read_bytes() == BODY


def test_a_damaged_copy_is_not_used_in_an_outage(server, cache, refusal):
    cache.parent.mkdir()
    cache.write_bytes(BODY[:5])
    server.status = 503
    assert "can't download" in refusal("makemore")


def test_a_read_only_cache_folder(cache):
    cache.parent.mkdir(mode=0o555)
    if os.access(cache.parent, os.W_OK):  # Permissions don't stop root, but this does.
        cache.mkdir()
    assert load_dataset("makemore").docs == DOCS
    assert not cache.is_file()


def test_a_cache_folder_that_cannot_be_made(cache):
    cache.parent.write_bytes(b"something else")
    assert load_dataset("makemore").docs == DOCS
    assert cache.parent.read_bytes() == b"something else"


def test_two_copies_starting_at_once(server, cache):
    server.before_reply = threading.Barrier(2, timeout=60).wait
    copies = [start_copy(cache), start_copy(cache)]
    assert [copy.communicate()[0] for copy in copies] == ["ash elm yew True\n"] * 2
    assert [path.read_bytes() for path in cache.parent.iterdir()] == [BODY]
