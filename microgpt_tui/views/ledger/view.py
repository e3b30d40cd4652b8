"""The ledger view: where a gradient comes from, and the ledger that it goes on to."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from ...canvas.canvas import Rect
from ...engine.analysis.attribution import logit_of
from ...engine.analysis.ledger import Ledger, Order, busiest_operand
from ...engine.debugger.location import goto_command
from ...engine.recording.episode import Phase
from ...engine.recording.moment import Moment
from ...widgets.controls import Controls
from ...widgets.panel import Key, Layout, Panel, View
from ...widgets.scene import Scene
from .attribution import PartsPanel, SourcesPanel
from .ledger import LedgerPanel
from .notes import LessonsPanel, SubtotalsPanel
from .waterfall import WaterfallPanel

LESSONS, CHART = 22, 9
"""The rows that each of these panels needs."""


class LedgerView(View):
    def __init__(self) -> None:
        self.own, self.onward = LedgerPanel("Ledger of"), LedgerPanel("It adds to")
        self.subtotals, self.lessons = SubtotalsPanel(), LessonsPanel()
        self.waterfall = WaterfallPanel()
        self.sources = SourcesPanel()
        self.parts = PartsPanel(self.sources)
        self.panels = [self.own, self.onward, self.waterfall, self.subtotals, self.lessons]
        self.panels += self.sources, self.parts

        def of_gradient(scene: Scene) -> bool:
            return not self._splits_logit

        def of_logit(scene: Scene) -> bool:
            return self._splits_logit

        left, right, turn = ("left", "h"), ("right", "l"), self._turn
        self.keys = [
            Key(("o",), "sort", "sort by arrival, size or position", self._sort, 2, of_gradient),
            Key(left, "operand", "open the operand's ledger", self._to_operand, 5, of_gradient),
            Key(right, "user", "open the user's ledger", self._to_user, 5, of_gradient),
            Key(
                ("a",),
                "arrival",
                "travel to where this share arrives",
                self._arrive,
                6,
                of_gradient,
            ),
            Key(("v",), "gradient/logit", "split a gradient, or a logit", self._switch, 2),
            Key((">",), "token", "split the next logit down", partial(turn, 1), 1, of_logit),
            Key(("<",), "", "split the next logit up", partial(turn, -1), 0, of_logit),
        ]

    def answer(self, scene: Scene, command: str, data: Mapping[str, Any]) -> None:
        self.bring_forward(self.sources)
        self.parts.release()
        if logit := logit_of(scene.moment.episode, data["node"]):
            self.sources.asked = scene.moment, logit

    @property
    def _splits_logit(self) -> bool:
        return self.focused in (self.sources, self.parts)

    def _switch(self, controller: Controls) -> None:
        self.focus_on(self.own if self._splits_logit else self.sources)

    def _turn(self, way: int, controller: Controls) -> None:
        if self._splits_logit:
            self.sources.turn(controller.scene, way)

    def prepare(self, scene: Scene) -> None:
        node, own, onward = None if self._splits_logit else scene.node, None, None
        if self._splits_logit:
            self.sources.prepare(scene)
        if node is not None:
            own, onward = Ledger.of(scene.moment, node), busiest_operand(scene.moment, node)
        self.own.open(own)
        self.onward.open(onward)
        self.onward.marked = node
        # One use shows nothing about adding up, so the operand's ledger is shown instead.
        example = onward if own and onward and own.expected <= 1 < onward.expected else own
        self.subtotals.ledger = self.lessons.ledger = self.waterfall.ledger = example

    def layout(self, area: Rect, scene: Scene) -> Layout:
        """The chart takes whatever room the others leave. Tab brings in any that is left out."""
        if self._splits_logit and area.width < 76:
            return [(self.focused, area)]
        if self._splits_logit:
            return list(zip((self.sources, self.parts), area.columns(None, None)))
        if wide := area.width >= 140 and area.height >= 26:
            left, right = area.columns(None, area.width * 5 // 16)
            high = min(max(scene.positions, 1) + 4, area.height - 20)
            subtotals, last = right.rows(high, None)
            layout = [*self._ledgers(left), (self.subtotals, subtotals)]
        else:
            left, last = area.rows(None, max(6, area.height * 3 // 10))
            layout = self._ledgers(left)
        placed = [panel for panel, _ in layout]
        if self.waterfall not in placed and last.height >= LESSONS + CHART and wide:
            lessons, chart = last.rows(LESSONS, None)
            return [*layout, (self.lessons, lessons), (self.waterfall, chart)]
        return [*layout, (self.lessons if self.focused in placed else self.focused, last)]

    def _ledgers(self, area: Rect) -> Layout:
        """Both where they fit. The node's own takes the room that it needs first."""
        frame = 6 if area.height >= 20 else 4
        tables = [
            self.own,
            *[self.onward] * bool(self.onward.ledger or self.focused is self.onward),
        ]
        needs = [(table.ledger.count if table.ledger else 1) + frame for table in tables]
        if area.height - sum(needs) >= CHART:
            panels: list[Panel] = [*tables, self.waterfall]
            return list(zip(panels, area.rows(*needs, None)))
        if len(tables) == 1 or (area.height < 20 and area.height - needs[0] < 5):
            return [(self._table, area)]
        top, bottom = area.rows(min(needs[0], area.height - max(5, area.height // 4)), None)
        return [(self.own, top), (self.onward, bottom)]

    @property
    def _table(self) -> LedgerPanel:
        return self.onward if self.focused is self.onward else self.own

    def _sort(self, controller: Controls) -> None:
        orders = list(Order)
        order = orders[(orders.index(self.own.order) + 1) % len(orders)]
        for panel in self.own, self.onward:
            panel.order = order
            panel.release()

    def _to_operand(self, controller: Controls) -> None:
        if self._splits_logit:
            self.focus_on(self.sources)
        elif self.focused is self.waterfall:
            self.waterfall.move(-1, 0)
        elif self.onward.ledger:
            self._open(controller, self.onward.ledger.node)

    def _to_user(self, controller: Controls) -> None:
        if self._splits_logit:
            self.focus_on(self.parts)
        elif self.focused is self.waterfall:
            self.waterfall.move(1, 0)
        elif self._table.user is not None:
            self._open(controller, self._table.user)

    def _open(self, controller: Controls, node: int) -> None:
        if controller.scene.selected != node:
            controller.selection.select(node)
        self.focus = 0

    def _arrive(self, controller: Controls) -> None:
        """The ledger is pinned, so that it is still the one on screen at the far end."""
        ledger, user = self._table.ledger, self._table.user
        backward = ledger.moment.episode.backward if ledger else None
        if ledger and backward and user is not None and (step := backward.step_of(user)):
            self._open(controller, ledger.node)
            controller.run(goto_command(Moment(ledger.moment.episode, Phase.BACKWARD, step)))
        else:
            controller.say("No share of gradient arrives that way")
