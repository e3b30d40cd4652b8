"""Changing the run, and seeing what that changed."""

import math
import re
import unicodedata
from itertools import zip_longest

from ...analysis.comparison import RECENT, Comparison, RunResult, compare
from ...errors import CommandError
from ...recording.edits import MOST_EDITS, Ablate, Edit, Force, SetNode, SetWeight, ablated_heads
from ...recording.labels import placed_label
from ...run.builtin import BuiltinRun
from ...run.episodes import Replayed
from ...text import counted, number
from ..command import Result, command, unquoted, usage_error, whole_number
from ..debugger import Debugger
from ..experiments import apply_edits, describe
from ..expressions import evaluate, target
from ..location import where

ASSIGNMENT = re.compile(r"""((?:[^='"]|'[^']*'|"[^"]*")+)=([^=].*)""")


@command("set TARGET = NUMBER", "change a weight or a computed value, and all that follows from it")
def set_command(debugger: Debugger, text: str) -> Result:
    run, moment = debugger.run_for("set"), debugger.moment
    if not (parts := ASSIGNMENT.fullmatch(text)):
        raise usage_error("set")
    node, field = target(debugger, parts[1].strip())
    if field not in (None, "data"):
        raise CommandError(f"set changes data; .{field} is worked out from it")
    value = evaluate(debugger, parts[2].strip())
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise CommandError(f"set needs a finite number, and {parts[2].strip()!r:.40} isn't one")
    episode = moment.episode
    assert isinstance(episode, Replayed)
    if node < episode.parameters.count:
        updated = moment.is_updated(node)
        return _add(debugger, run, SetWeight(episode.index + updated, node, float(value), updated))
    name = placed_label(episode, node)
    if episode.is_ablated(node):
        raise CommandError(f"{name} is held at 0, because its head is ablated")
    return _add(debugger, run, SetNode(episode.index, node, float(value), name))


@command("ablate head LAYER HEAD", "silence an attention head, from this iteration or sample on")
def ablate(debugger: Debugger, text: str) -> Result:
    run, words = debugger.run_for("ablate"), text.split()
    if len(words) != 3 or words[0] != "head":
        raise usage_error("ablate")
    settings, index = run.job.settings, debugger.moment.episode.index
    layer = whole_number(words[1], "the layer", 0, settings.n_layer - 1)
    head = whole_number(words[2], "the head", 0, settings.n_head - 1)
    if (layer, head) in ablated_heads(run.edits, index):
        raise CommandError(f"layer {layer} head {head} is already ablated")
    return _add(debugger, run, Ablate(index, layer, head))


@command("force TOKEN", "make this draw, or the next, give a character or BOS")
def force(debugger: Debugger, text: str) -> Result:
    run, moment = debugger.run_for("force"), debugger.moment
    if not text:
        raise usage_error("force")
    vocabulary, wanted = run.job.vocabulary, unicodedata.normalize("NFC", unquoted(text))
    token = vocabulary.bos if wanted == "BOS" else vocabulary.ids.get(wanted)
    if token is None:
        raise CommandError(f"{wanted!r:.40} is no token: give one character of the data, or BOS")
    if run.num_samples == 0:
        raise CommandError("this run draws no samples, so there is nothing to force")
    position = moment.draw.position if moment.draw else len(moment.draws)
    return _add(
        debugger, run, Force(max(moment.episode.index, run.num_iterations), position, token)
    )


@command("undo", "take back the latest edit")
def undo(debugger: Debugger, text: str) -> Result:
    run = debugger.run_for("undo")
    if text:
        raise usage_error("undo")
    if not run.edits:
        raise CommandError("there is no edit to undo")
    apply_edits(debugger, run, run.edits[:-1])
    return _report(debugger, "undone", describe(run, run.edits[-1]))


@command("edits", "list the edits")
def edits(debugger: Debugger, text: str) -> Result:
    run = debugger.builtin or debugger.run_for("edits")
    if text:
        raise usage_error("edits")
    described = [describe(run, edit) for edit in run.edits]
    lines = [f"{place}. {words}" for place, words in enumerate(described, 1)]
    data = {"edits": described, "unsaved": debugger.unsaved}
    return Result(data, "\n".join(lines) or "There are no edits.")


@command("compare", "set the edited run's losses and samples against the original's")
def compare_command(debugger: Debugger, text: str) -> Result:
    run, original = debugger.builtin or debugger.run_for("compare"), debugger.original
    if text:
        raise usage_error("compare")
    if not run.edits:
        raise CommandError("there is nothing to compare until you set, ablate or force something")
    assert isinstance(original, BuiltinRun)
    found = compare(original, run, debugger.progress)
    data = {"parted": found.parted, "changed_samples": found.changed_samples} | {
        name: {"losses": outcome.losses.tolist(), "samples": outcome.samples}
        for name, outcome in found._asdict().items()
    }
    return Result(data, "\n".join([*_about_losses(found, run), *_about_samples(found)]))


def _add(debugger: Debugger, run: BuiltinRun, edit: Edit) -> Result:
    if len(run.edits) >= MOST_EDITS:
        raise CommandError(f"a run can have at most {MOST_EDITS:,} edits")
    apply_edits(debugger, run, (*run.edits, edit))
    return _report(debugger, "edit", describe(run, edit))


def _report(debugger: Debugger, what: str, words: str) -> Result:
    moment = debugger.moment
    lines = [f"{what}: {words}"]
    if fault := moment.episode.fault:
        lines.append(f"The run ends in a fault at {fault.phase} {fault.event:,}: {fault.message}")
    data = where(debugger).data | {what: words, "edits": len(debugger.edits)}
    return Result(data, "\n".join(lines))


def _about_losses(found: Comparison, run: BuiltinRun) -> list[str]:
    if found.parted is None:
        return ["Every loss is the same."]

    def loss(outcome: RunResult, index: int) -> str:
        return number(outcome.losses[index], 7) if index < len(outcome.losses) else "a fault"

    def ending(outcome: RunResult) -> str:
        if len(outcome.losses) < run.num_iterations:
            return f"a fault in iteration {len(outcome.losses) + 1}"
        return number(outcome.losses[-RECENT:].mean(), 5)

    return [
        f"The losses first part in iteration {found.parted}: "
        + " → ".join(loss(outcome, found.parted - 1) for outcome in found),
        f"Mean of the last {counted(min(RECENT, run.num_iterations), 'iteration')}: "
        + " → ".join(map(ending, found)),
    ]


def _about_samples(found: Comparison) -> list[str]:
    pairs = list(zip_longest(found.original.samples, found.edited.samples, fillvalue="(none)"))
    changed = set(found.changed_samples)
    lines = [f"Samples changed: {len(changed)} of {len(pairs)}"]
    for place, (old, new) in enumerate(pairs, 1):
        lines.append(f"{place:4}  {old} → {new}" if place in changed else f"{place:4}  {old}")
    return lines
