"""The kernel cache survives any damage, and several processes filling it."""

import os
import subprocess
import sys

import numpy as np
import pytest

from microgpt_tui.engine import compiler


def total(numbers):
    result = 0.0
    for number in numbers:
        result += number
    return result


def compiles():
    """Whether a newly declared kernel has to be compiled. Either way it must be right."""
    kernel = compiler.kernel(total)
    assert kernel(np.arange(5.0)) == 10
    return bool(kernel.stats.cache_misses)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "CACHE_FOLDER", tmp_path / "kernels")
    return tmp_path / "kernels"


@pytest.mark.parametrize(
    "damage",
    [
        lambda old: b"",
        lambda old: bytes(len(old)),
        lambda old: old[:1024] + bytes(1024) + old[2048:],
        lambda old: old[::-1],
        lambda old: old[:-1],
    ],
    ids=["empty", "zeroed", "zeroed block", "garbled", "cut short"],
)
def test_a_damaged_file_is_compiled_again_and_healed(cache, damage):
    assert compiles()
    (file,) = cache.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_a_cache_that_cannot_be_written_only_costs_time(cache):
    cache.write_text("a file, where the folder should be")
    assert compiles() and compiles()


def test_processes_fill_one_cache_at_once(tmp_path):
    program = (
        "import sys, pathlib, numpy\n"
        "from microgpt_tui.engine import compiler\n"
        "compiler.CACHE_FOLDER = pathlib.Path(sys.argv[1])\n"
        "double = compiler.kernel(lambda x: x + x)\n"
        "print([double(numpy.dtype(kind).type(2)) == 4 for kind in sys.argv[2]].count(True),"
        " len(double.stats.cache_misses))"
    )

    def start(kinds):
        command = [sys.executable, "-c", program, tmp_path, kinds]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    for process in [start("qd"), start("dq")]:
        assert process.communicate()[0].startswith("2 ")
    assert start("qd").communicate()[0].split() == ["2", "0"]
    assert len(os.listdir(tmp_path)) == 2
