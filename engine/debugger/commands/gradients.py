"""Questions about a gradient: is it right, and why is it what it is?"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from ...analysis.figures import product
from ...analysis.gradcheck import Agreement, Check, gradcheck
from ...analysis.history import count_iterations
from ...analysis.influence import Movement, movement
from ...analysis.why import Story, why
from ...analysis.zeros import ZeroKind
from ...errors import CommandError
from ...recording.backward import Status
from ...recording.episode import Episode
from ...recording.labels import label, name, placed_label, sum_through
from ...text import counted, number
from ..command import Result, command, dispatch
from ..debugger import Debugger
from ..expressions import target

SHOWN = 4
"""Contributions and documents in the text. The data has up to `LISTED`."""
LISTED = 20
PATH_NAMES = 12


@command("gradcheck [EXPR]", "nudge a number, and set the loss's slope beside its gradient")
def gradcheck_command(debugger: Debugger, text: str) -> Result:
    node, _ = _subject(debugger, text, "gradcheck")
    moment, episode = debugger.moment, debugger.moment.episode
    check = gradcheck(debugger.timeline, episode, node, debugger.progress)
    assert episode.backward
    total = episode.backward.grad[node]
    final, carried = moment.grad(node).value == total, total - check.analytic
    lines = [
        f"{placed_label(episode, node)}: {_verdict(episode, check)}",
        f"  analytic  {number(check.analytic, 10):<18}"
        f"at the end of iteration {episode.number}'s backward pass"
        + (f", less the {number(carried)} that it began with" if carried else "")
        + ("" if final else ", not as of the cursor"),
        f"  numeric   {number(check.numeric, 10):<18}"
        f"the loss's slope over a nudge of ±{number(check.slope.nudge, 1)}",
    ]
    data = {
        "node": node,
        "name": label(episode, node),
        "analytic": check.analytic,
        "numeric": check.numeric,
        "ok": check.ok,
        "verdict": str(check.verdict),
        "kink": check.verdict is Agreement.KINK,
        "uncertainty": check.error,
        **check.slope._asdict(),
    }
    return Result(data, "\n".join(lines))


@command("why [EXPR]", "explain a gradient; for a weight, name the documents that moved it most")
def why_command(debugger: Debugger, text: str) -> Result:
    if not text and debugger.subject is None:
        told = dispatch(debugger, "explain")
        return Result(told.data | {"node": None, "name": "draw", "text": told.text}, told.text)
    node, field = _subject(debugger, text, "why")
    moment, episode = debugger.moment, debugger.moment.episode
    story = why(moment, node)
    data, lines = _story_data(episode, story), list(_story_lines(episode, story))
    lines[1:1] = [f"  {note}" for note in story.notes]
    is_weight = node < episode.parameters.count
    if is_weight and field == "grad":
        lines.append(f"`why {label(episode, node)}` names the documents that move it most.")
    elif is_weight:
        moved, words = _documents(debugger, node)
        data["documents"] = [share._asdict() for share in moved.largest]
        data |= {"moved": moved.total, "iterations": moved.iterations, "causal": moved.is_causal}
        lines += words
    explanation = "\n".join(lines)
    return Result(data | {"text": explanation}, explanation)


def _subject(debugger: Debugger, text: str, command_name: str) -> tuple[int, str | None]:
    if text:
        node, field = target(debugger, text)
        if field in ("m", "v"):
            raise CommandError(f"{command_name} takes a number or its .grad, not its .{field}")
        return node, field
    if debugger.subject is not None:
        return debugger.subject, None
    example = label(debugger.moment.episode, 0)
    raise CommandError(f"a draw is not a node: name one, such as `{command_name} {example}`")


def _verdict(episode: Episode, check: Check) -> str:
    culprit = "" if check.culprit is None else placed_label(episode, check.culprit)
    match check.verdict:
        case Agreement.AGREES if abs(check.analytic) < check.error and check.analytic:
            return f"ok, as far as a nudge can tell (it can't see below {number(check.error, 1)})"
        case Agreement.AGREES:
            return "ok, the gradient matches the slope"
        case Agreement.KINK:
            where = f"the ReLU {culprit} is at its kink" if culprit else "the loss has a kink here"
            left, right = number(check.slope.left), number(check.slope.right)
            return f"ok, {where}: the slope is {left} to the left and {right} to the right"
        case Agreement.PINNED:
            return f"not comparable: you set {culprit}, which ignores a nudge but passes gradient"
        case Agreement.DIFFERS:
            return f"MISMATCH, by {number(abs(check.analytic - check.numeric))}"


def _story_data(episode: Episode, story: Story) -> dict[str, Any]:
    def about(node: int) -> dict[str, Any]:
        return {"node": node, "name": label(episode, node)}

    return about(story.node) | {
        "grad": story.grad.value,
        "status": story.grad.status.name.lower(),
        "contributions": [
            about(part.user) | {"local": part.local, "upstream": part.upstream, "share": part.share}
            for part in story.contributions[:LISTED]
        ],
        "path": [about(node) for node in story.path],
        "causes": [cause._asdict() | {"kind": str(cause.kind)} for cause in story.causes],
    }


def _story_lines(episode: Episode, story: Story) -> Iterator[str]:
    yield _opening(episode, story)
    for place, cause in enumerate(story.causes):
        others = f" (and at {counted(cause.places - 1, 'more place')})" * (cause.places > 1)
        yield f"  {'Also,' if place else 'Cause:'} {cause.text}{others}."
    if story.causes:
        return
    for part in story.contributions[:SHOWN]:
        working = f"{number(part.share):>10} = {product(part.local, part.upstream, part.share)}"
        yield f"  {working}  from {placed_label(episode, _destination(episode, part.user))}"
    if rest := story.contributions[SHOWN:]:
        yield f"  {number(sum(part.share for part in rest)):>10} from {len(rest)} more"
    if story.path:
        yield f"  Strongest path: {_path_text(episode, story.path)}"


def _opening(episode: Episode, story: Story) -> str:
    """A gradient that backward hasn't reached is not 0: it isn't there yet."""
    grad, subject = story.grad, placed_label(episode, story.node)
    kind = story.causes[0].kind if story.causes else None
    if kind is ZeroKind.NO_BACKWARD:
        return f"{subject} has no gradient here."
    if grad.status is Status.UNREACHED:
        outlook = "" if kind is ZeroKind.NOT_YET else ", and will be 0"
        return f"The gradient of {subject} is not computed yet{outlook}."
    opening = f"The gradient of {subject} is {number(grad.value)}"
    if grad.status is Status.PARTIAL:
        return f"{opening} so far, from {grad.arrived} of its {counted(grad.uses, 'use')}."
    if story.node == episode.loss:
        return f"{opening}: backward begins here, and the loss moves one for one with itself."
    return f"{opening}." if story.causes else f"{opening}, from {counted(grad.uses, 'use')}."


def _destination(episode: Episode, user: int) -> int:
    """For a nameless term, the variable that it is added into, which has the same gradient."""
    onward = episode.graph.users(episode.graph.uses(user)).tolist()
    if name(episode, user) or len(onward) != 1 or not (whole := sum_through(episode, onward[0])):
        return user
    return whole.partials[-1] if name(episode, whole.partials[-1]) else user


def _path_text(episode: Episode, path: list[int]) -> str:
    """Both ends, and between them the nodes that some variable held."""
    names = filter(None, (name(episode, node) for node in path[1:-1]))
    between = [found for found, _ in groupby(names)]
    if len(between) > PATH_NAMES:
        between[PATH_NAMES // 2 : -PATH_NAMES // 2] = ["…"]
    return " → ".join([label(episode, path[0]), *between, label(episode, path[-1])])


def _documents(debugger: Debugger, param: int) -> tuple[Movement, list[str]]:
    """Over the updates up to the cursor or, where there are none yet, over the whole run."""
    timeline = debugger.timeline
    moment = timeline.in_run(debugger.moment)
    run, episode = timeline.run, moment.episode
    done = episode.number - 1 + moment.is_updated(param)
    if episode.is_sample:
        done = run.trained(moment)
    end = done or count_iterations(run, debugger.progress)
    moved = movement(run, param, end, LISTED, debugger.progress)
    weight, span = label(moment.episode, param), counted(moved.iterations, "iteration")
    if not moved.largest:
        return moved, [f"No document moves {weight} in {span}."]
    opening = f"Training has moved {weight}" if done else f"Training will move {weight}"
    which = "that move it most" if moved.is_causal else "in whose iterations it moves most"
    lines = [f"{opening} by {number(moved.total)} in {span}. The documents {which}:"]
    for share in moved.largest[:SHOWN]:
        lines.append(f"  {number(share.moved):>10}  {share.doc:.60} (iteration {share.iteration})")
    return moved, lines
