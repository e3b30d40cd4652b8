"""Cutting the script's run into iterations and samples, and making the user's edits in them.

An iteration is everything up to a call of `backward`, and the updates that follow it. A sample is
everything up to its last draw. Either ends when the next node is made.
"""

import sys
import threading
from collections.abc import Callable
from enum import Enum, auto
from types import FrameType
from typing import Any, NoReturn

from ...addresses import address
from ...recording.edits import Force, SetNode, SetWeight
from ...recording.frames import variables_of
from ..edges import Prober
from ..messages import Began, Crash, Drawn, Mute, Refused
from ..nodes import Node, real
from .columns import Sweep
from .model import find_plan, find_weights
from .recorder import Recorder, Shared
from .scope import (
    in_one_loop,
    inside_model,
    lines_of,
    lookup,
    loop_around,
    members,
    own_frames,
)

MOST_NODES = 4_000_000
MOST_LOG = 16 * 2**30

Way = tuple[tuple[int, int], ...]


def _way_to(frame: FrameType) -> Way:
    """Which lines of the script are running."""
    return tuple((address(own.f_code), own.f_lineno) for own in own_frames(frame))


def _places(frame: FrameType) -> dict[FrameType, int]:
    return {own: own.f_lasti for own in own_frames(frame)}


class EpisodeState(Enum):
    SETUP = auto()
    FORWARD = auto()
    BACKWARD = auto()
    UPDATE = auto()
    DRAWN = auto()


