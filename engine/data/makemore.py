"""The names that microgpt.py trains on: downloaded once, and checked every time."""

import hashlib
import logging
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

from ..errors import InputError

URL = "https://raw.githubusercontent.com/karpathy/makemore/988aa59/names.txt"
SHA256 = "0a30b5557f192f32ab962680889aac5f6fda0f4cecf40a6d0b5694f58ea8cc4d"
TIMEOUT_SECONDS = 15


def cache_file() -> Path:
    return platformdirs.user_cache_path("microgpt-tui", appauthor=False) / "makemore-names.txt"


def fetch() -> bytes:
    """The file's bytes, from the cache if it holds them intact.

    The cache is never trusted, so it needs no lock, and failing to write it loses nothing.
    """
    cached = cache_file()
    with suppress(OSError):
        raw = cached.read_bytes()
        if hashlib.sha256(raw).hexdigest() == SHA256:
            return raw
    raw = _download()
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        cached.write_bytes(raw)
    return raw


def _download() -> bytes:
    import pooch
    import requests

    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = pooch.retrieve(URL, f"sha256:{SHA256}", path=folder, downloader=downloader)
            return Path(path).read_bytes()
    except requests.Timeout:
        reason = "the server did not answer in time"
    except requests.RequestException as error:
        reply = error.response
        reason = (
            "the connection failed" if reply is None else f"the server answered {reply.status_code}"
        )
    except OSError as error:
        reason = f"the file could not be stored: {error.strerror}"
    except ValueError:
        reason = "the reply failed its SHA-256 check"
    raise InputError(
        f"can't download the makemore names ({reason}): try again, "
        f"use --data builtin, or save {URL} and give it to --data"
    )
