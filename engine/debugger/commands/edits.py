"""Changing the run, and seeing what that changed."""

import math
import re
from itertools import zip_longest

from ...analysis.comparison import RECENT, Comparison, compare
from ...errors import CommandError
from ...progress import Progress
from ...recording.edits import MOST_EDITS, Ablate, Edit, Force, SetNode, SetWeight, ablated_heads
from ...recording.episode import Episode
from ...recording.labels import placed_label
from ...recording.prompt import check_text
from ...recording.timeline import Run
from ...text import counted, number
from ..command import Result, command, typed_text, usage_error, whole_number
from ..debugger import Debugger
from ..experiments import apply_edits, describe
from ..expressions import evaluate, target
from ..location import where

ASSIGNMENT = re.compile(r"""((?:[^='"]|'[^']*'|"[^"]*")+)=([^=].*)""")


@command("set TARGET = NUMBER", "change a weight or a computed value, and all that follows from it")
def set_command(debugger: Debugger, text: str) -> Result:
    refuse_in_prompt(debugger, "set")
    moment = debugger.moment
    if not (parts := ASSIGNMENT.fullmatch(text)):
        raise usage_error("set")
    node, field = target(debugger, parts[1].strip())
    if field not in (None, "data"):
        raise CommandError(f"set changes data; .{field} is worked out from it")
    value = evaluate(debugger, parts[2].strip())
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise CommandError(f"set needs a finite number, and {parts[2].strip()!r:.40} isn't one")
    episode = moment.episode
    if node < episode.parameters.count:
        updated = moment.is_updated(node)
        return add_edit(debugger, SetWeight(episode.index + updated, node, float(value), updated))
    name = placed_label(episode, node)
    if episode.is_ablated(node):
        raise CommandError(f"{name} is held at 0, because its head is ablated")
    return add_edit(debugger, SetNode(episode.index, node, float(value), name))


@command("ablate head LAYER HEAD", "silence an attention head, from this iteration or sample on")
def ablate(debugger: Debugger, text: str) -> Result:
    refuse_in_prompt(debugger, "ablate")
    run, episode, words = debugger.run, debugger.moment.episode, text.split()
    if len(words) != 3 or words[0] != "head":
        raise usage_error("ablate")
    attention, index = episode.anatomy.attention, episode.index
    if attention is None or episode.anatomy.head_out is None:
        raise CommandError(f"found no attention heads in this {episode.kind}")
    layer = whole_number(words[1], "the layer", 0, attention.shape[0] - 1)
    head = whole_number(words[2], "the head", 0, attention.shape[1] - 1)
    if (layer, head) in ablated_heads(run.edits, index):
        raise CommandError(f"layer {layer} head {head} is already ablated")
    return add_edit(debugger, Ablate(index, layer, head))


@command("force TOKEN", "make this draw, or the next, give a character or BOS")
def force(debugger: Debugger, text: str) -> Result:
    refuse_in_prompt(debugger, "force")
    run, moment = debugger.run, debugger.moment
    if not text:
        raise usage_error("force")
    vocabulary, wanted = check_text(run), typed_text(text)
    token = vocabulary.bos if wanted == "BOS" else vocabulary.ids.get(wanted)
    if token is None:
        raise CommandError(f"{wanted!r:.40} is no token: give one character of the data, or BOS")
    if moment.episode.is_sample:
        position = moment.draw.position if moment.draw else len(moment.draws)
        return add_edit(debugger, Force(moment.episode.index, position, token))
    return add_edit(debugger, Force(_next_sample(run, moment.episode, debugger.progress), 0, token))


@command("undo", "take back the latest edit")
def undo(debugger: Debugger, text: str) -> Result:
    refuse_in_prompt(debugger, "undo")
    run = debugger.run
    if not run.edits:
        raise CommandError("there is no edit to undo")
    words = describe(run, run.edits[-1])
    apply_edits(debugger, run.edits[:-1])
    return _report(debugger, "undone", words)