class Watcher:
    """Its listeners are given no node where a compiled call is about to make many."""

    def __init__(self, shared: Shared, stop: Callable[[], NoReturn]) -> None:
        """`stop` ends the script, as a fault does on the built-in model."""
        self._shared, self._accelerator, self._stop = shared, shared.accelerator, stop
        self.kind, self._link = shared.accelerator.kind, shared.link
        self.thread: threading.Thread | None = None
        """The one that computes."""
        self.index = 0
        self._state = EpisodeState.SETUP
        self._recorder: Recorder
        self._loss: float | None = None
        self._doc: str | None = None
        self._doc_name: str | None = "doc"
        self._documents: set[str] = set()
        self._names: set[str] | None = None
        self._latest: Node = None
        self._opening: Way = ()
        self._trains: dict[Way, bool] = {}
        """Whether the episodes that opened each way have all been iterations."""
        self._left_at: dict[FrameType, int] = {}
        self._in_earnest = False
        """A weight has been updated. A backward pass before that may be a self-test."""
        self._has_same_weights = False
        self._has_left_loop = False
        self._set_nodes: dict[int, float] = {}
        self._listen = self.kind.constructor.tell
        self._listen(self._in_setup)

    def end(self, crash: Crash | None) -> None:
        """The script has stopped."""
        self._listen(None)
        if self._state is not EpisodeState.SETUP:
            is_elsewhere = True in self._trains.values() and not self._trains.get(self._opening)
            self._close(self._state is EpisodeState.FORWARD and is_elsewhere, crash, is_last=True)
            self._state = EpisodeState.SETUP

    # What the accelerator reports

    def operating(self, frame: FrameType) -> bool:
        if listener := self.kind.constructor.listener:
            listener(None, (), frame)
        return not self._set_nodes

    def called(self, *call: Any) -> None:
        if self._state is not EpisodeState.SETUP and self._accelerator.tape is self._recorder.tape:
            self._recorder.called(*call)

    def swept(self, sweep: Sweep) -> None:
        if self._state is EpisodeState.UPDATE and self._recorder.update:
            self._recorder.update.swept(sweep)

    def backward(self, loss: Node, frame: FrameType, run: Callable[[], Any]) -> Any:
        if self._state is not EpisodeState.FORWARD and self._state is not EpisodeState.DRAWN:
            if self._state is not EpisodeState.SETUP:
                self._close()
            self._open(frame)
        elif self._accelerator.tape is not self._recorder.tape:
            self._restart(frame)
        self._recorder.draws.clear()  # it learns from its own draws
        self._state, self._loss, self._doc = (
            EpisodeState.BACKWARD,
            self.number(loss),
            self._document(frame),
        )
        self._listen(None)
        try:
            result = self._recorder.backward(loss, run, lambda: self._restart(frame))
        finally:
            self._state, self._left_at = EpisodeState.UPDATE, _places(frame)
            self._listen(self._after_backward)
        self._recorder.await_update()
        return result

    # Making nodes

    def _in_setup(self, node: Node, given: tuple[Any, ...], frame: FrameType) -> None:
        """Some classes attach a node's operands afterwards, so the one before counts too."""
        latest, self._latest, operands = self._latest, node, self.kind.operands
        if not (node is None or operands(node) or (latest is not None and operands(latest))):
            return
        self._accelerator.wrap_backward(frame)
        if _way_to(frame) not in self._trains:
            self.thread, self._names = threading.current_thread(), None
            plan = find_plan(list(members(frame, self.kind.cls)))
            self._documents = {*(plan.documents or ())}
            self._link.send(plan)
        self._open(frame, node)
        self._in_forward(node, given, frame)

    def _in_forward(self, node: Node, given: tuple[Any, ...], frame: FrameType) -> None:
        accelerator = self._accelerator
        if node is not None and not len(made := self._recorder.tape.made) % 4096:
            if len(made) > MOST_NODES:
                self._refuse(f"one iteration makes more than {MOST_NODES:,} nodes")
            accelerator.trim(frame)
        if accelerator.tape is not self._recorder.tape:
            self._restart(frame)
        if node is not None:
            if (
                self._set_nodes
                and (value := self._set_nodes.get(len(self._recorder.tape.made))) is not None
            ):
                setattr(node, self.kind.data_name, value)
            self._recorder.made(node, given, frame)

    def _after_backward(self, node: Node, given: tuple[Any, ...], frame: FrameType) -> None:
        if not self._has_updated() and self._goes_on(frame):
            return
        self._close()
        if self._in_earnest or _way_to(frame) in self._trains or inside_model(frame):
            self._open(frame, node)
            self._in_forward(node, given, frame)
        else:
            self._state, self._latest = EpisodeState.SETUP, None
            self._listen(self._in_setup)
            self._in_setup(node, given, frame)

    def _after_draw(self, node: Node, given: tuple[Any, ...], frame: FrameType) -> None:
        if not self._goes_on(frame):  # as it does to take the logarithm of the token's probability
            last = self._recorder.draws[-1] if self._recorder.draws else None
            drawn = last and last.options and last.options[last.place or 0]
            has_ended = drawn is not None and drawn == lookup(frame, "BOS")
            if self._has_left_loop or (has_ended and lookup(frame, "pos_id", "pos") == 0):
                self._close()
                self._open(frame, node)
            self._resume()
        self._in_forward(node, given, frame)

    def _goes_on(self, frame: FrameType) -> bool:
        """Whether the script has only gone on down the loop body that drew or called `backward`."""
        shared = next((own for own in own_frames(frame) if own in self._left_at), None)
        if shared is None or shared.f_lasti <= self._left_at[shared] or inside_model(frame):
            return False
        return in_one_loop(shared.f_code, self._left_at[shared], shared.f_lasti)

    # Episodes

    def _open(self, frame: FrameType, first: Node = None) -> None:
        """`first` is the episode's first node, if Python has made it already."""
        way, weights = _way_to(frame), self._accelerator.weights
        if not (self._has_same_weights and way in self._trains):
            groups = find_weights(list(members(frame, self.kind.cls)), self.kind, self._names)
            self._names = self._names or {group.name for group in groups}
            weights.follow(groups)
        if not self.index:
            self._link.send(Began(self._link.printed()))
        self._opening, self._loss, self._doc, self._set_nodes = way, None, None, {}
        edits = [edit for edit in self._link.order.edits if edit.episode <= self.index]
        self._accelerator.muted = [w for e in edits if isinstance(e, Mute) for w in e.weights]
        for edit in edits:
            if isinstance(edit, SetNode) and edit.episode == self.index:
                self._set_nodes[edit.node] = edit.value
            elif isinstance(edit, SetWeight) and edit.episode == self.index:
                self._set_weight(edit, first)
        self._recorder = Recorder(self._shared, frame)
        self._resume()

    def _set_weight(self, edit: SetWeight, first: Node) -> None:
        kind, weights = self.kind, self._accelerator.weights
        weight = weights.nodes[edit.param]
        change = edit.value - kind.data(weight)
        weights.assign([edit.param], [edit.value])
        if first is not None:
            [(operands, slopes, _)] = Prober(kind).edges([first])
            if slope := sum(d for x, d in zip(operands, slopes or ()) if x is weight):
                setattr(first, kind.data_name, kind.data(first) + slope * change)

    def _restart(self, frame: FrameType) -> Recorder:
        """The tape has been let go, so recording begins afresh. What was made counts as older."""
        self._recorder.abandon()
        self._recorder = Recorder(self._shared, frame)
        return self._recorder

    def _resume(self) -> None:
        self._state = EpisodeState.FORWARD
        self._listen(self._in_forward)

    def _close(
        self, is_sample: bool = False, crash: Crash | None = None, is_last: bool = False
    ) -> None:
        recorder, updated = self._recorder, self._has_updated()
        is_sample |= bool(recorder.draws)
        self._in_earnest |= updated
        self._has_same_weights = updated or is_sample
        self._trains[self._opening] = self._trains.get(self._opening, True) and not is_sample
        self._left_at = {}
        if not recorder.has_events:
            return recorder.abandon()
        finished = recorder.finish(is_sample, self._loss, self._doc)
        finished.crash = crash
        self._link.send(finished)
        self.index += 1
        if self._link.logged > MOST_LOG:
            self._refuse(f"its recording has passed {MOST_LOG >> 30} GB")
        if not is_last and (finished.is_ruined or self.index == self._link.order.most_episodes):
            self._state = EpisodeState.SETUP
            self._stop()
        return None

    def _has_updated(self) -> bool:
        return bool((update := self._recorder.update) and update.place)

    def _document(self, frame: FrameType) -> str | None:
        """`doc`, or else the first variable that is seen to hold one of the documents."""
        if self._doc_name and type(doc := lookup(frame, self._doc_name)) is str:
            return doc
        if self.index < 3:
            held = [item for own in own_frames(frame) for item in variables_of(own).items()]
            names = [
                name for name, x in held if type(x) is str and len(x) > 1 and x in self._documents
            ]
            self._doc_name = names[0] if len(names) == 1 else None
        return lookup(frame, self._doc_name) if self._doc_name and self.index < 3 else None

    def _refuse(self, reason: str) -> NoReturn:
        self._link.send(Refused(reason))
        self._link.leave()

    # Draws

    def expects_draw(self, certain: bool) -> bool:
        """A bare random number counts only away from the training loop, where it may be dropout."""
        elsewhere = bool(self._trains) and not self._trains.get(self._opening)
        is_listening = self._state is EpisodeState.FORWARD and not self._accelerator.is_paused
        return is_listening and (certain or elsewhere)

    def forced(self) -> int | None:
        """The token that the user has chosen for the draw that is due."""
        due = self.index, len(self._recorder.draws)
        tokens = [
            e.token
            for e in self._link.order.edits
            if isinstance(e, Force) and (e.episode, e.position) == due
        ]
        return tokens[-1] if tokens else None

    def drew(self, draw: Drawn, frame: FrameType) -> None:
        if self._accelerator.tape is not self._recorder.tape:
            self._restart(frame)
        self._recorder.drew(draw, frame)
        self._state, self._left_at = EpisodeState.DRAWN, _places(sys._getframe())
        self._listen(self._after_draw)
        if len(self._recorder.draws) == 1:
            self._watch_loop(frame)

    def _watch_loop(self, frame: FrameType) -> None:
        """A sample is over once the script leaves the loop that draws."""
        loops = (
            (own, loop_around(own.f_code.co_filename, own.f_lineno)) for own in own_frames(frame)
        )
        own, loop = next((pair for pair in loops if pair[1]), (frame, None))
        self._has_left_loop = loop is None
        if loop and (tracing := own.f_trace):
            lines = lines_of(loop)

            def on_line(frame: FrameType, event: str, arg: Any) -> Any:
                self._has_left_loop |= event == "return" or frame.f_lineno not in lines
                tracing(frame, event, arg)
                return on_line

            own.f_trace = on_line

    def number(self, value: Any) -> float:
        return real(self.kind.data(value) if isinstance(value, self.kind.cls) else value)
