"""Each weight is updated once, downhill, from a fresh gradient, and the model learns."""

import ast
from itertools import pairwise

import numpy as np

from ...analysis.influence import fading_fit
from ...analysis.source import own_parts, sides, word
from ...arrays import Floats
from ...capture.episodes import read_state
from ...recording.trace import Site
from ...text import listed
from .. import lines
from ..evidence import FELT, Evidence, Logged
from ..verdict import Severity

EXAMINED = 70
LONG_ENOUGH = 50
"""Iterations. In fewer, noise can hide whether the loss falls."""


def steps(evidence: Evidence) -> None:
    start = evidence.history.index(evidence.updates[0]) if evidence.updates else 0
    history = [x for x in evidence.history[start : start + EXAMINED] if not x.finished.is_ruined]
    updates, (at, goto) = [one for one in history if "updated" in one], _first_update(evidence)
    if evidence.covers("the updates", updates):
        _repeats(evidence, goto)
        _thrown_away(evidence, history, evidence.seen.cleared or at)
        _direction(evidence, updates, at)
        if at:
            _unused_variables(evidence, at, goto)
    why = ", which take two updates to show" * (len(updates) < 2)
    evidence.covers(f"stale gradients{why}", not why)
    _stale(evidence, history, at)


def _first_update(evidence: Evidence) -> tuple[Site | None, str]:
    """Where it writes a weight, and the command that goes there."""
    first = next((one for one in evidence.whole if one.episode.update), evidence.last)
    update = first.episode.update
    return update.site if update else None, f"goto {first.number} adam 1"


def _repeats(evidence: Evidence, goto: str) -> None:
    if not (repeat := evidence.seen.repeat) or evidence.has("aliased-weights"):
        return
    name = repeat.listed_in
    at = name and lines.stored_line(repeat.at.file, name, range(repeat.at.line))
    message = (
        f"each weight of {listed(repeat.groups) or 'one matrix'} is updated "
        f"{repeat.times} times in one step"
        + f", because {name} lists it that often" * bool(name)
        + ": a tied matrix must be listed once"
    )
    evidence.report("updated-twice", "error", at or repeat.at, message, goto)


def _thrown_away(evidence: Evidence, history: list[Logged], at: lines.Where | None) -> None:
    updates = [one for one in history if "used" in one][:3]
    pairs = [(one["grad"], one["used"]) for one in updates]
    if pairs and all(
        abs(grad).max() > FELT and (used == 0).any() and not np.nan_to_num(used).any()
        for grad, used in pairs
    ):
        grad, used = pairs[0]
        param = int(np.where(used == 0, abs(grad), 0).argmax())
        if abs(grad[param]) > FELT:
            message = (
                f"gradients are cleared before the update uses them: the backward pass gives "
                f"{evidence.weight_name(param)} {grad[param]:.6g}, and the update reads 0"
            )
            goto = f"goto {updates[0].number} adam 1"
            evidence.report("discarded-gradient", "error", at, message, goto)
        return
    for this, following in pairwise(evidence.whole):
        episode, later = this.episode, following.episode
        is_alike = this.line(episode.loss or 0) == following.line(later.loss or 0)
        if is_alike and not episode.update and later.update and later.backward:
            lost, own, read = episode.numbers("grad"), later.numbers("grad"), later.update.grad
            assert lost is not None and own is not None
            is_alone = read is not None and np.array_equal(read, own)
            if later.backward.initial is None and is_alone and abs(lost).max(initial=0) > FELT:
                message = (
                    f"iteration {this.number}'s gradients are cleared before any update: "
                    "to add up a batch, clear them once, after the update"
                )
                goto = f"goto {this.number} backward end"
                evidence.report("discarded-gradient", "warning", at, message, goto)
                return


def _direction(evidence: Evidence, updates: list[Logged], at: Site | None) -> None:
    moves: list[tuple[Logged, Floats, Floats]] = []
    for one in updates:
        grad, change = one["grad"], one["updated"] - one["data"]
        if (felt := (abs(grad) > FELT) & (change != 0)).any():
            moves.append((one, grad * felt, change))
        if len(moves) == 3:
            break
    if not moves:
        return
    one, grad, change = moves[0]
    loss, own = one.finished.loss or 0, evidence.unfolded(one)
    is_plain = (grad * change > 0).sum() > 0.9 * np.count_nonzero(grad)
    climbs = is_plain and all(grad @ change > 0 for _, grad, change in moves)
    if evidence.maximised and not climbs:
        message = (
            f"the loss lacks its minus: it is the targets' log-probability, {loss:.4g}, so "
            "lowering it makes the right tokens less likely"
        )
        line, goto = evidence.maximised
        evidence.report("wrong-loss", "error", line, message, goto)
    elif climbs and not evidence.maximised:
        param = int((grad * change).argmax())
        message = (
            f"the update goes uphill: {evidence.weight_name(param)} has gradient {grad[param]:.4g} "
            f"and moves by {change[param]:+.4g}, which raises the loss. It should subtract"
        )
        severity: Severity = "error" if loss > 0 else "warning"  # a reward may be meant
        update = own.update if own else None
        event = min(update.event_of[param], len(update.order)) if update else "end"
        evidence.report("uphill", severity, at, message, f"goto {one.number} adam {event}")


