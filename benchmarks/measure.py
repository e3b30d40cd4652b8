"""Clocks, and the rows of the table."""

import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

PROGRAM = str(Path(sys.executable).with_name("microgpt-tui"))


class Bench(NamedTuple):
    data: Path
    folder: Path

    @property
    def env(self):
        """Bytecode is cached, as it is in an installed package."""
        cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(self.folder / "pyc")}
        return os.environ | cached


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def median(times):
    return float(np.median(list(times)))


def slow(times):
    """The 95th percentile."""
    return float(np.percentile(list(times), 95))


def shown(duration):
    if duration < 1e-3:
        return f"{duration * 1e6:.0f} µs"
    return f"{duration * 1e3:.3g} ms" if duration < 0.9995 else f"{duration:.2f} s"


def row(*cells):
    words = [("yes" if cell else "**no**") if isinstance(cell, bool) else cell for cell in cells]
    print("|", " | ".join(map(str, words)), "|", flush=True)


def against(what, ours, peer, peer_name, most):
    """A row for a goal that is a ratio: ours may take at most `most` times as long."""
    row(
        what,
        f"{shown(ours)} ({ours / peer:.2f}×)",
        f"{peer_name} {shown(peer)}",
        f"≤ {most}×",
        ours <= most * peer,
    )


def faster(what, ours, peer, peer_name, least):
    """A row for a goal that is a speed-up."""
    speed = f"{shown(ours)} ({peer / ours:.3g}× as fast)"
    row(what, speed, f"{peer_name} {shown(peer)}", f"≥ {least}×", peer >= least * ours)
