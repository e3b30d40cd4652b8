"""The edit loop, and what a script runs as plain Python."""

from functools import partial

from ...errors import CommandError, NeedsConsent
from ...recording.cells import line_fields
from ...start import shown
from ...text import counted
from ..command import Result, command, unquoted
from ..debugger import Debugger
from ..editor import editor_command, find_editor, run_editor
from ..location import place_in_run, where
from ..reloading import line_to_edit, make_copy, reload

DROP_EDITS = "reload without the edits"


@command("edit [FILE]", "open your editor at this line, then reload; FILE names a new copy")
def edit(debugger: Debugger, text: str) -> Result:
    run_editor(prepare_edit(debugger, text))
    return after_edit(debugger)


def prepare_edit(debugger: Debugger, text: str) -> list[str]:
    """The editor's command line. On the built-in model, this makes the user a copy."""
    if text and not debugger.original.recipe:
        raise CommandError("edit takes a name only on the built-in model, for its copy")
    if not text.isprintable():
        raise CommandError(f"{text!r:.80} can't be a file's name")
    if text or not debugger.invocation:
        find_editor()  # refuse before anything is written
        debugger.copy = make_copy(debugger, unquoted(text))
    return editor_command(*line_to_edit(debugger))


def after_edit(debugger: Debugger) -> Result:
    """An editor with a window of its own comes back before anything is saved."""
    if debugger.changed:
        return reload_command(debugger, "")
    how, copy = debugger.invocation, debugger.copy
    assert how
    name = shown(how.file)
    text = f"Your copy is {name}." if copy else f"{name} hasn't changed."
    return Result({"file": name, "reloaded": False}, f"{text} After you save it, `reload` runs it.")


@command("reload", "run the script as it is now, and keep the place and the breakpoints")
def reload_command(debugger: Debugger, text: str, sure: bool = False) -> Result:
    if not (how := debugger.invocation):
        raise CommandError("the built-in model has no file to reload: `edit` makes you a copy")
    edits, recipe = debugger.edits, debugger.run.recipe
    with debugger.asking(DROP_EDITS) as agreed:
        if debugger.unsaved and not (sure or agreed):
            raise NeedsConsent(
                "This run has unsaved edits: `reload!` goes ahead and discards them",
                "This run has unsaved edits (set, ablate or force). Discard them, and reload?",
                partial(debugger.agreed.add, DROP_EDITS),
            )
        changed, lost = reload(debugger, even_if_broken=sure)
    name, arrival = shown(how.file), where(debugger)
    lines = [f"Reloaded {name}{' (no code has changed)' * (not changed)}."]
    lines[0] += f" Now at {place_in_run(debugger.moment)}."
    lines[0] += f" Dropped {counted(len(edits), 'edit')}." * bool(edits)
    if recipe and recipe.weights is not None:
        lines.append("The copy starts from random weights, not from those of --weights.")
    if fault := debugger.moment.fault:
        lines.append(f"fault: {fault.message}")
    lines += [f"Deleted {point.number} (`{point.command}`): {why}" for point, why in lost]
    data = {
        "file": name,
        "reloaded": True,
        "changed": [*map(shown, changed)],
        "deleted": [point.number for point, _ in lost],
    }
    return Result(arrival.data | data, "\n".join(lines))


command("reload!", "reload, even if that discards edits or the script crashes at once")(
    partial(reload_command, sure=True)
)


@command("uncompiled", "list the script's lines that run as plain Python, and say why")
def uncompiled(debugger: Debugger, text: str) -> Result:
    found = debugger.run.uncompiled
    lines = [
        {"file": shown(at.file), **line_fields(at.file, at.line)}
        | {"reason": at.reason, "whole": at.is_whole}
        for at in found
    ]
    iterations = len(debugger.run.losses)
    nothing = f"No call has had to run as plain Python in {counted(iterations, 'iteration')}."
    data = {"uncompiled": lines, "iterations": iterations}
    return Result(data, "\n".join(map(str, found)) or nothing)
