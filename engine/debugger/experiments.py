"""Swapping the run under the cursor for an edited one, and saying what an edit does."""

from collections.abc import Sequence

from ..errors import CommandError
from ..progress import Progress
from ..recording.edits import BRANCHED, Ablate, Branch, Edit, Force, SetNode, SetWeight, settings_at
from ..recording.labels import indexed
from ..recording.moment import Moment
from ..recording.timeline import Run
from ..text import exact, token_text, visible
from .debugger import Debugger
from .moves import Mover, last_moment

EDITED = " + "
"""In a run's label, before each edit."""


def apply_edits(debugger: Debugger, edits: Sequence[Edit]) -> None:
    """Replace the run by one with exactly these edits. The cursor keeps its place if it can."""
    run, original, moment = debugger.run, debugger.original, debugger.moment
    edited = run.edited(edits) if edits else original
    try:
        landing = nearest(edited, moment, debugger.progress)
        if edits and original.invocation:
            _check_repeats(original, edited)
            _check_forced(edited, edits[-1], debugger.progress)
    except BaseException:
        if edited is not original:
            edited.close()
        raise
    name = debugger.runs.label_of(original)
    if run.in_background:
        edited.start()
    if run is not original:  # that one trains on, since its curve is shown beside the new one
        debugger.runs.keep(run, original, edits_label(run, name))
        run.close()
    if edits:
        debugger.runs.forget(edits_label(edited, name))
    debugger.timeline = edited
    debugger.move_to(landing, debugger.depth if landing.key == moment.key else 0)


def _check_repeats(original: Run, edited: Run) -> None:
    """An edit runs a script again. Unless that repeats it, the edit is blamed for the change."""
    first = min(edit.episode for edit in edited.edits)
    pairs = enumerate(zip(original.losses.tolist(), edited.losses.tolist()), 1)
    parted = next((n for n, (a, b) in pairs if repr(a) != repr(b)), 0)
    index = original.index_of(parted, False) if parted else None
    if original.documents != edited.documents or (index is not None and index < first):
        raise CommandError(
            f"{original.title} doesn't repeat itself, so it can't be edited: its data has changed "
            "(`reload` reads it), or it has randomness that `random.seed` doesn't fix"
        )


def _check_forced(edited: Run, edit: Edit, progress: Progress) -> None:
    """A script can be made to draw only what it offers, as top-k leaves it."""
    if isinstance(edit, Force) and (episode := edited.episode(edit.episode, progress)):
        drawn = {draw.position: draw.token for draw in episode.draws}
        if drawn.get(edit.position, edit.token) != edit.token:
            token = token_text(episode.vocabulary, edit.token)
            raise CommandError(
                f"{edited.title} doesn't offer '{token}' at that draw, so it can't be forced"
            )


def nearest(run: Run, moment: Moment, progress: Progress) -> Moment:
    """The same event or, if this run doesn't have it, the last one before it."""
    old, phase = moment.episode, moment.phase
    episode = run.episode(old.index, progress)
    if episode and episode.is_sample != old.is_sample:  # the runs differ in length
        index = run.index_of(old.number, old.is_sample, progress)
        episode = episode if index is None else run.episode(index, progress)
    if episode is None:
        return Mover(run, 1, progress).edge()
    if phase not in episode.phases:
        return last_moment(episode)
    return Moment(episode, phase, min(moment.event, episode.phases[phase]))


def edits_label(run: Run, base: str) -> str:
    """A short name for an edited run, whose original is called `base`."""

    def brief(edit: Edit) -> str:
        match edit:
            case Branch():
                return f"{_changes(run, edit)} from {edit.episode + 1}"
            case Ablate():
                return f"no head {edit.layer}.{edit.head} from {edit.episode + 1}"
            case SetWeight():
                name = indexed(*run.parameters.locate(edit.param), run.vocabulary)
                return f"{name}={edit.value:g} at {edit.episode + 1}"
        return describe(run, edit)

    earlier = [f"{len(run.edits) - 1} edits"] if len(run.edits) > 2 else map(brief, run.edits[:-1])
    return EDITED.join([base, *earlier, brief(run.edits[-1])])


def describe(run: Run, edit: Edit) -> str:
    """An edit in words, safe to show."""
    vocabulary, when = run.vocabulary, _episode_name(run, edit.episode)
    match edit:
        case SetWeight():
            name = indexed(*run.parameters.locate(edit.param), vocabulary)
            if edit.in_update:
                when = f"its update in {_episode_name(run, edit.episode - 1)}"
            else:
                when = f"the start of {when}"
            return f"{name} set to {exact(edit.value)} at {when}"
        case SetNode():
            name = visible(edit.name) or f"node({edit.node})"
            return f"{name} set to {exact(edit.value)} in {when}"
        case Ablate():
            return f"layer {edit.layer} head {edit.head} ablated from {when} on"
        case Branch():
            return f"branch from iteration {edit.episode + 1} with {_changes(run, edit)}"
        case Force():
            token = token_text(vocabulary, edit.token)
            token = token if vocabulary and edit.token == vocabulary.bos else f"'{token}'"
            return f"{token} forced at position {edit.position} of {when}"


def _changes(run: Run, branch: Branch) -> str:
    assert run.recipe
    earlier = run.edits[: [*run.edits, branch].index(branch)]
    old = settings_at(run.recipe.settings, earlier, branch.episode)
    changed = [name for name in BRANCHED if getattr(branch, name) != getattr(old, name)]
    return " ".join(f"{name}={getattr(branch, name)}" for name in changed) or "the same settings"


def _episode_name(run: Run, index: int) -> str:
    if run.settings:  # its samples all come last, so nothing need be run
        steps = run.settings.num_steps
        return f"iteration {index + 1}" if index < steps else f"sample {index - steps + 1}"
    if found := run.outcome(index) or run.episode(index):
        return f"{'sample' if found.is_sample else 'iteration'} {found.number}"
    return "a part of the run that is no longer reached"
