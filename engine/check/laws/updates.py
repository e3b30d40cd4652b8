"""Each weight is updated once, downhill, from a fresh gradient, and the model learns."""

import ast
from itertools import pairwise

import numpy as np

from ...arrays import Floats
from ...capture.episodes import read_state
from ...capture.messages import Finished, SourceLine
from .. import lines
from ..evidence import FELT, Evidence, Specimen, listed
from ..verdict import Severity

EXAMINED = 70
LONG_ENOUGH = 50
"""Iterations. In fewer, noise can hide whether the loss falls."""


def steps(evidence: Evidence) -> None:
    updated = [one for one in evidence.whole if one.episode.update]
    start = next((i for i, one in enumerate(evidence.history) if "updated" in one.numbers), 0)
    history = [one for one in evidence.history[start : start + EXAMINED] if not one.is_ruined]
    count = sum("updated" in one.numbers for one in history)
    if not evidence.covers("the updates", count):
        evidence.covers("stale gradients, which take two updates to show", False)
        return
    first = (updated or [evidence.last])[0]
    update = first.episode.update
    at = SourceLine(*update.site[:2]) if update else None
    _repeats(evidence, first)
    _thrown_away(evidence, history, at)
    _direction(evidence, history, at)
    if evidence.covers(
        "stale gradients" + ", which take two updates to show" * (count < 2), count > 1
    ):
        _stale(evidence, history, at)
    if update and at:
        _unused_variables(evidence, first, at, range(update.site.line, update.site.end_line + 1))


def _number(evidence: Evidence, finished: Finished) -> int:
    return evidence.iterations[0].episode.number + evidence.history.index(finished)


def _repeats(evidence: Evidence, first: Specimen) -> None:
    if not (repeat := evidence.seen and evidence.seen.repeat) or evidence.has("aliased-weights"):
        return
    name = repeat.listed_in
    at = name and lines.stored_line(repeat.at.file, name, range(repeat.at.line))
    message = (
        f"each weight of {listed(repeat.groups) or 'one matrix'} is updated "
        f"{repeat.times} times in one step"
        + f", because {name} lists it that often" * bool(name)
        + ": a tied matrix must be listed once"
    )
    goto = f"goto {first.episode.number} adam 1"
    evidence.report("updated-twice", "error", at or repeat.at, message, goto)


def _thrown_away(evidence: Evidence, history: list[Finished], at: SourceLine | None) -> None:
    at, name = (evidence.seen and evidence.seen.cleared) or at, evidence.iterations[0].weight_name
    updates = [one for one in history if "used" in one.numbers][:3]
    pairs = [(evidence.numbers(one, "grad"), evidence.numbers(one, "used")) for one in updates]
    if pairs and all(
        abs(grad).max() > FELT and (used == 0).any() and not np.nan_to_num(used).any()
        for grad, used in pairs
    ):
        grad, used = pairs[0]
        param = int(np.where(used == 0, abs(grad), 0).argmax())
        if abs(grad[param]) > FELT:
            message = (
                f"gradients are cleared before the update uses them: the backward pass gives "
                f"{name(param)} {grad[param]:.6g}, and the update reads 0"
            )
            goto = f"goto {_number(evidence, updates[0])} adam 1"
            evidence.report("discarded-gradient", "error", at, message, goto)
        return
    for this, following in pairwise(evidence.whole):
        episode, backward = this.episode, following.episode.backward
        is_alike = this.line(episode.loss or 0) == following.line(following.episode.loss or 0)
        if is_alike and not episode.update and following.episode.update and backward:
            grad, read = evidence.numbers(episode.finished, "grad"), following.episode.update.grad
            is_alone = read is not None and np.array_equal(
                read, evidence.numbers(following.episode.finished, "grad")
            )
            if backward.initial is None and is_alone and abs(grad).max(initial=0) > FELT:
                message = (
                    f"iteration {episode.number}'s gradients are cleared before any update: "
                    "to add up a batch, clear them once, after the update"
                )
                goto = f"goto {episode.number} backward end"
                evidence.report("discarded-gradient", "warning", at, message, goto)
                return


