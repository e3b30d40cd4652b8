"""Beside a ledger: its subtotals by token position, and what it shows about backpropagation."""

from ...canvas.canvas import Canvas, fit, wrap
from ...canvas.shades import bar
from ...engine.analysis.ledger import Ledger
from ...engine.analysis.zeros import is_early
from ...engine.recording.labels import label
from ...engine.text import counted, exact, number
from ...widgets.panel import Panel, scrolled
from ...widgets.scene import Scene, need
from ...widgets.wording import fit_number, position_name
from .ledger import NO_LEDGER, share_style

WHY_ADD = (
    "A number that is used more than once moves the loss by each route, and the effects add up. "
    "With =, each use would wipe out the one before."
)
WHY_SORT = (
    "A node hands on its gradient only once, so all its uses must report first. The sort sees "
    "that they do."
)


class SubtotalsPanel(Panel):
    title = "By position"
    ledger: Ledger | None = None

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        ledger = need(self.ledger, NO_LEDGER)
        self.title = f"By position · {label(scene.episode, ledger.node)}"
        positions = [*range(scene.positions), *[-1] * bool((ledger.positions < 0).any())]
        subtotals = [ledger.subtotal(position) for position in positions]
        scale = max((abs(found.share) for found in subtotals if found), default=0)
        used = next((i for i, found in enumerate(subtotals) if found), 0)
        canvas.put(0, 0, f"position{'uses in':>9}{'share':>11}", "dim")
        if scale:
            canvas.put(30, 0, f"0 → {number(scale, 2)}", "dim")
        for row, y in self.rows(canvas, 1, len(positions), used):
            found = subtotals[row]
            canvas.put(0, y, fit(position_name(scene, positions[row]), 8), "" if found else "dim")
            count = f"{found.arrived}/{found.uses}" if found else "·"
            canvas.right(17, y, count, "dim" if found else "faint")
            if found and found.arrived:
                style = share_style(found.share)
                canvas.right(28, y, fit_number(found.share, 10), style)
                canvas.put(30, y, bar(abs(found.share) / (scale or 1), canvas.width - 30), style)
        if not positions:
            canvas.put(0, 1, "no use yet", "dim")
        elif found := subtotals[self.row.index]:
            self.node = found.user
            self.detail = (
                f"{found.arrived} of {counted(found.uses, 'use')} in, adding {exact(found.share)}."
            )
            self.enter_does = f"opens {label(scene.episode, found.user)}"


class LessonsPanel(Panel):
    """The two questions, each answered with the numbers of the ledger at hand."""

    title = "Why"
    ledger: Ledger | None = None

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        ledger, roomy = self.ledger, canvas.height >= 14
        lessons = [
            ("Why +=?", WHY_ADD, _sum_example(scene, ledger) if ledger else ""),
            ("Why a topological sort?", WHY_SORT, _order_example(scene, ledger) if ledger else ""),
        ]
        self.title = f"Why · {label(scene.episode, ledger.node)}" if ledger else "Why"
        lines: list[tuple[str, str]] = []
        for question, rule, example in lessons:
            if roomy:
                lines += [(question, "accent bold"), *_lines(canvas, rule, "dim")]
                lines += [*_lines(canvas, example, ""), ("", "")]
            else:
                lines += _lines(canvas, f"{question} {example or rule}", "")
        if roomy:
            lines.pop()
        self.row.first = self.row.clamp(len(lines) - canvas.height + 1)
        shown = range(self.row.first, min(len(lines), self.row.first + canvas.height))
        self.note = scrolled(shown, len(lines), "lines") or (
            "z: more" * (self.focused and not roomy)
        )
        for y, row in enumerate(shown):
            text, style = lines[row]
            canvas.put(0, y, text, style)
            for question, _, _ in lessons:
                if text.startswith(question):
                    canvas.put(0, y, question, "accent bold")
        if ledger and scene.moment.backward and canvas.height >= len(lines) + 4:
            _draw_order(canvas.part(0, len(lines) + 1), scene, ledger)


def _lines(canvas: Canvas, text: str, style: str) -> list[tuple[str, str]]:
    return [(line, style) for line in wrap(text, canvas.width) if line]


def _sum_example(scene: Scene, ledger: Ledger) -> str:
    uses, arrived = ledger.expected, ledger.arrived
    if scene.episode.is_sample or not uses:
        return ""
    if ledger.wrong.any():
        return (
            f"The shares in so far add up to {number(ledger.opening + _sum(ledger))}, but this "
            f"script's gradient is {number(ledger.total)}. Look at the lines marked ≠."
        )
    if arrived > 1:
        return (
            f"Here {arrived} shares add up to {number(_sum(ledger))}. With = instead, only the "
            f"last would be left: {number(ledger.shares[arrived - 1])}."
        )
    if uses > 1:
        return f"Here {uses} uses each have a share to add. With =, only the last would count."
    so_far = "" if scene.moment.backward else " so far"
    return f"This gets one share{so_far}, so = would do. Most weights get one from every position."


def _sum(ledger: Ledger) -> float:
    return float(sum(ledger.shares[: ledger.arrived].tolist()))


def _order_example(scene: Scene, ledger: Ledger) -> str:
    moment, waiting = scene.moment, ledger.expected - ledger.arrived
    if not (moment.backward and ledger.expected):
        return ""
    last, turn = int(ledger.steps[ledger.expected - 1]), moment.backward.step_of(ledger.node)
    users = ledger.users[: ledger.expected].tolist()
    if (turn is None or turn > last) and any(is_early(moment.backward, user) for user in users):
        return "This script's order is wrong: a use reports before its own gradient is final."
    if turn is None:
        comes = "comes" if waiting else "came"
        return f"No use reports until its own gradient is final. The last {comes} at step {last:,}."
    if turn <= last:
        return f"This script hands it on at step {turn:,}: too soon, as a use reports at {last:,}."
    if waiting:
        return (
            f"Handed on now, its gradient would lack {counted(waiting, 'share')}. The last comes "
            f"at step {last:,}, so its own turn waits until {turn:,}."
        )
    comes = "came" if turn <= moment.steps_done else "comes"
    return f"Its last use reported at step {last:,}. Its own turn {comes} after that, at {turn:,}."


def _draw_order(canvas: Canvas, scene: Scene, ledger: Ledger) -> None:
    """The backward steps from the first report to the node's own turn, as a line."""
    backward, steps = scene.moment.backward, ledger.steps[: ledger.expected].tolist()
    if not (backward and steps):
        return
    turn = backward.step_of(ledger.node)
    first, last = min(steps[0], turn or steps[0]), max(steps[-1], turn or 0)
    marks = dict.fromkeys(steps[ledger.arrived :], ("○", "dim"))
    marks |= dict.fromkeys(steps[: ledger.arrived], ("●", "grad"))
    canvas.put(0, 0, "─" * canvas.width, "faint")
    for step, mark in marks.items():
        canvas.put((step - first) * (canvas.width - 2) // max(1, last - first), 0, *mark)
    if turn:
        x = (turn - first) * (canvas.width - 1) // max(1, last - first)
        canvas.put(x, 0, "◆", "accent bold")
    canvas.put(0, 1, f"step {first:,}", "dim")
    canvas.right(canvas.width, 1, f"{last:,}" * (last > first), "dim")
    key = [("● ", "grad"), ("reported  ", "dim"), ("○ ", "dim"), ("awaited  ", "dim")]
    canvas.spans(0, 2, *key, *([("◆ ", "accent bold"), ("its own turn", "dim")] if turn else []))
