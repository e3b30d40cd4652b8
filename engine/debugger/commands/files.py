"""Saving a moment, opening one, and exporting what is on the screen or in the run."""

import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from ...errors import CommandError, NeedsConsent
from ...recording.labels import label
from ...storage.dot import neighbourhood
from ...storage.files import write_atomically
from ...storage.moments import encode
from ...storage.table import loss_table
from ...storage.weights import encode_weights
from ...text import counted
from ..command import Result, command, unquoted, usage_error
from ..debugger import Debugger
from ..figure import AS_SHOWN, USAGE, Figure
from ..location import place_in_run, where
from ..snapshots import load, restore, snapshot

FileAction = Callable[[Debugger, Path, bool], Result]
"""The last argument says whether the user has agreed to lose what would be lost."""
Exporter = Callable[[Debugger], tuple[str, Iterable[bytes]]]
"""Gives what is exported, in words, and the file's content."""
FIGURE = re.compile(r"""(.+\.svg["']?)\s([^.]+)""", re.IGNORECASE)
"""A picture's file, and the words after it."""


class WouldLoseData(Exception):
    """Its arguments are what would be lost, and the question to ask the user."""


def file_command(
    name: str, summary: str, forced: str, options: str = ""
) -> Callable[[FileAction], FileAction]:
    """Register `name FILE`, which asks before it loses anything, and `name! FILE`."""

    def run(action: FileAction, sure: bool, debugger: Debugger, text: str) -> Result:
        file, line = unquoted(text), f"{name} {text}"
        if options and (found := FIGURE.fullmatch(text)):
            file, figure = unquoted(found[1]), Figure.parse(found[2].split())
            action = partial(export, figure=figure)
        if not file:
            raise usage_error(name)
        if not file.isprintable():
            raise CommandError(f"{file!r:.80} can't be a file's name")
        try:
            with debugger.asking(line) as agreed:
                return action(debugger, Path(os.path.expanduser(file)), sure or agreed)
        except WouldLoseData as loss:
            fact, question = loss.args
            raise NeedsConsent(
                f"{fact}: `{name}! {text}` goes ahead and {forced}",
                f"{fact}. {question}",
                partial(debugger.agreed.add, line),
            ) from None

    def register(action: FileAction) -> FileAction:
        command(f"{name} FILE {options}", summary)(partial(run, action, False))
        command(f"{name}! FILE", f"{name} without asking; it {forced}")(partial(run, action, True))
        return action

    return register


@file_command("save", "save this moment and its view, marks and edits", "replaces the file")
def save(debugger: Debugger, path: Path, sure: bool) -> Result:
    real = Path(os.path.realpath(path))
    saved = snapshot(debugger, real.parent)
    write(path, [encode(saved)], sure)
    debugger.saved[real] = debugger.run.edits
    extra = ", with a copy of the piped data" if saved.data and saved.data.text else ""
    return Result({"saved": str(path)}, f"Saved {place_in_run(debugger.moment)} to {path}{extra}")


@file_command("open", "go to a saved moment", "discards the edits")
def open_command(debugger: Debugger, path: Path, sure: bool) -> Result:
    recipe = debugger.run.recipe
    opened = load(path, recipe.dataset if recipe else None)
    if debugger.unsaved and not sure:
        raise WouldLoseData("This run has unsaved edits", f"Discard them, and open {path}?")
    debugger.adopt(restore(opened, debugger.progress, debugger.launcher))
    arrival = where(debugger)
    return Result(arrival.data | {"opened": str(path)}, f"Opened {path}\n{arrival.text}")


def export(debugger: Debugger, path: Path, sure: bool, figure: Figure = AS_SHOWN) -> Result:
    if (exporter := EXPORTERS.get(path.suffix.lower())) is None:
        raise CommandError(f"export goes by the file's extension: one of {', '.join(EXPORTERS)}")
    what, chunks = _screen(debugger, figure) if exporter is _screen else exporter(debugger)
    write(path, chunks, sure)
    debugger.saved.pop(Path(os.path.realpath(path)), None)
    return Result({"exported": str(path)}, f"Exported {what} to {path}")


file_command(
    "export",
    "write the screen (.svg), graph (.dot), losses (.csv) or weights (.safetensors)",
    "replaces the file",
    USAGE,
)(export)


def write(path: Path, chunks: Iterable[bytes], replace: bool) -> None:
    try:
        write_atomically(path, chunks, replace)
    except FileExistsError:
        raise WouldLoseData(f"{path} already exists", "Replace it?") from None


def _screen(debugger: Debugger, figure: Figure = AS_SHOWN) -> tuple[str, Iterable[bytes]]:
    if debugger.screenshot is None:
        raise CommandError("there is no screen to export")
    return f"the {figure.part}", [debugger.screenshot(figure).encode()]


def _graph(debugger: Debugger) -> tuple[str, Iterable[bytes]]:
    moment, node = debugger.moment, debugger.subject
    if node is None:
        raise CommandError("a draw is not a node: select one, or step to one, to export its graph")
    dot = neighbourhood(moment, node)
    return f"the graph around {label(moment.episode, node)}", [dot.encode()]


def _losses(debugger: Debugger) -> tuple[str, Iterable[bytes]]:
    count = len(debugger.run.all_losses(debugger.progress))
    table = loss_table(debugger.run, debugger.original, debugger.progress)
    return f"the losses of {counted(count, 'iteration')}", table


def _weights(debugger: Debugger) -> tuple[str, Iterable[bytes]]:
    content = encode_weights(debugger.timeline, debugger.moment)
    return f"the weights as of {place_in_run(debugger.moment)}", [content]


EXPORTERS: dict[str, Exporter] = {
    ".svg": _screen,
    ".dot": _graph,
    ".csv": _losses,
    ".safetensors": _weights,
}