def _direction(evidence: Evidence, history: list[Finished], at: SourceLine | None) -> None:
    moves: list[tuple[Finished, Floats, Floats]] = []
    for one in (one for one in history if "updated" in one.numbers):
        grad = evidence.numbers(one, "grad")
        change = evidence.numbers(one, "updated") - evidence.numbers(one, "data")
        if (felt := (abs(grad) > FELT) & (change != 0)).any() and len(moves) < 3:
            moves.append((one, grad * felt, change))
    if not moves:
        return
    (one, grad, change), name = moves[0], evidence.iterations[0].weight_name
    is_plain = (grad * change > 0).sum() > 0.9 * np.count_nonzero(grad)
    climbs = is_plain and all(grad @ change > 0 for _, grad, change in moves)
    if evidence.maximised and not climbs:
        message = (
            f"the loss lacks its minus: it is the targets' log-probability, {one.loss:.4g}, so "
            "lowering it makes the right tokens less likely"
        )
        evidence.report(
            "wrong-loss", "error", evidence.maximised[0], message, evidence.maximised[1]
        )
    elif climbs and not evidence.maximised:
        param = int((grad * change).argmax())
        message = (
            f"the update goes uphill: {name(param)} has gradient {grad[param]:.4g} and moves by "
            f"{change[param]:+.4g}, which raises the loss. It should subtract"
        )
        severity: Severity = "error" if (one.loss or 0) > 0 else "warning"  # a reward may be meant
        own = next((x.episode.update for x in evidence.whole if x.episode.finished is one), None)
        event = min(own.event_of[param], len(own.order)) if own else "end"
        goto = f"goto {_number(evidence, one)} adam {event}"
        evidence.report("uphill", severity, at, message, goto)


def _stale(evidence: Evidence, history: list[Finished], at: SourceLine | None) -> None:
    specimens = {id(one.episode.finished): one for one in evidence.whole}
    for a, b in pairwise(i for i, one in enumerate(history) if "updated" in one.numbers):
        this, following = history[a : a + 2]
        if not all("initial" in one.numbers for one in history[a + 1 : b + 1]):
            continue
        met = evidence.numbers(following, "initial")
        if (known := specimens.get(id(following))) and (backward := known.episode.backward):
            met = met * (backward.initial is not None and backward.initial[: len(met)] != 0)
        elif evidence.whole and evidence.whole[0].episode.recording.watched:
            continue  # its backward pass may begin by clearing them
        moved = evidence.numbers(this, "updated") != evidence.numbers(this, "data")
        is_kept = (met == evidence.numbers(this, "grad")) | (met == evidence.numbers(this, "used"))
        if (stale := moved & is_kept & (abs(met) > FELT)).any():
            param, number = int((abs(met) * stale).argmax()), _number(evidence, following)
            message = (
                f"gradients aren't cleared between updates: "
                f"{evidence.iterations[0].weight_name(param)} "
                f"still holds {met[param]:.6g} as iteration {number}'s backward pass begins "
                f"({stale.sum():,} weights carry one over)"
            )
            evidence.report("stale-gradient", "error", at, message, f"goto {number} backward 1")
            return


def _unused_variables(evidence: Evidence, first: Specimen, at: SourceLine, body: range) -> None:
    """A step size that the training loop works out from the update's own, and then never uses."""
    parts = [*ast.walk(lines.tree(at.file))]
    printed = {
        inner
        for part in parts
        if isinstance(part, ast.Call) and getattr(part.func, "id", "") == "print"
        for inner in ast.walk(part)
    }
    reads = [x for x in parts if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Load)]
    read = {x.id for x in reads if x not in printed}
    in_update = {x.id for x in reads if x.lineno in body}
    for loop in lines.loops_around(at)[:1]:
        for target, value in lines.assignments(loop):
            sources = [
                x.id for x in ast.walk(value) if isinstance(x, ast.Name) and x.id in in_update
            ]
            is_unused = isinstance(target, ast.Name) and target.id not in read
            if is_unused and sources and isinstance(value, ast.BinOp) and target.lineno <= at.line:
                message = (
                    f"{ast.unparse(target)} is worked out for each step, but the update never "
                    f"reads it, and uses {sources[0]} as it is"
                )
                goto = f"goto {first.episode.number} adam 1"
                evidence.report("unused-variable", "warning", at, message, goto)
                return


