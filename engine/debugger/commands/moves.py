"""Moving the cursor."""

from collections.abc import Callable

from ...analysis.grains import Grain, frame_depth, outline_of
from ...errors import CommandError
from ...progress import Progress
from ...recording.cells import line_fields, line_words
from ...recording.episode import Episode, Phase
from ...recording.moment import Moment
from ...recording.timeline import Run
from ..command import COMMANDS, Result, command, did_you_mean, unquoted, usage_error, whole_number
from ..debugger import Debugger
from ..location import at_edge, where
from ..marks import PLACE, find_mark, visit_mark
from ..moves import Mover, Stops, episode_stops, phase_stops, position_stops

Move = Callable[[Mover, Moment, int], tuple[Moment, int]]
"""From a moment and a selected frame to the next of each."""
LONG_MOVES = "phase", "iteration"
"""A prompt has only one of each, so these end at its edge."""


def _both_ways(name: str, summary: str, alias: str, move: Move | None) -> None:
    """Register a move and its reverse. With no `move`, it is a plain step."""

    def go(debugger: Debugger, text: str, way: int) -> Result:
        count = whole_number(text, "the count") if text else 1
        mover, moment, depth = debugger.mover(way), debugger.moment, debugger.depth
        if move is None:
            moment, depth = mover.step(moment, count), 0
        else:
            for done in range(count):
                debugger.progress("moving", done, count)
                before, (moment, depth) = moment, move(mover, moment, depth)
                if moment == before:
                    break
        stuck = moment == debugger.moment or (moment.episode.is_prompt and name in LONG_MOVES)
        debugger.move_to(moment, depth)
        return at_edge(debugger, way) if stuck else where(debugger)

    command(f"{name} [N]", summary, *alias)(lambda debugger, text: go(debugger, text, 1))
    command(f"reverse-{name} [N]", f"{name}, backwards", *alias.upper())(
        lambda debugger, text: go(debugger, text, -1)
    )


def _to(stops: Stops) -> Move:
    return lambda mover, moment, depth: (mover.to_stop(moment, stops), 0)


def _by(grain: Grain) -> Move:
    def stops(episode: Episode, phase: Phase) -> list[int]:
        return outline_of(episode).stops(grain, phase)

    def move(mover: Mover, moment: Moment, depth: int) -> tuple[Moment, int]:
        landing = mover.to_stop(moment, stops)
        return landing, frame_depth(landing)

    return move


_both_ways("step", "run one event", "s", None)
_both_ways("vector", "run one operation on whole vectors", "", _by(Grain.VECTOR))
_both_ways("stage", "run one stage of the model", "", _by(Grain.STAGE))
_both_ways("next", "run to the end of the line, variable, matrix or draw", "n", Mover.next)
_both_ways("finish", "run to the end of the function", "f", Mover.finish)
_both_ways("position", "go to the next token position or draw", "", _to(position_stops))
_both_ways("phase", "go to the next phase", "", _to(phase_stops))
_both_ways("iteration", "go to the next iteration or sample", "", _to(episode_stops))


@command("grain [scalar|vector|stage]", "set how far `advance` goes; alone, the next grain along")
def grain_command(debugger: Debugger, text: str) -> Result:
    names = [str(grain) for grain in Grain]
    if text and text not in names:
        raise CommandError(f"no grain {text!r:.40}: {', '.join(names)}")
    debugger.grain = Grain(text or names[(names.index(debugger.grain) + 1) % len(names)])
    debugger.depth = 0 if debugger.grain is Grain.SCALAR else frame_depth(debugger.moment)
    return Result({"grain": str(debugger.grain)}, f"grain: {debugger.grain}", routine=True)


@command("advance [N]", "`step`, `vector` or `stage`, whichever is the grain")
def advance(debugger: Debugger, text: str, prefix: str = "") -> Result:
    name = "step" if debugger.grain is Grain.SCALAR else debugger.grain
    return COMMANDS[prefix + name].action(debugger, text)


