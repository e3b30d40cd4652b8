"""Every contribution to one gradient, a line each, adding up to the total."""

from math import isnan

import numpy as np

from ...canvas.canvas import Canvas, Span, fit
from ...canvas.shades import bar, largest
from ...engine.analysis.ledger import Ledger, Order
from ...engine.analysis.zeros import reaches_loss
from ...engine.recording.episode import Phase
from ...engine.recording.labels import label, place
from ...engine.text import counted, exact
from ...widgets.panel import Panel, dotted, scrolled
from ...widgets.scene import Scene, need
from ...widgets.wording import fit_number, fit_tightly, gradient_spans, position_name

NO_LEDGER = "A draw makes no node, so it has no ledger. S steps back to the last probability."
ORDERS = {
    Order.ARRIVAL: "in order of arrival",
    Order.SIZE: "largest first",
    Order.POSITION: "by position",
}


class Columns:
    """Where each column starts. Narrow panels lose the chart, the step, then the factors."""

    def __init__(self, width: int) -> None:
        self.number = 12 if width >= 100 else 11
        self.steps, self.factors = width >= 90, width >= 72
        self.user = 2 + 11 * self.steps
        fixed = self.user + 8 + self.number * (4 if self.factors else 2)
        self.position = self.user + min(28 if width >= 120 else 24, width - fixed)
        self.local = self.position + 8
        self.share = self.local + 2 * self.number * self.factors
        self.total = self.share + self.number
        self.chart = self.total + self.number + 2


