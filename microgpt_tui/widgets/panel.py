"""What panels and views are made from."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Generic, SupportsInt, TypeVar

from ..canvas.canvas import Canvas, Rect, fit, width_of
from .controls import Controls
from .scene import NothingToShow, Scene

C = TypeVar("C")
T = TypeVar("T")
EACH_FRAME = "title", "note", "hints", "node", "detail", "enter_does", "destination"
"""What a panel's `draw` may set. Before each frame they go back to those of its class."""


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
    hints: tuple[str, ...] = ()
    """What Enter, Esc or Backspace does. Shown after the note, unless the panel is muted."""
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

    from_top = False
    """Until the user moves the cursor, `rows` keeps the first ones in view if possible."""
    _centre: int | None = None
    _placed = False

    def __init__(self) -> None:
        self._cursors: list[Axis] = []
        self.row, self.column = self.new_cursor(), self.new_cursor()
        self._kept: dict[str, tuple[Hashable, Any]] = {}

    def new_cursor(self) -> Axis:
        """An axis that, like the row and the column, counts as `held` and is let go by Esc."""
        self._cursors.append(Axis())
        return self._cursors[-1]

    def kept(self, name: str, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gives. It is called again only when `key` changes."""
        if name not in self._kept or self._kept[name][0] != key:
            self._kept[name] = key, make()
        value: T = self._kept[name][1]
        return value

    def hint(self, key: str, does: str) -> None:
        self.hints += (f"{key} {does}",)

    def add_note(self, *texts: str) -> None:
        self.note = dotted(self.note, *texts)

    def point_at(self, node: SupportsInt) -> None:
        """Set `node` from a table of nodes, in which −1 stands for none."""
        self.node = int(node) if int(node) >= 0 else None

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        raise NotImplementedError

    @property
    def held(self) -> bool:
        return any(axis.held for axis in self._cursors)

    def move(self, across: int, down: int) -> None:
        """An arrow key. The next `draw` brings the cursor back within bounds."""
        self.pick(self.row.index + down, self.column.index + across)

    def pick(self, row: int, column: int = 0) -> None:
        self.row.move_to(row)
        self.column.move_to(column)
        self._placed = True

    def centre_on(self, node: int | None) -> None:
        """For a panel that is about one node at a time: reset the cursor for a new one, unless
        `pick` was called since the last frame."""
        if node != self._centre and not self._placed:
            self.release()
        self._centre, self._placed = node, False

    def release(self) -> None:
        """Follow the debugger again."""
        for axis in self._cursors:
            axis.held = False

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
        self,
        canvas: Canvas,
        x: int,
        y: int,
        rows: Sequence[int],
        columns: Sequence[int] = (0,),
        cell: int = 0,
        tall: int = 1,
    ) -> None:
        """Let clicks pick from a grid drawn at (x, y). With no `cell` width, rows are whole."""
        cell = cell or canvas.width
        size = cell * len(columns), tall * len(rows)
        canvas.on_click(x, y, *size, lambda x, y: self.pick(rows[y // tall], columns[x // cell]))

    def rows(
        self, canvas: Canvas, top: int, count: int, follow: int | None = None, what: str = "rows"
    ) -> Iterator[tuple[int, int]]:
        """A scrolling list: the index and y of each row in view. It also sets up clicks, the
        highlight and the note."""
        room = canvas.height - top
        if self.from_top and not self.held:
            self.row.first = 0
        margin = 0 if self.held or self.from_top else room // 3
        shown = self.row.window(count, room, follow, margin)
        self.pickable(canvas, 0, top, shown)
        self.note = scrolled(shown, count, what)
        for y, index in enumerate(shown, top):
            yield index, y
            if index == self.row.index:
                self.highlight(canvas, y)

    def mark(self, canvas: Canvas, x: int, y: int, width: int) -> None:
        """Show which cell of the highlighted row is the selected one."""
        if self.focused:
            canvas.restyle(x, y, width, "reverse" if canvas.theme.shades else "underline")

    def highlight(self, canvas: Canvas, y: int) -> None:
        """Show that a whole row is the selected one."""
        if self.focused:
            style = "on:raised bold" if canvas.theme.shades else "text reverse"
            canvas.restyle(0, y, canvas.width, style)

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        """Draw the panel inside its border."""
        for name in EACH_FRAME:
            vars(self).pop(name, None)
        inside = canvas.part(2, 1, canvas.width - 4, canvas.height - 2)
        try:
            self.draw(inside, scene)
        except NothingToShow as why:
            inside.notice(str(why))
        canvas.box("accent" if self.focused else "faint")
        edge = canvas.part(1, 0, canvas.width - 2)
        name, dot, rest = self.title.partition(" · ")
        x = edge.put(0, 0, f" {name} ", "accent bold" if self.focused else "bold")
        if dot:
            edge.put(x, 0, f"· {rest} ", "dim")
        if note := dotted(self.note, *self.hints * (not self.muted)):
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
