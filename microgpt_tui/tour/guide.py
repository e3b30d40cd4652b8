"""The tour on the screen: its keys, and lending the controller a page's debugger."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from ..canvas.canvas import Canvas
from ..engine.debugger.command import whole_number
from ..engine.debugger.debugger import Debugger
from ..engine.errors import CommandError
from ..engine.progress import Progress
from ..engine.recording.edits import Edit
from ..screen.popups.popup import Question
from ..screen.prompt import Prompt
from ..widgets.scene import Scene
from .book import Page, chapters, pages
from .card import Card
from .course import Course, Stage

if TYPE_CHECKING:
    from ..screen.controller import Controller

ROOMY = 36
"""With fewer rows than this, only the panel that a page is about is shown."""


def tour_command(controller: "Controller", text: str) -> None:
    if text == "end":
        if not controller.tour:
            raise CommandError("the tour isn't running; t starts it")
        controller.tour.end()
    elif controller.scene:
        number = whole_number(text, "the chapter", high=len(chapters())) if text else None
        controller.tour = controller.tour or Guide(controller, controller.scene.debugger)
        controller.tour.resume(chapters()[number - 1].pages[0] if number else None)


class Guide(Card):
    def __init__(self, controller: "Controller", theirs: Debugger) -> None:
        super().__init__()
        self.controller, self.course = controller, Course(theirs.builtin)
        self._theirs, self._their_view = theirs, controller.view_name
        self._page = pages()[0]
        """The page on show, or on its way."""
        self._staged: Stage | None = None
        """The latest stage; `stage` becomes this once the screen has caught up."""
        self._edits_left: tuple[Edit, ...] | None = None
        """While the user explores: the edits that the tour had made."""
        self._checked: Scene | None = None
        self._solved: Stage | None = None

    @property
    def unsaved(self) -> bool:
        return self._theirs.unsaved or self._edited_meanwhile

    @property
    def _edited_meanwhile(self) -> bool:
        if self._edits_left is None:
            return False
        return self.stage.debugger.unsaved and self.stage.debugger.edits != self._edits_left

    def resume(self, page: Page | None) -> None:
        """With no page, the one that was left."""
        left = self._staged
        if not page and left and left.page is self._page:
            self._unless_edits_matter(lambda: self._play(partial(self.course.reopen, left)))
        else:
            self._unless_edits_matter(lambda: self._turn_to(page or self._page))

    def explore(self) -> None:
        self.controller.guide, self.controller.zoomed = None, False
        self._edits_left = self.stage.debugger.edits
        self.controller.say("Explore freely: t returns to the tour, and :tour end to your own run.")

    def end(self) -> None:
        def give_back(progress: Progress) -> Debugger:
            self._close_course()
            return self._theirs

        def done() -> None:
            self.controller.guide = self.controller.tour = None
            self.controller.show(self._their_view)
            self.controller.say("This is your own run again. ? lists every key.")

        self._unless_edits_matter(lambda: self.controller.switch("tour end", give_back, done))

    def close(self) -> None:
        self._close_course()
        self._theirs.close()

    def press(self, key: str, controller: "Controller") -> bool:
        stage, page = self.stage, self._page
        waiting = bool(stage.ask) and stage.page is page
        if key in ("escape", "t"):
            self.explore()
        elif key == "backspace":
            self._turn_to(pages()[max(0, pages().index(page) - 1)])
        elif key in ("(", ")"):
            number = page.chapter + (1 if key == ")" else -(page.number == 1))
            self._turn_to(chapters()[max(1, min(number, len(chapters()))) - 1].pages[0])
        elif key in ("pageup", "pagedown"):
            return super().press(key, controller)
        elif waiting and key in self.choice_keys:
            self._reply(key)
        elif key != "enter":
            return False
        elif waiting:
            self._take_reply()
        elif page is pages()[-1]:
            self.end()
        else:
            self._turn_to(pages()[pages().index(page) + 1])
        return True

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        """Whatever the user does ends in a new scene, so this is where a goal is noticed."""
        stage, controller = self.stage, self.controller
        if (
            scene is not self._checked
            and not controller.session.meter
            and stage is not self._solved
        ):
            self._checked = scene
            if stage.solved:
                self._solved = stage
                controller.host.post(lambda: self._finish(stage))
        super().draw(canvas, scene)

    def _finish(self, stage: Stage) -> None:
        if stage is self._staged and stage.page is self._page:
            self._play(lambda progress: self.course.finish(stage, progress))

    def _take_reply(self) -> None:
        page = self._page
        if page.answer or page.types:
            label = "Your answer: " if page.answer else "Your text: "
            self.controller.prompt = Prompt(label, self._reply, if_empty=lambda: self._reply(None))
        else:
            self._reply(None)

    def _reply(self, reply: str | None) -> None:
        stage = self.stage
        self._play(lambda progress: self.course.reply(stage, reply, progress))

    def _turn_to(self, page: Page) -> None:
        self._page = page
        self._play(lambda progress: self.course.open(page, progress))

    def _play(self, make: Callable[[Progress], Stage]) -> None:
        def work(progress: Progress) -> Debugger:
            old, self._staged = self._staged, make(progress)
            if old and old.debugger is not self._staged.debugger:
                self.course.discard(old)
            return self._staged.debugger

        self.controller.switch(f"tour {self._page.chapter}.{self._page.number}", work, self._show)

    def _show(self) -> None:
        assert self._staged
        controller, page = self.controller, self._staged.page
        self.stage, self._edits_left, self.row.index = self._staged, None, 0
        controller.guide, controller.popup, controller.untouched = self, None, False
        controller.player.playing = False
        controller.show(page.view)
        view, sheet = (
            controller.view,
            controller.draw(controller.sheet.width, controller.sheet.height),
        )
        wanted = getattr(view, page.focus, None)  # drawing has settled which panels there are
        view.focus = view.panels.index(wanted) if wanted in view.panels else 0
        if self.stage.cell:
            view.focused.pick(*self.stage.cell)
        controller.zoomed = bool(wanted) and sheet.height < ROOMY
        self.course.run.start()

    def _unless_edits_matter(self, act: Callable[[], None]) -> None:
        if self._edited_meanwhile:
            question = "Lose the edits that you made while exploring? (:save FILE keeps them)"
            self.controller.popup = Question(question, act)
        else:
            act()

    def _close_course(self) -> None:
        if self._staged:
            self.course.discard(self._staged)
        self.course.close()
