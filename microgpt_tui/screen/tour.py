"""The tour on the screen: its keys, and the switch to each page's debugger."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..engine.debugger.command import unquoted, whole_number
from ..engine.debugger.debugger import Debugger
from ..engine.errors import CommandError, MicrogptError
from ..engine.progress import Progress
from ..engine.recording.edits import Edit
from ..engine.storage.presentation import Look
from ..tour.book import the_tour
from ..tour.course import Course, PageState
from ..tour.languages import WORDS, users_language
from ..tour.lesson import Lesson, LessonError, Page, consent_needed
from ..tour.reader import read_lesson
from ..widgets.scene import Scene
from .popups.base import Question
from .session import ScreenSession
from .tour_card import TourCard

ROOMY = 36
"""With fewer rows than this, only the panel that a page is about is shown."""


def tour_command(session: ScreenSession, text: str, trusted: bool = False) -> None:
    """`trusted`: the user has agreed to run the scripts of the lesson that `text` names."""
    tour, (rest, _, last) = session.tour, text.rpartition(" ")
    assert tour is None or isinstance(tour, Tour)
    text, asked = (rest.strip(), last) if last in WORDS else (text, None)
    language = asked or (tour.language if tour else users_language())
    if text == "end":
        if not tour:
            raise CommandError("the tour isn't running; t starts it")
        tour.end()
    elif text and not text.isdecimal():
        lesson = read_lesson(Path(unquoted(text)).expanduser())
        start = partial(_start, session, lesson, language, None)
        if lesson.code and not trusted:
            session.popup = Question(f"{consent_needed(lesson)} Run it?", start)
        else:
            start()
    else:
        lesson = the_tour(language)
        number = whole_number(text, "the chapter", high=len(lesson.chapters)) if text else None
        if tour and (tour.lesson is lesson or not (text or asked)):
            tour.resume(number)
        else:
            reached = tour.chapter if tour and not tour.lesson.folder else None
            _start(session, lesson, language, number or reached)


def _start(session: ScreenSession, lesson: Lesson, language: str, chapter: int | None) -> None:
    def begin() -> None:
        assert session.debugger
        try:
            session.tour = tour = Tour(session, session.debugger, lesson, language)
        except MicrogptError as error:
            session.say(str(error), "bad")
        else:
            tour.resume(chapter)

    if isinstance(session.tour, Tour):
        session.tour.end(begin)
    elif session.debugger:
        begin()


class Tour:
    def __init__(
        self, session: ScreenSession, users: Debugger, lesson: Lesson, language: str
    ) -> None:
        self.session, self.course = session, Course(lesson, users.run, language)
        self.lesson, self.language, self._words = lesson, language, self.course.words
        self._users_debugger, self._users_look = users, session.look
        self._page = lesson.pages[0]
        """The page on show, or on its way."""
        self._latest: PageState | None = None
        """Set on the commands' thread. It becomes `_shown` once the screen has caught up."""
        self._shown: PageState
        self._edits_left: tuple[Edit, ...] | None = None
        """While the user explores: the edits that the tour had made."""
        self._checked: Scene | None = None
        self._solved: PageState | None = None
        self._broken: PageState | None = None
        """Its question can't be settled, so Enter goes on without that."""

    @property
    def chapter(self) -> int:
        return self._page.chapter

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
        left, page = self._latest, self.lesson.chapters[chapter - 1].pages[0] if chapter else None
        if not page and left and left.page is self._page:
            self._after_confirming(lambda: self._play(partial(self.course.reopen, left)))
        else:
            self._after_confirming(lambda: self._turn_to(page or self._page))

    def explore(self) -> None:
        self.session.card, self.session.zoomed = None, False
        self._edits_left = self._shown.debugger.edits
        self.session.say(self._words.explore)

    def end(self, then: Callable[[], None] | None = None) -> None:
        def give_back(progress: Progress) -> Debugger:
            self._close_course()
            return self._users_debugger

        def done() -> None:
            self.session.card = self.session.tour = None
            self.session.player.pace(0)
            self.session.take_look(self._users_look)
            if then:
                then()
            else:
                self.session.say(self._words.ended)

        self._after_confirming(lambda: self.session.switch("tour end", give_back, done))

    def close(self) -> None:
        self._close_course()
        self._users_debugger.close()

    def press(self, key: str) -> bool:
        """The tour has first pick of the keys while its card is on show."""
        state, page, card = self._shown, self._page, self.session.card
        assert card
        waiting = bool(state.ask) and state.page is page and state is not self._broken
        chapters, pages = self.lesson.chapters, self.lesson.pages
        if waiting and card.begins_reply(key):
            self._take_reply(key)
        elif key in ("escape", "t"):
            self.explore()
        elif key == "backspace":
            self._turn_to(pages[max(0, pages.index(page) - 1)])
        elif key in ("(", ")"):
            number = page.chapter + (1 if key == ")" else -(page.number == 1))
            self._turn_to(chapters[max(1, min(number, len(chapters))) - 1].pages[0])
        elif key in ("pageup", "pagedown"):
            card.move(0, card.row.room * (1 if key == "pagedown" else -1))
        elif key != "enter":
            return False
        elif waiting:
            self._take_reply("")
        elif page is pages[-1]:
            self.end()
        else:
            self._turn_to(pages[pages.index(page) + 1])
        return True

    def check_goal(self) -> None:
        """Once for each new scene, since whatever the user does ends in one."""
        state, session = self._shown, self.session
        if session.scene is self._checked or session.queue.meter or state is self._solved:
            return
        self._checked = session.scene
        if state.solved:
            self._solved, session.player.playing = state, False
            session.host.post(lambda: self._finish(state))

    def _finish(self, state: PageState) -> None:
        if state is self._latest and state.page is self._page:
            self._play(lambda progress: self.course.finish(state, progress))

    def _take_reply(self, begun: str) -> None:
        page, player = self._page, self.session.player
        if page.answer or page.types:
            label = self._words.your_answer if page.answer else self._words.your_text
            self.session.ask(label, self._reply, text=begun, if_empty=lambda: self._reply(None))
        elif page.play and page.goal and not player.playing:
            player.toggle()
        else:
            self._reply(begun or None)

    def _reply(self, reply: str | None) -> None:
        state = self._shown

        def settle(progress: Progress) -> PageState:
            try:
                return self.course.reply(state, reply, progress)
            except LessonError:
                self._broken = state
                raise

        self._play(settle)

    def _turn_to(self, page: Page) -> None:
        self._page = page
        self._play(lambda progress: self.course.open(page, progress))

    def _play(self, make: Callable[[Progress], PageState]) -> None:
        self.session.player.playing = False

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
        session.card = TourCard(self._shown, self.lesson)
        session.popup, session.untouched = None, False
        session.player.pace(page.play)
        session.take_look(Look(page.view, page.focus))
        cramped = bool(page.focus) and session.grid.height < ROOMY
        session.zoomed = cramped if page.zoom is None else page.zoom
        session.refresh()
        for name in page.press:
            action = next(key.action for key in session.view.keys if name in key.keys)
            if isinstance(action, str):
                session.run(action)
            else:
                action(session)
        if self._shown.cell:
            session.panel.pick(*self._shown.cell)
        self._shown.debugger.run.start()

    def _after_confirming(self, act: Callable[[], None]) -> None:
        if self._edited_meanwhile:
            self.session.popup = Question(self._words.lose_edits, act)
        else:
            act()

    def _close_course(self) -> None:
        if self._latest:
            self.course.discard(self._latest)
        self.course.close()