@command("edits", "list the edits")
def edits(debugger: Debugger, text: str) -> Result:
    run = debugger.run
    described = [describe(run, edit) for edit in run.edits]
    lines = [f"{place}. {words}" for place, words in enumerate(described, 1)]
    data = {"edits": described, "unsaved": debugger.unsaved}
    return Result(data, "\n".join(lines) or "There are no edits.")


def compare_with_original(debugger: Debugger) -> Result:
    run, original = debugger.run, debugger.original
    if not run.edits:
        raise CommandError(
            "there is nothing to compare until you set, ablate or force something; "
            "or name settings or scripts, as in `compare n_layer=1,2`"
        )
    found = compare(original, run, debugger.progress)
    data = {"parted": found.parted, "changed_samples": found.changed_samples} | {
        name: {"losses": outcome.losses.tolist(), "samples": outcome.samples}
        for name, outcome in found._asdict().items()
    }
    faults = [_final_fault(each, debugger.progress) for each in (original, run)]
    return Result(data, "\n".join([*_about_losses(found, faults), *_about_samples(found)]))


def refuse_in_prompt(debugger: Debugger, name: str) -> None:
    if debugger.timeline is not debugger.run:
        raise CommandError(f"{name} works on the run: go back to it with `prompt` alone")


def _next_sample(run: Run, iteration: Episode, progress: Progress) -> int:
    """Its index. A script may draw samples between its iterations."""
    if run.num_samples == 0:
        raise CommandError("this run draws no samples, so there is nothing to force")
    if run.settings:  # known without training
        return run.settings.num_steps
    drawn = iteration.index + 1 - iteration.number
    if (index := run.index_of(drawn + 1, True, progress)) is None:
        raise CommandError("this run draws no more samples, so there is nothing to force")
    return index


def add_edit(debugger: Debugger, edit: Edit) -> Result:
    if len(debugger.edits) >= MOST_EDITS:
        raise CommandError(f"a run can have at most {MOST_EDITS:,} edits")
    words = describe(debugger.run, edit)
    apply_edits(debugger, (*debugger.edits, edit))
    return _report(debugger, "edit", words)


def _report(debugger: Debugger, what: str, words: str) -> Result:
    moment = debugger.moment
    lines = [f"{what}: {words}"]
    if fault := moment.episode.fault:
        lines.append(f"The run ends in a fault at {fault.phase} {fault.event:,}: {fault.message}")
    data = where(debugger).data | {what: words, "edits": len(debugger.edits)}
    return Result(data, "\n".join(lines))


def _final_fault(run: Run, progress: Progress) -> int | None:
    """The iteration in which a fault ends the run, if one does."""
    last = run.episode(run.last_index(progress), progress)
    return last.number if last and last.fault and not last.is_sample else None


def _about_losses(found: Comparison, faults: list[int | None]) -> list[str]:
    if (parted := found.parted) is None:
        return ["Every loss is the same."]
    whole = (len(result.losses) for result, fault in zip(found, faults) if not fault)
    recent = min([RECENT, *filter(None, whole)])
    firsts, means = [], []
    for (losses, _), fault in zip(found, faults):
        missing = "a fault" if fault else "no such iteration"
        firsts.append(number(losses[parted - 1], 7) if parted <= len(losses) else missing)
        mean = number(losses[-recent:].mean(), 5) if len(losses) else "none"
        means.append(f"a fault in iteration {fault}" if fault else mean)
    return [
        f"The losses first part in iteration {parted}: {' → '.join(firsts)}",
        f"Mean of the last {counted(recent, 'iteration')}: {' → '.join(means)}",
    ]


def _about_samples(found: Comparison) -> list[str]:
    pairs = list(zip_longest(found.original.samples, found.edited.samples, fillvalue="(none)"))
    changed = set(found.changed_samples)
    lines = [f"Samples changed: {len(changed)} of {len(pairs)}"]
    for place, (old, new) in enumerate(pairs, 1):
        lines.append(f"{place:4}  {old} → {new}" if place in changed else f"{place:4}  {old}")
    return lines
