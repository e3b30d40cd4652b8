"""Opening a debugger, running its commands, and showing what comes of them."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, Protocol

from ..canvas.theme import Theme
from ..engine.debugger.command import Result
from ..engine.debugger.debugger import Debugger
from ..engine.errors import CommandError, MicrogptError, NeedsConsent
from ..engine.progress import Progress
from ..engine.storage.presentation import Look
from ..views import ANSWERED_IN, answering
from ..widgets.scene import Scene
from .background import Background
from .command_queue import MOST_REPEATS, CommandQueue
from .host import ScreenHost
from .player import Player
from .popups.base import Popup, Question
from .selection import NodeSelection
from .state import ScreenState

Then = Callable[[], None] | None
NODE_VIEWS = ("graph", "ledger", "adam")
"""The views that are about one node."""


class RunningTour(Protocol):
    @property
    def unsaved(self) -> bool: ...
    def press(self, key: str) -> bool: ...
    def check_goal(self) -> None: ...
    def resume(self, chapter: int | None) -> None: ...
    def end(self) -> None: ...
    def close(self) -> None: ...


class ScreenSession(ScreenState):
    def __init__(self, host: ScreenHost, title: str, theme: Theme) -> None:
        super().__init__(title, theme)
        self.host = host
        self.queue = CommandQueue(host.post)
        self.background = Background(lambda: host.post(lambda: None))
        self.selection = NodeSelection(self)
        self.player = Player(self, self.run, host.after)
        self.tour: RunningTour | None = None
        """From the tour's start to its end, even while its card is put away."""
        self.changed: list[str] = []
        """The script's files that have been saved since it was run."""
        self._seen: object = None
        self._look = Look()
        """As the debugger was last told it. If it has another, a command has asked for that."""

    def switch(self, name: str, make: Callable[[Progress], Debugger], then: Then) -> None:
        """Show another debugger, and leave the one that was on show open."""

        def work(progress: Progress) -> Result:
            self.debugger = make(progress)
            self.debugger.screenshot = self.figure
            return Result(routine=True)

        def done(future: Future[Result]) -> None:
            if not future.exception():
                self.selection, self.views = NodeSelection(self), {}
                self._look = Look()
            self._finish(future, then, lambda: self.switch(name, make, then))

        self.queue.submit(name, work, done)

    def run(self, line: str, then: Then = None, repeats: int = MOST_REPEATS) -> None:
        """Queue a command. `then` follows if it succeeds."""
        name = answering(line)

        def work(progress: Progress) -> Result:
            if not self.debugger:
                return Result()
            self._look = self.debugger.look = self.look
            result = self.debugger.execute(line, progress)
            return replace(result, routine=True) if name in ANSWERED_IN else result

        def done(future: Future[Result]) -> None:
            def show_answer() -> None:
                self.show_answer(name, future.result().data)
                if then:
                    then()

            self._finish(future, show_answer, lambda: self.run(line, then))

        self.queue.submit(line, work, done, repeats if self.opened else 1000)

    def show_answer(self, command: str, data: Mapping[str, Any]) -> None:
        if self.opened and command in ANSWERED_IN:
            self.view_name, self.zoomed = ANSWERED_IN[command], False
            self.view.answer(self.scene, command, data)

    def visit(self, place: str, then: Then = None) -> None:
        self.run(f"goto {place}", then)

    def node_named(self, expression: str) -> int:
        from ..engine.debugger.expressions import target

        if self.queue.meter or not self.debugger:
            raise CommandError("a command is still running; ctrl+c stops it")
        return target(self.debugger, expression).node

    def show(self, view: str) -> None:
        """A node that the user has picked comes along to the views that are about one node."""
        if view in NODE_VIEWS and self.panel.held and self.panel.node is not None:
            self.selection.select(self.panel.node)
        self.view_name, self.zoomed, self.stale = view, False, True

    @property
    def busy(self) -> bool:
        return bool(self.queue.meter or self.background.busy)

    def changing(self) -> bool:
        """Whether work out of sight has changed what should be drawn."""
        before = self._seen
        if self.opened and self.debugger:
            run, self.changed = self.scene.run, self.debugger.changed
            trained = len(run.losses), len(self.scene.original.losses)
            self._seen = trained, run.num_iterations, run.num_samples, run.uncompiled, self.changed
        return self.busy or before != self._seen

    def interrupt(self) -> None:
        if self.background.interrupt() or self.player.playing or self.queue.meter:
            self.player.playing = False
            self.queue.interrupt()
        else:
            self.quit()

    def quit(self) -> None:
        left = self.debugger and any(kept.unsaved for kept in self.debugger.runs.kept)
        if left or ((owner := self.tour or self.debugger) and owner.unsaved):
            question = "Quit and lose your edits? (:save FILE keeps them)"
            self.popup = Question(question, self.host.leave)
        else:
            self.host.leave()

    def close(self) -> None:
        for part in self.queue, self.background, self.tour, self.debugger:
            if part:
                part.close()

    def _finish(self, future: Future[Result], then: Then, retry: Callable[[], None]) -> None:
        if debugger := self.debugger:
            self.selection.drop_stale(debugger.moment.episode)
            self.opened = Scene.of(debugger, self.background)
            self.title, self.stale = debugger.timeline.title, True
            self.changed = debugger.changed
            if debugger.look is not self._look:
                self.take_look(debugger.look)
            self._look = debugger.look
        try:
            result = future.result()
        except NeedsConsent as request:
            self._ask_consent(request, retry)
        except MicrogptError as error:
            self._fail(error)
        except MemoryError:
            self._fail(MicrogptError("Out of memory: this iteration is too large to show here."))
        else:
            self._report(result)
            if then:
                then()

    def _report(self, result: Result) -> None:
        data, text = result.data, result.text
        if "stop" in data:
            self.player.playing = False
        is_narrated = "fault" in data and "reloaded" not in data
        if not (result.routine or is_narrated):
            self.say(text.partition("\n")[2] if "stop" in data else text)
        notice = data.get("notice", "")
        if self.opened and (run := self.scene.run).notice:
            notice, run.notice = run.notice, ""
        if notice:
            self.player.playing = False
            if self.popup and "notice" not in data and not result.routine:
                notice = f"{text}\n\n{notice}"
            self.popup = Popup("Notice", notice)

    def _fail(self, error: MicrogptError) -> None:
        self.player.playing = False
        if self.opened:
            self.say(str(error), "bad")
        else:
            self.host.leave(error)

    def _ask_consent(self, request: NeedsConsent, retry: Callable[[], None]) -> None:
        """Commands that were waiting run after a yes, and are dropped after a no."""
        self.player.playing = False
        resume = self.queue.set_aside()

        def yes() -> None:
            request.agree()
            retry()
            resume()

        def no() -> None:
            if not self.opened:
                self.host.leave(request)

        self.popup = Question(request.question, yes, no)
