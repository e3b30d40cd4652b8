"""The node that the user is looking at, and the way back to those before it."""

from dataclasses import replace
from typing import NamedTuple

from ..engine.recording.episode import Episode
from .state import ScreenState


class BackEntry(NamedTuple):
    """Somewhere that Backspace can return to."""

    view: str
    focus: int
    selected: int | None
    row: int
    column: int


class NodeSelection:
    def __init__(self, state: ScreenState) -> None:
        self._state = state
        self._back: list[BackEntry] = []

    @property
    def in_panel(self) -> bool:
        """The focused panel's cursor is the selection. Otherwise the inspector's node is."""
        return self._state.panel.held or self._state.view_name != "step"

    @property
    def node(self) -> int | None:
        """The node that keys such as `w` act on."""
        state = self._state
        if state.panel.node is not None and self.in_panel:
            return state.panel.node
        return state.scene.node

    def pin(self, node: int | None) -> None:
        if (state := self._state).opened and state.debugger:
            state.debugger.selected = node
            state.opened = replace(state.opened, selected=node)

    def select(self, node: int | None) -> None:
        """Pin a node, remembering where we were."""
        state, panel = self._state, self._state.panel
        here = state.view_name, state.view.focus, state.scene.selected
        self._back.append(BackEntry(*here, panel.row.index, panel.column.index))
        self.pin(node)

    def inspect(self, node: int) -> None:
        state = self._state
        self.select(node)
        state.zoomed &= (state.view_name, state.view.focus) == ("step", 0)
        state.view_name, state.stale = "step", True
        state.view.focus = 0
        state.panel.release()

    def go_back(self) -> None:
        if self._back:
            state, entry = self._state, self._back.pop()
            state.view_name = entry.view
            state.view.focus = min(entry.focus, len(state.view.panels) - 1)
            state.panel.pick(entry.row, entry.column)
            self.pin(entry.selected)

    def release(self) -> bool:
        """Follow the cursor again. False if nothing was held."""
        scene, panels = self._state.scene, self._state.view.panels
        held = any(panel.held for panel in panels) or scene.selected is not None
        for panel in panels:
            panel.release()
        self._back.clear()
        self.pin(None)
        return held

    def drop_stale(self, now: Episode) -> None:
        """After a command. Only a parameter is the same node in another episode."""
        if self._back:
            was = self._state.scene.moment.episode
            if was is not now and (was.is_prompt or now.is_prompt or was.index != now.index):
                count = now.parameters.count
                self._back = [entry for entry in self._back if (entry.selected or 0) < count]
