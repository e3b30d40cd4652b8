"""Phrases that several panels share."""

import re

from ..canvas.canvas import Span, fit, width_of
from ..engine.recording.backward import Status
from ..engine.recording.cells import line_words
from ..engine.recording.episode import Phase
from ..engine.recording.moment import Moment
from ..engine.text import counted, exact, number, visible
from .scene import Scene

NO_NODE = "A draw makes no node. S steps back to the last probability."


def gradient_spans(moment: Moment, node: int, brief: bool = False) -> list[Span]:
    """A node's exact gradient as of the cursor, and whether it is unreached, partial or final."""
    value, status, arrived, uses = moment.grad(node, cleared=False)
    episode = moment.episode
    if episode.is_sample:
        return [("none: sampling has no backward pass" if not brief else "none", "dim")]
    if status is Status.UNREACHED:
        why = f"0 of {counted(uses, 'use')} in" if uses else "backward hasn't begun"
        return [("unreached" if brief else f"unreached: {why}", "dim")]
    if status is Status.PARTIAL:
        state = f"partial ({arrived} of {uses} uses in)"
    elif node == episode.loss:
        state = "final: backward starts here"
    elif uses == 0:
        state = "final: it doesn't reach the loss"
    elif (left := moment.grad(node).value) != value:
        state = f"final: the update has since {'changed' if left else 'cleared'} it"
    else:
        state = "final (its 1 use is in)" if uses == 1 else f"final (all {uses} uses in)"
    if brief:
        state = f"partial {arrived}/{uses}" if status is Status.PARTIAL else "final"
    return [(exact(value), "grad"), (f"  {state}", "dim")]


def fit_label(label: str, width: int) -> str:
    """A node's label in exactly this width. The layer's name goes first, since indices say more."""
    return fit(re.sub(r"layer\d+\.", "", label) if width_of(label) > width else label, width)


def fit_tightly(label: str, width: int) -> str:
    """Like `fit_label`, but where that would cut it, wq and fc1 are names enough."""
    if "…" not in (text := fit_label(label, width))[-2:]:
        return text
    return fit_label(re.sub(r"attn_(?=w.\[)|mlp_(?=fc)", "", label), width)


def fit_number(value: float, width: int, digits: int = 4) -> str:
    """As many significant digits as fit. Unlike `short`, it keeps the size of a tiny number."""
    texts = (number(value, fewer) for fewer in range(digits, 0, -1))
    return next((text for text in texts if len(text) <= width), number(value, 1))


def position_name(scene: Scene, position: int | None) -> str:
    """A position's number and its token."""
    if position is None or position < 0:
        return " –"
    return f"{position:>2} {scene.position_label(position) if scene.episode.tokens else ''}"


def head_name(index: int, layers: int, heads: int) -> str:
    """`index` counts heads on through the layers."""
    return f"L{index // heads} H{index % heads}" if layers > 1 else f"head {index}"


def not_found(*names: str) -> str:
    """Why a panel is empty for a user's script."""
    return f"Not found in this script: looked for {' and '.join(names)}."


def source_line(scene: Scene, node: int) -> str:
    """The line that made a node, to quote where no known formula fits its numbers."""
    if (site := scene.episode.site(node)) is None:
        return "a line that isn't known"
    text = scene.timeline.source(site.file).split("\n")[site.line - 1]
    return f"{line_words(*site[:2])}: {visible(text.strip())}"


def document_note(scene: Scene) -> str:
    """For a title: which document of a batch is on show."""
    count = len(scene.batch)
    return f" · document {scene.batch.index(scene.episode) + 1} of {count}" if count > 1 else ""


def mid_backward(moment: Moment) -> bool:
    """Whether gradients are still arriving."""
    return moment.phase is Phase.BACKWARD and moment.event < moment.events


def when_gradients(moment: Moment) -> str:
    """Why no gradient shows, and what brings some."""
    if moment.episode.is_sample:
        return "sampling has no gradients: E goes back to some"
    if Phase.BACKWARD not in moment.episode.phases and moment.episode.fault:
        return "no gradients: a fault comes first"
    if moment.phase is Phase.ADAM:
        return "no gradients here: E goes back to them"
    return "no gradients yet: E runs backward to its end"


def percent(share: float) -> str:
    """A probability in five cells. Only 0 and 1 themselves are shown as 0% and 100%."""
    if share != share:
        return "    ·"
    if share in (0, 1):
        return f"{share:5.0%}"
    return "<0.1%" if share < 0.0005 else f"{min(share, 0.999):5.1%}"


def loss_text(loss: float | None) -> str:
    """A loss in five cells."""
    if loss is None or loss != loss:
        return "    ·"
    if -9999 < loss < 0:
        return f"−{-loss:.{(loss > -9.99) + (loss > -99.9)}f}".rjust(5)
    return f"{abs(loss):5.{3 if loss < 9.99 else 1}f}" if 0 <= loss < 999 else f"{loss:5.0g}"