@command("reverse-advance [N]", "advance, backwards")
def reverse_advance(debugger: Debugger, text: str) -> Result:
    return advance(debugger, text, "reverse-")


@command(
    "goto ITERATION [forward|backward|adam] [EVENT|end] | sample N [EVENT|end] "
    "| start | end | MARK",
    "jump to any event",
    "g",
)
def goto(debugger: Debugger, text: str) -> Result:
    """It leaves a prompt, but for `goto prompt EVENT`, which moves within one."""
    words, moment = text.split(), debugger.moment
    if words[:1] == ["mark"] or (debugger.marks and words and not PLACE.fullmatch(" ".join(words))):
        name = text.removeprefix("mark") if words[0] == "mark" else text
        return visit_mark(debugger, find_mark(debugger, unquoted(name.strip())))
    if words[:1] == ["prompt"] and len(words) == 2 and moment.episode.is_prompt:
        last = words[1] == "end"
        event = moment.events if last else whole_number(words[1], "the event", high=moment.events)
        debugger.move_to(moment.at(event))
        return where(debugger)
    landing, stop = _destination(debugger.run, words, debugger.progress)
    debugger.timeline = debugger.run
    debugger.move_to(landing)
    return where(debugger, stop)


def _destination(run: Run, words: list[str], progress: Progress) -> tuple[Moment, str | None]:
    """The moment asked for; or the fault that ends the run before it, with "fault"."""
    if words in (["start"], ["end"]):
        return Mover(run, 1 if words == ["end"] else -1, progress).edge(), None
    is_sample = words[:1] == ["sample"]
    words = words[is_sample:]
    if not words:
        raise usage_error("goto")
    what, planned = ("sample", run.num_samples) if is_sample else ("iteration", run.num_iterations)
    if planned == 0:
        raise CommandError(f"this run has no {what}s")
    certain = planned if run.settings else None  # a script may outrun its own num_steps
    number = whole_number(words.pop(0), f"the {what}", high=certain)
    phase = Phase.SAMPLE if is_sample else Phase.FORWARD
    if words and words[0].isalpha() and words[0] != "end" and not is_sample:
        phases = [str(phase) for phase in Phase if phase is not Phase.SAMPLE]
        if words[0] not in phases:
            raise CommandError(f"no phase {words[0]!r:.40}{did_you_mean(words[0], phases)}")
        phase = Phase(words.pop(0))
    if len(words) > 1:
        raise usage_error("goto")
    event = None if words == ["end"] else whole_number(words[0], "the event") if words else 1

    index = run.index_of(number, is_sample, progress)
    episode = None if index is None else run.episode(index, progress)
    events = episode.phases.get(phase, 0) if episode else 0
    if episode and (event or 1) <= events:
        return Moment(episode, phase, event or events), None
    if (episode is None or episode.fault) and (end := Mover(run, 1, progress).edge()).fault:
        return end, "fault"
    if episode is None:
        raise CommandError(f"the run ends before {what} {number}")
    raise CommandError(f"{what} {number} has {events:,} {phase} events")


@command("where", "say where the cursor is", "bt")
def where_command(debugger: Debugger, text: str) -> Result:
    result = where(debugger)
    return Result(result.data, result.text)


@command("up", "select the caller's frame", "u")
def up(debugger: Debugger, text: str) -> Result:
    return _select_frame(debugger, 1)


@command("down", "select the frame that this one called", "d")
def down(debugger: Debugger, text: str) -> Result:
    return _select_frame(debugger, -1)


def _select_frame(debugger: Debugger, way: int) -> Result:
    debugger.depth = max(0, min(debugger.depth + way, len(debugger.moment.stack) - 1))
    frame = debugger.frame
    if frame is None:
        raise CommandError("this event has no call stack")
    data = {"function": frame.function, **line_fields(*frame.site[:2])}
    return Result(data, f"{line_words(*frame.site[:2])} in {frame.function}", routine=True)
