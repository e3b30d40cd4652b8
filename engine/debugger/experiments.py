"""Swapping the run under the cursor for an edited one, and saying what an edit does."""

from collections.abc import Sequence

from ..progress import Progress
from ..recording.edits import Ablate, Edit, Force, SetNode, SetWeight
from ..recording.labels import indexed
from ..recording.moment import Moment
from ..run.builtin import BuiltinRun
from ..text import exact, token_text, visible
from .debugger import Debugger
from .moves import Mover, last_moment


def apply_edits(debugger: Debugger, run: BuiltinRun, edits: Sequence[Edit]) -> None:
    """Replace `run` by one with exactly these edits. The cursor keeps its place if it can."""
    original, moment = debugger.original, debugger.moment
    assert isinstance(original, BuiltinRun)
    edited = run.edited(edits) if edits else original
    landing = _nearest(edited, moment, debugger.progress)
    if run.trainer.in_background:
        edited.start()
    if run is not original:  # that one trains on, since its curve is shown beside the new one
        run.close()
    debugger.timeline = edited
    debugger.move_to(landing, debugger.depth if landing.key == moment.key else 0)
    if debugger.selected is not None and debugger.selected >= len(landing.episode.graph):
        debugger.selected = None


def _nearest(run: BuiltinRun, moment: Moment, progress: Progress) -> Moment:
    """The same event or, if this run doesn't have it, the last one before it."""
    episode, phase = run.episode(moment.episode.index, progress), moment.phase
    if episode is None:
        return Mover(run, 1, progress).edge()
    if phase not in episode.phases:
        return last_moment(episode)
    return Moment(episode, phase, min(moment.event, episode.phases[phase]))


def describe(run: BuiltinRun, edit: Edit) -> str:
    """An edit in words, safe to show. It runs nothing, so a panel may call it as it paints."""
    job, when = run.job, _episode_name(run, edit.episode)
    match edit:
        case SetWeight():
            name = indexed(*job.parameters.locate(edit.param), job.vocabulary)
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
        case Force():
            token = token_text(job.vocabulary, edit.token)
            token = token if edit.token == job.vocabulary.bos else f"'{token}'"
            return f"{token} forced at position {edit.position} of {when}"


def _episode_name(run: BuiltinRun, index: int) -> str:
    if index < run.num_iterations:
        return f"iteration {index + 1}"
    return f"sample {index - run.num_iterations + 1}"