def state(evidence: Evidence) -> None:
    """An optimizer keeps a × its last value + b × the gradient or its square, with a ≤ 1."""
    updated = [one for one in evidence.whole if (u := one.episode.update) and u.state][1:]
    if not evidence.covers(
        "the optimizer's state, if it keeps any" if not updated else "the optimizer's state",
        updated,
    ):
        return
    episode = updated[0].episode
    update, process = episode.update, episode.process
    assert update and update.grad is not None
    earlier = next(one for one in evidence.history if one.state)
    old, grad = read_state(process, earlier), np.nan_to_num(update.grad)
    fits = {
        name: fit
        for name, (_, after) in update.state.items()
        if name in old and (fit := _fit(old[name][1], after, grad))
    }
    goto = f"goto {episode.number} adam 1"
    if growing := [name for name, (kept, new) in fits.items() if kept > 1 + 1e-6 and new > 1e-9]:
        factors = " and ".join(f"{name} by {fits[name][0]:.4g}" for name in growing)
        message = (
            f"the optimizer's state blows up: besides adding the gradient, this step multiplies "
            f"{factors}, where an average keeps less than it had. "
            "A bias correction mustn't be stored"
        )
        at = lines.stored_line(update.site.file, growing[0], update.lines)
        evidence.report(
            "optimizer-state", "error", at or SourceLine(*update.site[:2]), message, goto
        )
    elif lost := [name for name, (kept, new) in fits.items() if abs(kept) < 1e-9 and 0 < new < 0.5]:
        message = (
            f"{listed(lost)} keeps nothing from the step before: is it made anew for each step?"
        )
        at = lines.stored_line(update.site.file, lost[0], range(update.lines.start))
        evidence.report(
            "optimizer-state", "warning", at or SourceLine(*update.site[:2]), message, goto
        )


def _fit(before: Floats, after: Floats, grad: Floats) -> tuple[float, float] | None:
    for new in grad, grad**2:
        columns = np.stack([before, new], 1)
        if np.count_nonzero(before) > 2 and np.isfinite(columns).all() and np.isfinite(after).all():
            factors, _, rank, _ = np.linalg.lstsq(columns, after)
            if rank == 2 and abs(columns @ factors - after).max() <= 1e-9 * abs(after).max():
                return float(factors[0]), float(factors[1])
    return None


def learning(evidence: Evidence) -> None:
    losses = np.array([one.loss for one in evidence.history], float)
    is_long = len(losses) >= LONG_ENOUGH and not evidence.has()
    if not evidence.covers("whether the model learns", is_long) or losses[0] <= 0:
        return
    start = evidence.even_loss or losses[:3].mean()
    end = losses[-len(losses) // 5 :].mean()
    if end > 0.98 * start:
        update = next((one.episode.update for one in evidence.whole if one.episode.update), None)
        has_diverged = bool(evidence.even_loss) and end > 1.5 * max(start, losses[:3].mean())
        message = (
            f"the model doesn't learn: the loss averages {end:.3g} over the last fifth of "
            f"{len(losses):,} iterations, against {start:.3g} "
            + ("for an even guess" if evidence.even_loss else "at the start")
            + (
                ". Is the learning rate too large?"
                if end > 1.1 * start
                else ". Is the step too small?"
            )
        )
        goto = f"goto {_number(evidence, evidence.history[-1])} forward end"
        at = SourceLine(*update.site[:2]) if update else None
        evidence.report("not-learning", "error" if has_diverged else "warning", at, message, goto)