def _stale(evidence: Evidence, history: list[Logged], at: Site | None) -> None:
    for a, b in pairwise(i for i, one in enumerate(history) if "updated" in one):
        this, following = history[a : a + 2]
        if not all("initial" in one for one in history[a + 1 : b + 1]):
            continue
        met = following["initial"]
        if (known := evidence.unfolded(following)) and (backward := known.backward):
            met = met * (backward.initial is not None and backward.initial[: len(met)] != 0)
        elif evidence.whole and evidence.whole[0].episode.recording.watched:
            continue  # its backward pass may begin by clearing them
        moved = this["updated"] != this["data"]
        is_kept = (met == this["grad"]) | (met == this["used"])
        if (stale := moved & is_kept & (abs(met) > FELT)).any():
            param, number = int((abs(met) * stale).argmax()), following.number
            message = (
                f"gradients aren't cleared between updates: {evidence.weight_name(param)} "
                f"still holds {met[param]:.6g} as iteration {number}'s backward pass begins "
                f"({stale.sum():,} weights carry one over)"
            )
            evidence.report("stale-gradient", "error", at, message, f"goto {number} backward 1")
            return


def _unused_variables(evidence: Evidence, at: Site, goto: str) -> None:
    """A step size that the training loop works out from the update's own, and then never uses."""
    parts, loop = [*ast.walk(lines.tree(at.file))], lines.outer_loop(at)
    prints = [part for part in parts if isinstance(part, ast.Call) and word(part.func) == "print"]
    printed = {inner for part in prints for inner in ast.walk(part)}
    reads = [x for x in parts if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Load)]
    read = {x.id for x in reads if x not in printed}
    in_update = {x.id for x in reads if at.line <= x.lineno <= at.end_line}
    for target, value in sides(own_parts(loop)) if loop else ():
        sources = [x.id for x in ast.walk(value) if isinstance(x, ast.Name) and x.id in in_update]
        is_unused = isinstance(target, ast.Name) and target.id not in read
        if is_unused and sources and isinstance(value, ast.BinOp) and target.lineno <= at.line:
            message = (
                f"{word(target)} is worked out for each step, but the update never reads it, and "
                f"uses {sources[0]} as it is"
            )
            evidence.report("unused-variable", "warning", at, message, goto)
            return


def state(evidence: Evidence) -> None:
    """An optimizer keeps a × its last value + b × the gradient or its square, with a ≤ 1."""
    updated = [one for one in evidence.whole if (u := one.episode.update) and u.state][1:]
    if not evidence.covers("the optimizer's state" + ", if it keeps any" * (not updated), updated):
        return
    episode, update = updated[0].episode, updated[0].episode.update
    assert update and update.grad is not None
    earlier = next(one.finished for one in evidence.history if one.finished.state)
    old, grad = read_state(episode.process, earlier), np.nan_to_num(update.grad)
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
        evidence.report("optimizer-state", "error", at or update.site, message, goto)
    elif lost := [name for name, (kept, new) in fits.items() if abs(kept) < 1e-9 and 0 < new < 0.5]:
        message = (
            f"{listed(lost)} keeps nothing from the step before: is it made anew for each step?"
        )
        at = lines.stored_line(update.site.file, lost[0], range(update.lines.start))
        evidence.report("optimizer-state", "warning", at or update.site, message, goto)


def _fit(before: Floats, after: Floats, grad: Floats) -> tuple[float, float] | None:
    if np.count_nonzero(before) <= 2:  # any two factors would fit
        return None
    fits = (fading_fit(before, new, after) for new in (grad, grad**2))
    return next((fit[:2] for fit in fits if fit and fit.is_unique), None)


def learning(evidence: Evidence) -> None:
    losses = np.array([one.finished.loss for one in evidence.history], float)
    is_long = len(losses) >= LONG_ENOUGH and not evidence.has()
    if not evidence.covers("whether the model learns", is_long) or losses[0] <= 0:
        return
    start = evidence.even_loss or losses[:3].mean()
    end = losses[-len(losses) // 5 :].mean()
    if end > 0.98 * start:
        has_diverged = bool(evidence.even_loss) and end > 1.5 * max(start, losses[:3].mean())
        message = (
            f"the model doesn't learn: the loss averages {end:.3g} over the last fifth of "
            f"{len(losses):,} iterations, against {start:.3g} "
            f"{'for an even guess' if evidence.even_loss else 'at the start'}. "
            f"Is the {'learning rate too large' if end > 1.1 * start else 'step too small'}?"
        )
        at, goto = _first_update(evidence)[0], f"goto {evidence.history[-1].number} forward end"
        evidence.report("not-learning", "error" if has_diverged else "warning", at, message, goto)
