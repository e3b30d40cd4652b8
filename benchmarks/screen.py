"""The app, through a real pseudo-terminal, beside pudb."""

import re
import sys
import time
from pathlib import Path

import psutil

from tests.terminal import KEYS, Terminal

from .measure import PROGRAM, against, median, row, shown, slow

READY = "made from"


def app(bench, *arguments, env=None):
    command = [PROGRAM, "--data", bench.data, *arguments]
    return Terminal(command, cwd=bench.folder, env=bench.env | (env or {}))


def pudb(bench):
    (bench.folder / "pudb").mkdir(exist_ok=True)
    (bench.folder / "pudb" / "pudb.cfg").write_text("[pudb]\nseen_welcome = e999\n")
    (bench.folder / "loop.py").write_text(
        "x = 0\nfor i in range(9999):\n    x += i\n    y = 2 * x\n"
    )
    env = bench.env | {"XDG_CONFIG_HOME": str(bench.folder)}
    return Terminal([sys.executable, "-m", "pudb", "loop.py"], cwd=bench.folder, env=env)


def press(terminal, key, quiet=0.06):
    """Seconds from the key to the last byte of what it paints."""
    began = time.perf_counter()
    terminal.child.send(KEYS.get(key, key))
    last = terminal.settle(quiet, limit=20)
    return last and last - began


def times_of(terminal, keys):
    return [took for key in keys if (took := press(terminal, key))]


def keys(bench):
    with pudb(bench) as terminal:
        terminal.wait_for("Variables").settle(0.5)
        peer = median(times_of(terminal, "n" * 100))
    with app(bench) as terminal:
        terminal.wait_for(READY).settle(1.5, limit=30)
        times = times_of(terminal, "s" * 40 + "n" * 30 + "]" + "s" * 30 + "n" * 20 + "]" + "s" * 20)
        against("Key to paint, median", median(times), peer, "pudb", 1)
        row("Key to paint, 95%", shown(slow(times)), "", "≤ 16 ms", slow(times) <= 0.016)
        for _ in range(300):
            terminal.child.send("s")
            terminal.drain(0.004)
        lag = press(terminal, "s")
        row("Lag after a key held at 250 a second", shown(lag), "", "≤ 33 ms", lag <= 0.033)
    for name, model in ("default", ()), ("2 layers of 32", ("--n-layer", 2, "--n-embd", 32)):
        with app(bench, *model) as terminal:
            terminal.wait_for(READY).settle(1.5, limit=30)
            for grain in "vector", "stage":
                times = times_of(terminal, "Z" + "s" * 40 + "]" + "s" * 40)
                took = slow(times)
                row(
                    f"Key to paint, 95%, {grain}, {name}", shown(took), "", "≤ 16 ms", took <= 0.016
                )


def until_shown(make, text):
    """Timed on the bytes, so that our reading of the screen isn't counted."""
    began = time.perf_counter()
    with make() as terminal:
        terminal.child.expect_exact(text, timeout=60)
        return time.perf_counter() - began


def start(bench):
    pairs = [
        (
            until_shown(lambda: app(bench), READY),
            until_shown(lambda: pudb(bench), "< Clear"),
        )
        for _ in range(8)
    ]
    against("Start to a usable screen", *map(median, zip(*pairs[1:])), "pudb", 1.5)
    first = median(
        until_shown(
            lambda i=i: app(bench, env={"XDG_CACHE_HOME": str(bench.folder / f"new{i}")}),
            READY,
        )
        for i in range(3)
    )
    row("First launch ever", shown(first), "", "≤ 4 s", first <= 4)


def peak_memory(what, terminal):
    """Through every view and on to the end. A script's process counts too."""
    with terminal:
        terminal.wait_for(READY)
        times_of(terminal, "}]123456789}]0")
        terminal.press("c").wait_for("end of the run", limit=120)
        ours = psutil.Process(terminal.child.pid)
        status = "".join(
            Path(f"/proc/{p.pid}/status").read_text() for p in (ours, *ours.children())
        )
    peak = sum(map(int, re.findall(r"VmHWM:\s*(\d+)", status))) * 1024 / 1e6
    row(f"Peak memory, every view, {what}", f"{peak:.0f} MB", "", "≤ 350 MB", peak <= 350)


def memory(bench):
    for steps in 1000, 100_000:
        peak_memory(f"{steps:,} steps", app(bench, "--num-steps", steps))