class LedgerPanel(Panel):
    switches = ("order",)

    def __init__(self, heading: str) -> None:
        super().__init__()
        self.heading, self.order = heading, Order.ARRIVAL
        self.ledger: Ledger | None = None
        self.user: int | None = None
        """That of the line under the cursor."""
        self.marked: int | None = None
        """A user whose line the cursor rests on, until it is moved."""

    def open(self, ledger: Ledger | None) -> None:
        self.centre_on(ledger.node if ledger else None)
        self.ledger = ledger

    def move(self, across: int, down: int) -> None:
        """The first arrow key takes hold of the latest line."""
        super().move(0, down if self.held or abs(down) > 1 else 0)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        self.title, self.user = self.heading, None
        ledger, episode, columns = (
            need(self.ledger, NO_LEDGER),
            scene.episode,
            Columns(canvas.width),
        )
        where = str(place(episode, ledger.node))
        self.title = dotted(f"{self.heading} {label(episode, ledger.node)}", where)
        lines = ledger.sorted(self.order).tolist()
        ruled = canvas.height >= min(len(lines) + 4, 12)
        top, room = 1 + ruled, canvas.height - 2 - 2 * ruled
        shown = self.row.window(len(lines), room, self._latest(ledger, lines), margin=room // 3)
        order = f"{ORDERS[self.order]}: o sorts" if len(lines) > 1 else ""
        self.note = dotted(scrolled(shown, len(lines), "uses"), order)

        self._draw_heading(canvas, columns)
        chart, scale = canvas.part(columns.chart, 0), largest(ledger.shares)
        if chart.width >= 8 and scale:
            chart.put(
                0, 0, f"{'0 → ' if chart.width >= 12 else '≤'}{fit_number(scale, 7, 2)}", "dim"
            )
        running = ledger.running(self.order)
        last = max((row for row, line in enumerate(lines) if line < ledger.arrived), default=0)
        if ruled:
            above = [line for line in lines[: shown.start] if line < ledger.arrived]
            text = f"… {counted(shown.start, 'use')} above" if shown.start else _opening(ledger)
            canvas.put(columns.user, 1, text, "dim")
            brought = running[above[-1]] if above else ledger.opening
            _put(canvas, columns, columns.total, 1, brought, "dim")
        for y, row in enumerate(shown, top):
            self._draw_line(canvas, columns, y, scene, ledger, lines[row])
            if (line := lines[row]) < ledger.arrived:
                style = "bad" if ledger.wrong[line] else "bold" * (row == last)
                _put(canvas, columns, columns.total, y, running[line], style)
                if chart.width >= 8 and scale:
                    share = ledger.shares[line]
                    chart.put(0, y, bar(abs(share) / scale, chart.width), share_style(share))
            if row == self.row.index and self.held:
                self.highlight(canvas, y)
        self.pickable(canvas, 0, top, shown)
        y = top + len(shown)
        self.user = int(ledger.users[lines[self.row.index]]) if lines else None
        self.node = self.user if lines and self.held else ledger.node
        if lines and self.held and (line := lines[self.row.index]) < ledger.arrived:
            self.note = dotted(f"share {exact(ledger.shares[line])}", self.note)
        if ruled:
            canvas.put(0, y, "─" * canvas.width, "faint")
        self._draw_total(canvas, y + ruled, scene, ledger)

    def _latest(self, ledger: Ledger, lines: list[int]) -> int:
        found = np.flatnonzero(ledger.users == self.marked)
        if self.order is Order.SIZE or not lines:
            return 0
        return lines.index(found[-1] if len(found) else max(0, ledger.arrived - 1))

    def _draw_heading(self, canvas: Canvas, columns: Columns) -> None:
        if columns.steps:
            canvas.right(columns.user - 2, 0, "step", "dim")
        canvas.put(columns.user, 0, "used by", "dim")
        canvas.put(columns.position, 0, "position", "dim")
        names = ["local", "× upstream", "= share"] if columns.factors else ["share"]
        names.append("total")
        canvas.put(columns.local, 0, "".join(name.rjust(columns.number) for name in names), "dim")

    def _draw_line(
        self, canvas: Canvas, columns: Columns, y: int, scene: Scene, ledger: Ledger, line: int
    ) -> None:
        moment, user, step = scene.moment, int(ledger.users[line]), int(ledger.steps[line])
        arrived, absent = line < ledger.arrived, line >= ledger.expected
        now = moment.phase is Phase.BACKWARD and step == moment.event
        mark = ("▶", "grad bold") if now else ("✓", "good") if arrived else ("○×"[absent], "dim")
        canvas.put(0, y, *(("≠", "bad bold") if ledger.wrong[line] else mark))
        if columns.steps and step:
            canvas.right(columns.user - 2, y, f"{step:,}", "dim")
        ink = "bold" if now else "" if arrived or not moment.backward else "dim"
        room = columns.position - columns.user - 1
        canvas.put(columns.user, y, fit_tightly(label(scene.episode, user), room), ink)
        canvas.put(columns.position, y, fit(position_name(scene, ledger.positions[line]), 8), ink)
        if columns.factors:
            _put(canvas, columns, columns.local, y, ledger.local[line], ink)
        if not arrived:
            x = columns.local + columns.number * columns.factors + 2
            canvas.put(x, y, _why_absent(scene, user, step, absent), "dim")
            return
        if columns.factors:
            x = columns.local + columns.number
            _put(canvas, columns, x, y, ledger.upstream[line], "grad")
        share = ledger.shares[line]
        _put(canvas, columns, columns.share, y, share, share_style(share) + " bold" * now)

    def _draw_total(self, canvas: Canvas, y: int, scene: Scene, ledger: Ledger) -> None:
        moment, waiting = scene.moment, ledger.expected - ledger.arrived
        spans: list[Span] = gradient_spans(moment, ledger.node, brief=canvas.width < 72)
        if not moment.backward and not scene.episode.is_sample:
            made = f"{counted(ledger.count, 'use')} so far" if ledger.count else "no use yet"
            spans = [(f"{made}. ", ""), ("E", "accent bold"), (" runs the backward pass.", "")]
        elif waiting:
            state = f"  {ledger.arrived} of {ledger.expected} in: waits for {waiting}"
            spans = [(exact(ledger.total), "grad"), (state, "dim")]
            if self.focused and not self.held:
                spans += ("  g", "accent bold"), (" gets them", "dim")
        elif ledger.wrong.any():
            spans = [(exact(ledger.total), "grad"), ("  ≠: not grad += share", "bad")]
        canvas.spans(0, y, ("grad  ", "bold"), *spans)


def _put(canvas: Canvas, columns: Columns, x: int, y: int, value: float, style: str) -> None:
    canvas.right(x + columns.number, y, fit_number(value, columns.number - 1), style)


def share_style(share: float) -> str:
    return "dim" if not share or isnan(share) else "grad+" if share > 0 else "grad-"


def _opening(ledger: Ledger) -> str:
    if ledger.node == ledger.moment.episode.loss and ledger.moment.backward:
        return "the loss starts with"
    return "left over from before" if ledger.opening else "starts at"


def _why_absent(scene: Scene, user: int, step: int, never: bool) -> str:
    if scene.episode.is_sample:
        return "no backward pass"
    if never:
        return "backward skips it" if reaches_loss(scene.episode, user) else "no path to the loss"
    if not step:
        return "waits for backward"
    return f"due in {counted(step - scene.moment.steps_done, 'step')}"
