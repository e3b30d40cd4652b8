"""Which of an optimizer's numbers first differs, once a weight has been seen to move wrongly."""

from collections.abc import Callable, Container, Mapping

import numpy as np

from ..arrays import Floats, Ints
from ..capture.episodes import ScriptEpisode
from ..capture.messages import SourceLine
from ..recording.episode import Episode, Phase
from ..recording.labels import label
from ..recording.moment import Moment
from ..text import counted
from .difference import Difference, apart, common_ratio, figures_at, pattern
from .statements import GRADIENT, feeding

WEIGHTS_COMPARED = 300
MOVE_ROUNDING = 1e-8
"""A move is what is left of a weight less its old value, so it has fewer good digits."""
MEANINGS = {
    "grad": "the gradient as the update reads it",
    "lr_t": "the learning rate",
    "m": "Adam's average gradient",
    "v": "Adam's average squared gradient",
    "m_hat": "Adam's average gradient, corrected for its bias",
    "v_hat": "Adam's average squared gradient, corrected for its bias",
}
Working = Mapping[str, Floats]


def working_of(episode: Episode, weights: Ints) -> dict[str, Floats]:
    """The numbers that a script's update had to hand, for some weights."""
    update = episode.update
    assert update and update.working
    rows = [update.working(weight) for weight in weights.tolist()]
    names = dict.fromkeys(name for row in rows for name in row if name not in ("data", "m", "v"))
    found = {name: np.array([row.get(name, np.nan) for row in rows], float) for name in names}
    return found | {name: after[weights] for name, (_, after) in update.state.items()}


def update_difference(
    got: ScriptEpisode,
    weights: Ints,
    moves: Floats,
    working: Callable[[Ints], Working],
    by_name: bool = False,
) -> Difference:
    """`moves` are those expected of `weights`, and `working` gives the expected numbers at some
    places in both. Without `by_name`, those are the original's, under its own names."""
    update = got.update
    assert update
    made = (update.data - got.graph.data[: len(update.data)])[weights]
    wrong = np.flatnonzero(apart(moves, made, MOVE_ROUNDING))
    wrong = wrong[update.event_of[weights[wrong]].argsort(kind="stable")]
    file, line = update.site[:2]

    def at(place: int) -> Difference:
        weight = int(weights[place])
        event = min(int(update.event_of[weight]), got.phases[Phase.ADAM])
        name, what = f"change of {label(got, weight)}", "how far the update moves a weight"
        figures = figures_at(moves, made, place)
        return Difference(Moment(got, Phase.ADAM, event), update.site, name, what, *figures, weight)

    found = at(wrong[0])
    if missed := np.count_nonzero(update.event_of[weights[wrong]] > len(update.order)):
        note = f"the update leaves out {counted(int(missed), 'weight')}"
        return at(wrong[-1])._replace(pattern=note)

    places, lines = wrong[:: len(wrong) // WEIGHTS_COMPARED + 1], feeding(got.source(file), line)
    ours, held = working(places), working_of(got, weights[places])
    theirs = {name: held[name] for name in (*lines, GRADIENT) if name in held}
    ratio = common_ratio(moves, made)
    same_names = [(name, name) for name in theirs if name in ours]
    for due, own in same_names if by_name else _pairs(ours, theirs, update.state, ratio):
        a, b = ours[due], theirs[own]
        if np.isfinite(b).all() and not _equal(a, b):
            first = int(apart(a, b, MOVE_ROUNDING, 0).argmax())
            found, is_shared = at(places[first]), np.ptp(a) == 0 == np.ptp(b) and len(a) > 1
            return found._replace(
                line=SourceLine(file, lines.get(own, line)),
                name=own if is_shared else found.name.replace("change", own, 1),
                what=MEANINGS.get(due, "a number that the update uses"),
                expected=float(a[first]),
                got=float(b[first]),
                pattern=pattern(a[:1], b[:1]) if is_shared else pattern(a, b),
            )
    if ratio and not by_name and _equal(ours["lr_t"] * ratio, ours["learning_rate"]):
        return found._replace(pattern=f"{found.pattern}, as if the learning rate never ran down")
    return found


def _equal(a: Floats, b: Floats) -> bool:
    return not apart(a, b, MOVE_ROUNDING, 0).any()


def _pairs(
    ours: Working, theirs: Working, kept: Container[str], ratio: float | None
) -> list[tuple[str, str]]:
    """Each of the original's numbers that the script lacks, with the script's that is most like
    it. `kept` are those that outlast a step, and `ratio` is that of the moves, if they have one."""
    strays = {n: x for n, x in theirs.items() if not any(_equal(y, x) for y in ours.values())}
    missing = [n for n in MEANINGS if not any(_equal(ours[n], x) for x in theirs.values())]
    pairs = [(GRADIENT, GRADIENT)] * (GRADIENT in theirs)
    for name in missing:
        for own, numbers in strays.items():
            if name == GRADIENT or (name in ("m", "v")) != (own in kept):
                continue
            if ratio is not None:  # a factor in the variable must account for that in the move
                factor = common_ratio(ours[name], numbers)
                effect = abs(factor) ** -0.5 if factor and name.startswith("v") else factor
                is_like = bool(effect) and abs((effect or 0) / ratio - 1) < 1e-6
            else:
                is_like = name != "lr_t" and _distance(ours[name], numbers) < 1.5
            if is_like:
                pairs.append((name, own))
                break
    return pairs


def _distance(a: Floats, b: Floats) -> float:
    """The spread of the logarithm of their ratios; infinite if their signs don't agree."""
    with np.errstate(all="ignore"):
        logs = np.log(b / a)
    usable = np.isfinite(logs)
    return float(logs[usable].std()) if usable.mean() > 0.7 and np.ptp(b) else np.inf
