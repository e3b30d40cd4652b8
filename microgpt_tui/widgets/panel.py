"""What panels and views are made from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Generic, NamedTuple, TypeVar

from ..canvas.canvas import Canvas, Rect, fit, width_of
from .controls import Controls
from .scene import Scene

C = TypeVar("C")


class Hint(NamedTuple):
    """What Enter, Esc or Backspace does in a panel just now."""

    key: str
    does: str


@dataclass(frozen=True)
class Key(Generic[C]):
    """A key binding. `C` is what its action is given: `Controls`, for a view's keys."""

    keys: tuple[str, ...]
    """Characters, or Textual's names for other keys."""
    name: str
    """A word or two, for the footer."""
    help: str
    action: str | Callable[[C], None]
    """A command, or something to do to the screen."""
    footer: int = 0
    """If not 0, it is in the footer; the lowest numbers stay when room is short."""
    works: Callable[[Scene], object] = lambda scene: True
    """Where this is false, the key is left out of the footer, the help and the palette."""

    def offered(self, scene: Scene | None) -> bool:
        return scene is None or bool(self.works(scene))

    @property
    def label(self) -> str:
        return " ".join(self.keys)


class Axis:
    """A cursor along a list, and the part of the list that is in view."""

    def __init__(self) -> None:
        self.index = self.first = 0
        self.room = 1
        self.held = False
        """The user has moved it, so it no longer follows the debugger."""

    def move_to(self, index: int) -> None:
        self.index, self.held = index, True

    def clamp(self, count: int, follow: int | None = None) -> int:
        if follow is not None and not self.held:
            self.index = follow
        self.index = max(0, min(self.index, count - 1))
        return self.index

    def window(self, count: int, room: int, follow: int | None = None, margin: int = 0) -> range:
        """The items to draw, scrolled no further than it takes to show the cursor."""
        index, self.room = self.clamp(count, follow), max(1, room)
        margin = min(margin, (self.room - 1) // 2)
        self.first = min(max(self.first, index + margin - self.room + 1), index - margin)
        self.first = max(0, min(self.first, count - self.room))
        return range(self.first, min(count, self.first + max(0, room)))


class Panel:
    """Subclasses write `draw`, which sets `title`, `note`, `node` and the like for this frame."""

    title = ""
    note = ""
    """Shown in the bottom border."""
    hints: tuple[Hint, ...] = ()
    """Shown after the note, unless the panel is muted."""
    node: int | None = None
    """The node under the panel's cursor. The screen shows its exact numbers, and Enter opens it."""
    detail = ""
    """Shown instead, where the cursor is on a number that isn't a node."""
    enter_does = "inspect"
    """For the hint beside the selection's numbers."""
    destination = ""
    """A place in the run, for Enter to go to instead."""
    focused = False
    instant = False
    """An arrow key or a click acts at once, as if Enter followed it."""

    switches: tuple[str, ...] = ()
    """Attributes that the view's keys set, and that a saved moment keeps: ints, bools or enums."""

    muted = False
    """The tour has taken over Enter, Esc and Backspace, so hints about them are hidden."""

    def __init__(self) -> None:
        self.row, self.column = Axis(), Axis()

    def hint(self, key: str, does: str) -> None:
        self.hints += (Hint(key, does),)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        raise NotImplementedError

    @property
    def held(self) -> bool:
        return self.row.held or self.column.held

    def move(self, across: int, down: int) -> None:
        """An arrow key. The next `draw` brings the cursor back within bounds."""
        self.pick(self.row.index + down, self.column.index + across)

    def pick(self, row: int, column: int = 0) -> None:
        self.row.move_to(row)
        self.column.move_to(column)

    def release(self) -> None:
        """Follow the debugger again."""
        self.row.held = self.column.held = False

    def choices(self) -> dict[str, int]:
        """What the user has chosen here: each cursor that they have moved, and each switch."""
        found = {name: axis.index for name, axis in self._axes().items() if axis.held}
        for name in self.switches:
            if isinstance(value := getattr(self, name), Enum):
                found[name] = list(type(value)).index(value)
            elif value is not None:
                found[name] = int(value)
        return found

    def restore(self, name: str, choice: int) -> None:
        """One of `choices`, perhaps from a stranger's file."""
        choice = max(0, min(choice, 10**9))
        if axis := self._axes().get(name):
            axis.move_to(choice)
        elif name in self.switches:
            value = getattr(self, name)
            options = list(type(value)) if isinstance(value, Enum) else [False, True]
            setattr(self, name, choice if type(value) is int else options[choice % len(options)])

    def _axes(self) -> dict[str, Axis]:
        own = vars(self).copy()  # the commands' thread asks, while the screen's may be drawing
        return {name: it for name, it in own.items() if isinstance(it, Axis) and name[0] != "_"}

    def enter(self, controller: Controls) -> None:
        if self.destination:
            controller.visit(self.destination)
        elif self.node is not None:
            controller.selection.inspect(self.node)

    def pickable(
        self, canvas: Canvas, x: int, y: int, rows: range, columns: range = range(1), cell: int = 0
    ) -> None:
        """Let clicks pick from a grid drawn at (x, y). With no `cell` width, rows are whole."""
        cell = cell or canvas.width
        canvas.on_click(
            x,
            y,
            cell * len(columns),
            len(rows),
            lambda dx, dy: self.pick(rows[dy], columns[dx // cell]),
        )

    def highlight(self, canvas: Canvas, y: int) -> None:
        """Show that a whole row is the selected one."""
        if self.focused:
            canvas.restyle(
                0, y, canvas.width, "on:raised bold" if canvas.theme.shades else "text reverse"
            )

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        """Draw the panel inside its border."""
        self.note = self.detail = self.destination = ""
        self.hints, self.node = (), None
        self.draw(canvas.part(2, 1, canvas.width - 4, canvas.height - 2), scene)
        canvas.box("accent" if self.focused else "faint")
        edge = canvas.part(1, 0, canvas.width - 2)
        name, dot, rest = self.title.partition(" · ")
        x = edge.put(0, 0, f" {name} ", "accent bold" if self.focused else "bold")
        if dot:
            edge.put(x, 0, f"· {rest} ", "dim")
        hints = [] if self.muted else map(" ".join, self.hints)
        if note := dotted(self.note, *hints):
            note = fit(note, min(width_of(note), edge.width - 2))
            edge.right(edge.width, edge.height - 1, f" {note} ", "dim")


def dotted(*parts: str) -> str:
    """A title or a note, from those of its parts that aren't empty."""
    return " · ".join(filter(None, parts))


def scrolled(shown: range, count: int, what: str = "rows") -> str:
    """A note for a list that doesn't all fit; otherwise empty."""
    return f"{what} {shown.start + 1:,}–{shown.stop:,} of {count:,}" if len(shown) < count else ""


Layout = list[tuple[Panel, Rect]]


class View:
    """A screenful of panels. Tab goes through `panels`; `layout` must place the focused one."""

    panels: Sequence[Panel]
    keys: Sequence[Key[Controls]] = ()
    """Its own keys, for the footer, the help and the palette. They come before the usual ones."""
    focus = 0

    @property
    def focused(self) -> Panel:
        return self.panels[self.focus]

    @property
    def named(self) -> dict[str, Panel]:
        """Its panels, on offer or not, by the names that commands, lessons and saved files use."""
        return {name: panel for name, panel in vars(self).items() if isinstance(panel, Panel)}

    def prepare(self, scene: Scene) -> None:
        """Called before each frame, zoomed or not, for work that its panels share."""

    def offer(self, panels: Sequence[Panel]) -> None:
        """Change the panels. The focus stays with its own, if that is still among them."""
        focused, self.panels = self.focused, panels
        self.focus = panels.index(focused) if focused in panels else 0

    def focus_on(self, panel: Panel) -> None:
        self.focus = self.panels.index(panel)

    def bring_forward(self, panel: Panel) -> None:
        """Focus a panel, even one that isn't on offer yet, and let it follow the debugger."""
        self.panels = list(dict.fromkeys([*self.panels, panel]))
        self.focus_on(panel)
        panel.release()

    def answer(self, scene: Scene, command: str, data: Mapping[str, Any]) -> None:
        """Show the result of a command that `views.ANSWERED_IN` sends here."""
        raise NotImplementedError

    def layout(self, area: Rect, scene: Scene) -> Layout:
        raise NotImplementedError
