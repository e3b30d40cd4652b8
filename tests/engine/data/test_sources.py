"""Which data set is meant, and paths of every kind."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from microgpt_tui.engine.data import loading
from microgpt_tui.engine.data.loading import MAX_FILE_BYTES, load_dataset

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX paths and devices")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_built_in_names_are_distinct_and_fit_the_default_block():
    data = load_dataset()
    assert (data.name, data.source) == ("built-in names", "builtin")
    assert len(set(data.docs)) == len(data.docs) >= 1000
    assert all(re.fullmatch("[a-z]{2,15}", name) for name in data.docs)
    assert len(data.vocabulary) == 27


def test_input_txt_is_the_default_where_it_exists(saved):
    saved(b"ash\n", "input.txt")
    assert (load_dataset().name, load_dataset().docs) == ("input.txt", ("ash",))
    assert load_dataset("builtin").name == "built-in names"


def test_an_unusable_input_txt_is_not_passed_over(saved, refusal):
    saved(b"", "input.txt")
    assert refusal(None).startswith("input.txt is empty")


def test_a_file_can_share_a_name_with_a_list(saved):
    saved(b"ash\n", "builtin")
    assert load_dataset("./builtin").docs == load_dataset(Path("builtin")).docs == ("ash",)
    assert load_dataset("builtin").name == "built-in names"


def test_the_source_loads_it_again_from_another_folder(saved, monkeypatch, tmp_path):
    saved("zoë\n".encode("cp1252"))
    data = load_dataset("names.txt", "cp1252")
    monkeypatch.chdir(tmp_path.parent)
    assert load_dataset(data.source, data.encoding) == data


@posix
@pytest.mark.parametrize("name", ["my names.txt", "이름.txt", "[bold].txt", "-x", "~", "a%s{0}"])
def test_any_file_name(saved, name):
    saved(b"ash\n", name)
    assert (load_dataset(name).name, load_dataset(name).docs) == (name, ("ash",))


@posix
def test_a_tilde_that_the_shell_left(saved, monkeypatch, tmp_path):
    saved(b"ash\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert load_dataset("~/names.txt").docs == ("ash",)


@posix
def test_file_names_carry_no_escape_codes(saved, refusal):
    assert load_dataset(saved(b"ash", "a\x1b[2J\nb")).name == "a␛[2J␊b"
    assert refusal("gone\x1b[2J\udcff") == "gone␛[2J�: no such file"


@posix
def test_a_pipe():
    reader, writer = os.pipe()
    os.write(writer, b"ash\nelm\n")
    os.close(writer)
    data = load_dataset(f"/dev/fd/{reader}")
    os.close(reader)
    assert (data.name, data.docs) == ("piped data", ("ash", "elm"))


@posix
def test_an_endless_file_stops_at_the_limit(refusal):
    assert "over the limit of 64 MB" in refusal("/dev/zero")


def test_the_size_limit_is_exact(saved, refusal):
    path = saved(b"a".ljust(MAX_FILE_BYTES))
    assert load_dataset(path).docs == ("a",)
    os.truncate(path, MAX_FILE_BYTES + 1)
    assert "over the limit" in refusal(path)
    path.unlink()


def test_paths_that_hold_no_file(refusal):
    os.mkdir("folder")
    assert refusal("gone.txt") == "gone.txt: no such file"
    assert refusal("folder").startswith("folder is a folder")
    assert refusal("").startswith("--data needs")
    assert "not a possible file name" in refusal("a\0b")
    assert "not a possible file name" in refusal("a\ud800")


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (PermissionError(13, "Permission denied"), "can't read names.txt: permission denied"),
        (MemoryError(), "names.txt does not fit in memory"),
    ],
)
def test_a_file_that_the_system_will_not_give(refusal, monkeypatch, error, message):
    def fail(*_):
        raise error

    monkeypatch.setattr(loading, "open", fail, raising=False)
    assert refusal("names.txt").startswith(message)


@posix
def test_an_ascii_locale_and_light_imports(saved):
    code = f"""
import sys
from {loading.__name__} import load_dataset
data = load_dataset(sys.argv[1])
print(ascii((data.name, data.docs)), {{"numpy", "pooch"}} & set(sys.modules))
"""
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-c", code, saved("민준\nzoë\n".encode(), "이름.txt")]
    output = subprocess.check_output(command, env=os.environ | locale, text=True)
    assert output == f"{('이름.txt', ('민준', 'zoë'))!a} set()\n"
