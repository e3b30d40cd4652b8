"""The tour on the screen: its keys, and the switch to each page's debugger."""

from collections.abc import Callable
from functools import partial

from ..engine.debugger.command import whole_number
from ..engine.debugger.debugger import Debugger
from ..engine.errors import CommandError
from ..engine.progress import Progress
from ..engine.recording.edits import Edit
from ..tour.book import Page, chapters, pages
from ..tour.course import Course, PageState
from ..widgets.scene import Scene
from .popups.base import Question
from .session import ScreenSession
from .tour_card import TourCard

ROOMY = 36
"""With fewer rows than this, only the panel that a page is about is shown."""


def tour_command(session: ScreenSession, text: str) -> None:
    if text == "end":
        if not session.tour:
            raise CommandError("the tour isn't running; t starts it")
        session.tour.end()
    elif session.debugger:
        number = whole_number(text, "the chapter", high=len(chapters())) if text else None
        session.tour = session.tour or Tour(session, session.debugger)
        session.tour.resume(number)


class Tour:
    def __init__(self, session: ScreenSession, users: Debugger) -> None:
        self.session, self.course = session, Course(users.run)
        self._users_debugger, self._users_view = users, session.view_name
        self._page = pages()[0]
        """The page on show, or on its way."""
        self._latest: PageState | None = None
        """Set on the commands' thread. It becomes `_shown` once the screen has caught up."""
        self._shown: PageState
        self._edits_left: tuple[Edit, ...] | None = None
        """While the user explores: the edits that the tour had made."""
        self._checked: Scene | None = None
        self._solved: PageState | None = None

    @property
    def unsaved(self) -> bool:
        return self._users_debugger.unsaved or self._edited_meanwhile

    @property
    def _edited_meanwhile(self) -> bool:
        if self._edits_left is None:
            return False
        return self._shown.debugger.unsaved and self._shown.debugger.edits != self._edits_left

    def resume(self, chapter: int | None) -> None:
        """With no chapter, the page that was left."""
        left, page = self._latest, chapters()[chapter - 1].pages[0] if chapter else None
        if not page and left and left.page is self._page:
            self._after_confirming(lambda: self._play(partial(self.course.reopen, left)))
        else:
            self._after_confirming(lambda: self._turn_to(page or self._page))

    def explore(self) -> None:
        self.session.card, self.session.zoomed = None, False
        self._edits_left = self._shown.debugger.edits
        self.session.say("Explore freely: t returns to the tour, and :tour end to your own run.")

    def end(self) -> None:
        def give_back(progress: Progress) -> Debugger:
            self._close_course()
            return self._users_debugger

        def done() -> None:
            self.session.card = self.session.tour = None
            self.session.show(self._users_view)
            self.session.say("This is your own run again. ? lists every key.")

        self._after_confirming(lambda: self.session.switch("tour end", give_back, done))

    def close(self) -> None:
        self._close_course()
        self._users_debugger.close()

    def press(self, key: str) -> bool:
        """The tour has first pick of the keys while its card is on show."""
        state, page, card = self._shown, self._page, self.session.card
        assert card
        waiting = bool(state.ask) and state.page is page
        if key in ("escape", "t"):
            self.explore()
        elif key == "backspace":
            self._turn_to(pages()[max(0, pages().index(page) - 1)])
        elif key in ("(", ")"):
            number = page.chapter + (1 if key == ")" else -(page.number == 1))
            self._turn_to(chapters()[max(1, min(number, len(chapters()))) - 1].pages[0])
        elif key in ("pageup", "pagedown"):
            card.move(0, card.row.room * (1 if key == "pagedown" else -1))
        elif waiting and key in card.choice_keys:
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

    def check_goal(self) -> None:
        """Once for each new scene, since whatever the user does ends in one."""
        state, session = self._shown, self.session
        if session.scene is self._checked or session.queue.meter or state is self._solved:
            return
        self._checked = session.scene
        if state.solved:
            self._solved = state
            session.host.post(lambda: self._finish(state))

    def _finish(self, state: PageState) -> None:
        if state is self._latest and state.page is self._page:
            self._play(lambda progress: self.course.finish(state, progress))

    def _take_reply(self) -> None:
        page = self._page
        if page.answer or page.types:
            label = "Your answer: " if page.answer else "Your text: "
            self.session.ask(label, self._reply, if_empty=lambda: self._reply(None))
        else:
            self._reply(None)

    def _reply(self, reply: str | None) -> None:
        state = self._shown
        self._play(lambda progress: self.course.reply(state, reply, progress))

    def _turn_to(self, page: Page) -> None:
        self._page = page
        self._play(lambda progress: self.course.open(page, progress))

    def _play(self, make: Callable[[Progress], PageState]) -> None:
        def work(progress: Progress) -> Debugger:
            old, self._latest = self._latest, make(progress)
            if old and old.debugger is not self._latest.debugger:
                self.course.discard(old)
            return self._latest.debugger

        self.session.switch(f"tour {self._page.chapter}.{self._page.number}", work, self._show)

    def _show(self) -> None:
        assert self._latest
        session, page = self.session, self._latest.page
        self._shown, self._edits_left = self._latest, None
        session.card, session.popup, session.untouched = TourCard(self._shown), None, False
        session.player.playing = False
        session.show(page.view)
        session.refresh()
        view = session.view
        wanted = getattr(view, page.focus, None)  # drawing has settled which panels there are
        view.focus = view.panels.index(wanted) if wanted in view.panels else 0
        if self._shown.cell:
            view.focused.pick(*self._shown.cell)
        session.zoomed = bool(wanted) and session.grid.height < ROOMY
        self.course.run.start()

    def _after_confirming(self, act: Callable[[], None]) -> None:
        if self._edited_meanwhile:
            question = "Lose the edits that you made while exploring? (:save FILE keeps them)"
            self.session.popup = Question(question, act)
        else:
            act()

    def _close_course(self) -> None:
        if self._latest:
            self.course.discard(self._latest)
        self.course.close()
