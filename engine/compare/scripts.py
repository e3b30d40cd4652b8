"""Comparing users' scripts. Each is run with its seeds varied, and some documents withheld."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial

from ..analysis.held_out import MOST_DOCUMENTS, letter_pairs
from ..capture.effects import Effects
from ..capture.run import ScriptRun, script_order
from ..capture.source import changed_files, shown
from ..data.dataset import Dataset, Vocabulary
from ..data.holdout import hold_out
from ..errors import CommandError, InputError, Interrupted, MicrogptError
from ..progress import Progress
from ..recording.timeline import Run
from .grid import fitting
from .study import Contender, Plan, check_size

AT_ONCE = 4
"""How many scripts are started together, to learn their documents."""
Maker = Callable[..., Run]
"""Starts a script. Its keywords replace fields of the script's Order."""


def starter(script: str, arguments: Sequence[str], allow_effects: bool) -> Maker:
    """Of the script as it is now."""
    order = script_order(script, arguments)
    return lambda **changes: ScriptRun(
        script, arguments, Effects(allow_effects), order=order._replace(**changes)
    )


def remaker(run: Run) -> Maker:
    """Of the script as this run had it, less any edits."""
    assert isinstance(run, ScriptRun) and run.invocation
    order, allowed = run.order._replace(edits=()), run.effects.allow
    modules = {file: text for file, text in run.files.items() if file != run.invocation.file}

    def make(**changes: object) -> Run:
        for file in changed_files(modules):
            raise CommandError(f"that run can't be made again, since {shown(file)} has changed")
        changed = order._replace(**changes)  # type: ignore[arg-type]
        return ScriptRun(order.script, order.arguments, Effects(allowed), order=changed)

    return make


def plan_scripts(
    scripts: Sequence[tuple[str, Maker]], seeds: int, share: float, progress: Progress
) -> Plan:
    """Each is labelled. It is first run for one iteration, to learn its documents."""
    check_size(len(scripts), seeds)
    labels = [label for label, _ in scripts]
    batches = (scripts[i : i + AT_ONCE] for i in range(0, len(scripts), AT_ONCE))
    found = [each for batch in batches for each in _probe(batch, progress)]
    first, vocabulary, _ = found[0]
    for label, (docs, other, _) in zip(labels, found):
        names = f"{labels[0]} and {label}"
        if sorted(other.chars) != sorted(vocabulary.chars):
            raise InputError(f"{names} have different vocabularies, so losses aren't comparable")
        if docs != first:
            raise InputError(f"{names} read different data, so losses aren't comparable")
    dataset = hold_out(Dataset("the scripts' data", "", tuple(sorted(first))), share)
    assert dataset.holdout
    letters = set("".join(dataset.docs)) & set(vocabulary.chars)  # no token may go with them
    withheld = [doc for doc in dataset.holdout.docs if letters.issuperset(doc)]
    if not withheld:
        raise InputError("the scripts have too few documents to hold any out")
    sizes = {size for *_, size in found if size}
    scored, notes = fitting(withheld[:MOST_DOCUMENTS], sizes)
    contenders = [
        Contender(label, partial(_varied, make, frozenset(withheld))) for label, make in scripts
    ]
    pairs = letter_pairs(dataset.docs, scored, len(vocabulary), min(sizes, default=None))
    return Plan(contenders, scored, pairs, notes)


def _probe(
    scripts: Sequence[tuple[str, Maker]], progress: Progress
) -> list[tuple[set[str], Vocabulary, int | None]]:
    """Each one's documents, vocabulary and block size."""
    found = []
    with ExitStack() as stack:
        for label, run in [(name, stack.enter_context(closing(make()))) for name, make in scripts]:
            try:
                run.episode(0, progress)
            except Interrupted:
                raise
            except MicrogptError as error:
                raise InputError(str(error)) from None
            if not (run.documents and run.vocabulary):
                what = "vocabulary" if run.documents else "list of documents"
                raise InputError(f"found no {what} in {label}, so it can't be scored")
            found.append((set(run.documents), run.vocabulary, run.block_size))
    return found


def _varied(make: Maker, withheld: frozenset[str], seed: int) -> Run:
    return make(seed=seed, variation=seed, withheld=withheld)
