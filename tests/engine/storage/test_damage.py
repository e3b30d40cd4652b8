"""No damage to a saved file gives anything but a clean error."""

import json
import os
import shutil
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from microgpt_tui.engine.errors import CommandError, InputError
from microgpt_tui.engine.start import new_run
from microgpt_tui.engine.storage.migration import from_version_1

from .support import VERSION_1, everything, reopened

MOMENT, WEIGHTS = VERSION_1 / "moment.json", VERSION_1 / "weights.safetensors"
WORDS = VERSION_1 / "words.txt"
MORE = settings(max_examples=5 * settings().max_examples)
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.integers(-2, 9) | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=2,
) | st.sampled_from([10**400, 2**31, "\ud800", "~/\0", "./", "x" * 5000, "break if 1 +"])


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("damage")
    shutil.copy(WORDS, folder)
    return folder / "copy"


def without_checksum():
    """The moment as someone who edits it by hand has it: with no checksum."""
    content = json.loads(MOMENT.read_text())
    del content["checksum"]
    return content


@st.composite
def damaged(draw, content, within):
    start = draw(st.sampled_from(range(within)))
    end = draw(st.sampled_from([start, start + 1, start + 1, start + 20, len(content)]))
    return content[:start] + draw(st.binary(max_size=2) | st.just(b"7")) + content[end:]


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@MORE
@given(content=damaged(MOMENT.read_bytes(), MOMENT.stat().st_size))
def test_damaged_bytes_are_refused_or_change_nothing(copy, content):
    copy.write_bytes(content)
    with suppress(InputError):
        assert everything(reopened(copy)) == everything(reopened(MOMENT))


@MORE
@given(data=st.data())
def test_any_value_anywhere_is_refused_or_runs(copy, data):
    content = without_checksum()
    if data.draw(st.booleans()):
        content = from_version_1(content) | {"version": 2}
    holder, key = data.draw(st.sampled_from(list(places(content))))
    holder[key] = data.draw(ANYTHING)
    copy.write_text(json.dumps(content))
    try:
        debugger = reopened(copy)
    except InputError as error:
        assert str(copy) in str(error)
        return
    assert debugger.execute("edits").text
    with suppress(CommandError):
        debugger.execute("goto 8")


@MORE
@given(content=damaged(WEIGHTS.read_bytes(), 1100))
def test_damaged_weights_are_refused_or_run(copy, content):
    copy.write_bytes(content)
    with suppress(InputError):
        assert new_run(WORDS, weights=copy).episode(0)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"version": 3, "novelty": 1}, "newer microgpt-tui"),
        ({"format": "other"}, "isn't a moment"),
        ({"checksum": "0"}, "damaged.*checksum"),
        ({"cursor": {"episode": 0, "phase": "adam", "event": 10**6}}, "damaged.*cursor"),
        ({"edits": [{"kind": "ablate", "episode": 0, "layer": 1, "head": 0}]}, r"edits\[0\]"),
        ({"weights": "AAAAAAAAAAA="}, "weights don't fit"),
    ],
)
def test_the_message_says_what_is_wrong(copy, change, complaint):
    copy.write_text(json.dumps(without_checksum() | change))
    with pytest.raises(InputError, match=complaint):
        reopened(copy)


@pytest.mark.parametrize("prefix", ["", "break forward\n", "break if 1; "])
def test_no_command_but_a_breakpoint_is_run(copy, prefix):
    content, written = without_checksum(), copy.with_name("written.json")
    content["breakpoints"][0]["command"] = f"{prefix}save {written}"
    copy.write_text(json.dumps(content))
    with pytest.raises(InputError, match="damaged"):
        reopened(copy)
    assert not written.exists()


def test_a_pipe_is_never_waited_for(tmp_path):
    os.mkfifo(tmp_path / "words.txt")
    with pytest.raises(InputError, match="ordinary file"):
        reopened(tmp_path / "words.txt")
    with pytest.raises(InputError, match="can't find"):
        reopened(shutil.copy(MOMENT, tmp_path))
