"""Setting runs against each other, and a run against documents that it hasn't seen."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from ...analysis.held_out import held_out_documents, held_out_points, line_to_beat
from ...errors import CommandError, InputError
from ...recording.edits import Ablate, Branch, SetWeight
from ...text import counted, number
from ..command import Result, command, usage_error, whole_number
from ..debugger import Debugger
from ..experiments import edits_label
from ..location import where
from .edits import compare_with_original
from .files import file_command, write

if TYPE_CHECKING:  # the rest is imported on first use, to keep the start quick
    from ...compare.study import Plan


@command(
    "compare [NAME=A,B… | FILE…] [seeds=N]",
    "judge settings, scripts or your edits over many seeds; alone, show what edits changed",
)
def compare(debugger: Debugger, text: str) -> Result:
    from ...compare.report import as_data, as_words
    from ...compare.results import results_of
    from ...compare.study import SEEDS, Study

    if not text:
        return compare_with_original(debugger)
    try:
        words = shlex.split(text.replace("\\", "\\\\"))
        counts = [word for word in words if word.startswith("seeds=")]
        seeds = whole_number(counts[-1].partition("=")[2], "seeds") if counts else SEEDS
        plan = _plan(debugger, [word for word in words if word not in counts], seeds)
    except (InputError, ValueError) as error:
        raise CommandError(str(error)) from None
    debugger.runs.close()
    study = debugger.runs.study = Study(plan, seeds, with_samples=True)
    if not debugger.run.in_background:  # else a screen shows it filling in
        study.finish(debugger.progress)
    results = results_of(study)
    return Result(as_data(results), as_words(results))


def _plan(debugger: Debugger, words: list[str], seeds: int) -> "Plan":
    from ...compare.grid import HOLDOUT, plan_grid, read_values

    run, files = debugger.run, [word for word in words if "=" not in word]
    if run.edits and not words:
        return _plan_edits(debugger, seeds)
    if run.recipe and not files:
        return plan_grid(run.recipe, read_values(words), seeds)
    if len(files) < len(words):
        raise CommandError("a script has its own settings: edit a copy, and `compare COPY.py`")
    from ...compare.scripts import plan_scripts, remaker, starter

    how, before = run.invocation, debugger.runs.overlaid
    scripts = [(run.title, remaker(run))] if how else []
    if before and before.is_script and not files:
        scripts.insert(0, (before.label, before.make))
    allowed = debugger.launcher.effects.allow
    scripts += [(file, starter(file, how.arguments if how else (), allowed)) for file in files]
    return plan_scripts(scripts, seeds, HOLDOUT, debugger.progress)


def _plan_edits(debugger: Debugger, seeds: int) -> "Plan":
    from ...compare.grid import HOLDOUT, plan_grid
    from ...compare.study import check_size

    run = debugger.run
    if not all(isinstance(edit, Ablate | Branch | SetWeight) for edit in run.edits):
        raise CommandError("a set node or a forced token belongs to one seed: undo it first")
    check_size(2, seeds)
    if run.recipe:
        plan = plan_grid(run.recipe, {}, seeds)
    else:
        from ...compare.scripts import plan_scripts, remaker

        plan = plan_scripts([(run.title, remaker(run))], seeds, HOLDOUT, debugger.progress)
    first = plan.contenders[0]._replace(label="original")
    edited = first._replace(label=edits_label(run, "original"), edits=run.edits)
    return plan._replace(contenders=[first, edited])


@command("runs", "list the runs: those compared, those left behind, and this one")
def runs(debugger: Debugger, text: str) -> Result:
    from ...compare.report import as_data, as_words
    from ..runs import entries

    found, results = entries(debugger.runs, debugger.run, debugger.original)
    labels = [entry.standing.label for entry in found]
    lines = [f"{place}. {label}" for place, label in enumerate(labels, 1)]
    lines[-1] += " (this one)"
    data = {"labels": labels} | (as_data(results) if results else {})
    return Result(data, "\n".join(lines + (["", as_words(results)] if results else [])))


@command("switch RUN [SEED]", "debug another of the runs that `runs` lists")
def switch(debugger: Debugger, text: str) -> Result:
    from ..runs import entries, switch_to

    if not 1 <= len(words := text.split()) <= 2:
        raise usage_error("switch")
    found, _ = entries(debugger.runs, debugger.run, debugger.original)
    entry = found[whole_number(words[0], "the run", 1, len(found)) - 1]
    seed = whole_number([*words, "1"][1], "the seed", 1, entry.seeds or 1)
    switch_to(debugger, entry, seed - 1)
    label = entry.standing.label + f", seed {seed}" * bool(entry.seeds)
    return Result(where(debugger).data | {"run": label}, f"Now debugging {label}")


@file_command(
    "export-runs", "write the comparison as a table (.csv) or figure (.svg)", "replaces the file"
)
def export_runs(debugger: Debugger, path: Path, sure: bool) -> Result:
    from ...compare.export import writer_for
    from ...compare.results import results_of

    if not (study := debugger.runs.study):
        raise CommandError("nothing has been compared: try `compare n_layer=1,2`")
    writer = writer_for(path)
    study.finish(debugger.progress)
    write(path, [writer(results_of(study))], sure)
    return Result({"exported": str(path)}, f"Exported the comparison to {path}")


@command("held-out", "test on documents that the run never trains on, from its start to its end")
def held_out_command(debugger: Debugger, text: str) -> Result:
    run, progress = debugger.run, debugger.progress
    points, pairs = dict(held_out_points(run, progress)), line_to_beat(run, progress)
    count = len(held_out_documents(run))
    lines = [f"Mean loss on {counted(count, 'held-out document')}, after each of these iterations:"]
    lines += [f"{done:10,}  {number(loss, 5)}" for done, loss in points.items()]
    lines.append(f"Counting letter pairs scores {number(pairs, 5)}.")
    data = {"iterations": [*points], "values": [*points.values()]}
    return Result(data | {"documents": count, "letter_pairs": pairs}, "\n".join(lines))
