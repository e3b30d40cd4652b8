"""From a file's bytes to its documents. `name` is what the messages call the file."""

import codecs
import unicodedata
from contextlib import suppress

import webencodings

from ..errors import InputError
from ..text import visible

MAX_VOCABULARY = 20_000
"""Distinct characters, not counting white space."""
# Python's codecs also include escapes and compressors, which are no way to save a text file.
FILE_CODECS = ("cp", "euc_", "gb", "iso", "mac-", "shift_jis", "utf-8", "utf-16")
# Entries in the web's table of encodings that decode nothing real.
PLACEHOLDERS = ("replacement", "x-user-defined")
SWAPPED_NEWLINE = "\u0a00"
"""What a UTF-16 newline becomes in the wrong byte order. Unicode leaves it unassigned."""


def decode(raw: bytes, name: str, encoding: str | None = None) -> str:
    """The same text however the file was saved, with \\n alone ending a line."""
    # Files joined with `cat` keep their byte-order marks in the middle.
    text = _decode(raw, name, encoding).replace("\ufeff", "")
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")


def documents(text: str, name: str) -> tuple[str, ...]:
    """The stripped lines that aren't empty. As for `open`, a form feed doesn't end a line."""
    _check_vocabulary(text, name)
    docs = tuple(filter(None, map(str.strip, text.split("\n"))))
    if not docs:
        raise InputError(f"{name} is empty: it needs at least one line of text")
    return docs


def parse(raw: bytes, name: str, encoding: str | None = None) -> tuple[str, ...]:
    return documents(decode(raw, name, encoding), name)


def _decode(raw: bytes, name: str, label: str | None) -> str:
    encoding = webencodings.UTF8 if label is None else _encoding_called(label)
    try:
        text: str = webencodings.decode(raw, encoding, errors="strict")[0]
    except UnicodeDecodeError as error:
        raise _undecodable(error, name) from None
    if "\0" in text:
        raise _binary(name)
    if SWAPPED_NEWLINE in text and "\n" not in text and encoding.name.startswith("utf-16"):
        other = "utf-16le" if encoding.name.endswith("be") else "utf-16be"
        raise InputError(f"{name} has its bytes in the other order: use --encoding {other}")
    return text


def _encoding_called(label: str) -> webencodings.Encoding:
    """An encoding by its name on the web (shift_jis, latin1) or in Python (cp949, latin-1)."""
    with suppress(LookupError, ValueError):
        encoding = webencodings.lookup(label)
        if encoding and encoding.name not in PLACEHOLDERS:
            return encoding
        codec = codecs.lookup(label)
        if codec.name == "iso8859-1":  # Files said to be Latin-1 use Windows' additions to it.
            return webencodings.lookup("windows-1252")
        if codec.name.startswith(FILE_CODECS):
            return webencodings.Encoding(codec.name, codec)
    raise InputError(
        f"unknown --encoding '{visible(label)}': try utf-8, utf-16, cp1252, shift_jis, gbk or cp949"
    )


def _undecodable(error: UnicodeDecodeError, name: str) -> InputError:
    wide = error.encoding.startswith("utf-16")
    if not wide and b"\0" in error.object:
        return _binary(name)
    before = error.object[: error.start].decode(error.encoding if wide else "latin-1")
    line = before.count("\n") + before.count("\r") - before.count("\r\n") + 1
    tried = error.encoding.upper() if error.encoding.startswith("utf") else "in the encoding given"
    return InputError(
        f"{name}, line {line}: byte 0x{error.object[error.start]:02X} is not {tried}, and older "
        "encodings are ambiguous: name the file's with --encoding (such as cp1252, shift_jis, "
        "gbk or cp949), or save it as UTF-8"
    )


def _binary(name: str) -> InputError:
    return InputError(
        f"{name} is a binary file, not text: save it as plain UTF-8, one document a line "
        "(for UTF-16 without a byte-order mark, use --encoding utf-16le or utf-16be)"
    )


def _check_vocabulary(text: str, name: str) -> None:
    if text.isascii() or len(text) <= MAX_VOCABULARY:
        return
    import numpy as np  # A `set` takes seconds over the largest files.

    seen = np.zeros(0x110000, dtype=bool)
    piece = 2**18
    for start in range(0, len(text), piece):
        seen[np.frombuffer(text[start : start + piece].encode("utf-32-le"), dtype="<u4")] = True
    count = sum(not chr(code).isspace() for code in np.flatnonzero(seen).tolist())
    if count > MAX_VOCABULARY:
        raise InputError(
            f"{name} has {count:,} distinct characters, and the limit is {MAX_VOCABULARY:,}: "
            "give --data a file with fewer"
        )
