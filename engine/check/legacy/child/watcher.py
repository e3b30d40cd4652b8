"""Cutting the script's run into iterations and samples, whether or not they are recorded.

An iteration is everything up to a call of `backward`, and the updates that follow it. A sample is
everything up to its last draw. Either ends when the next node is made.
"""

import os
import re
import sys
import threading
from contextlib import nullcontext
from enum import Enum, auto
from functools import wraps
from operator import is_not
from types import FrameType, FunctionType
from typing import Any

from ..messages import Crash, Drawn, Finished, Line
from .garbage import Collector
from .job import Job
from .model import Group, find_plan, find_weights
from .nodes import Node, NodeClass, real
from .scope import POSITION, in_one_loop, inside_model, lookup, members, own_folders, own_frames
from .take import Take

BACKWARD = re.compile(r"backwards?(_pass)?|back_?prop(agate|agation)?")
TRIM_AT = 150_000
"""Past this many nodes, a validation pass is dropped from a recording."""
MOST_NODES = 4_000_000

Way = tuple[tuple[int, int], ...]


def _way_to(frame: FrameType) -> Way:
    """Which lines of the script are running."""
    return tuple((id(own.f_code), own.f_lineno) for own in own_frames(frame))


def _places(frame: FrameType) -> dict[FrameType, int]:
    return {own: own.f_lasti for own in own_frames(frame)}


class Stage(Enum):
    SETUP = auto()
    FORWARD = auto()
    BACKWARD = auto()
    UPDATE = auto()
    DRAWN = auto()
    RELEASED = auto()


class Watcher:
    def __init__(self, kind: NodeClass, job: Job) -> None:
        self.kind, self.job = kind, job
        self.stage = Stage.SETUP
        self.take: Take | None = None
        self.thread: threading.Thread | None = None
        """The one that computes."""
        self._episode = Finished()
        self._names: set[str] | None = None
        self._latest: Node = None
        self._opening: Way = ()
        self._trains: dict[Way, bool] = {}
        """Whether the episodes that opened each way have all been iterations."""
        self._left_at: dict[FrameType, int] = {}
        self._sentinels: list[Node] = []
        """A few of the weights, watched for an update; `_held` has their data from before it."""
        self._held: list[Any] = []
        self._trim_at, self._past_start = TRIM_AT, False
        self._set_aside: list[Group] | None = None
        """The weights of a recording that waits for a validation pass to end."""
        self._draw_certain = True
        self._in_earnest = False
        """A weight has been updated. Until then, the script may only be trying out its class."""
        self._collector = Collector()
        if folder := os.path.dirname(kind.constructor.code.co_filename):  # a dataclass has none
            own_folders.append(folder)
        kind.on_creation(self._in_setup)

    def _weights(self, frame: FrameType) -> list[Group]:
        groups = find_weights(list(members(frame, self.kind.cls)), self.kind, self._names)
        if self._names is None:
            self._names = {group.name for group in groups}
        self._sentinels = [node for group in groups for node in (group.nodes[0], group.nodes[-1])]
        return groups

    @property
    def has_begun(self) -> bool:
        return self.thread is not None

    def end(self, crash: Crash | None) -> None:
        """The script has stopped."""
        self.kind.on_creation(None)
        if self.stage is Stage.SETUP:
            return
        self._episode.crash = crash
        if self.stage is Stage.FORWARD and True in self._trains.values():
            self._episode.is_sample |= not self._trains.get(self._opening)
        self._close()

    def release(self) -> None:
        self.kind.on_creation(None)
        self.stage = Stage.RELEASED

    # Making nodes

    def _in_setup(self, node: Node, given: tuple[Any, ...], frame: FrameType) -> None:
        if not self._is_operating(node):
            self.job.born(node, frame)
            return
        if not self.has_begun:
            self._watch_backward(frame)
        if _way_to(frame) not in self._trains:
            self.thread, self._names = threading.current_thread(), None
            self.job.planned(find_plan(list(members(frame, self.kind.cls))))
        self._open(frame)
        self._episode.operated = True
        self._in_forward(node, given, frame)

    def _is_operating(self, node: Node) -> bool:
        """Some classes attach a node's operands afterwards, so the one before counts too."""
        latest, operands = self._latest, self.kind.operands
        found = bool(operands(node) or (latest is not None and operands(latest)))
        self._latest = None if found else node
        return found

    def _in_forward(self, node: Node, given: tuple[Any, ...], frame: FrameType) -> None:
        if self.take:
            if len(self.take.made) >= self._trim_at:
                self._trim(self.take, frame)
            if self.take:
                self.take.note(node, given, frame)
        elif self._set_aside is None and (self._episode.operated or self._is_operating(node)):
            self._episode.operated = True
            self.kind.on_creation(None)

    def _after_backward(self, node: Node, given: tuple[Any, ...], frame: FrameType) -> None:
        if not self._has_updated() and self._goes_on(frame):
            return
        self._close()
        if self._in_earnest or _way_to(frame) in self._trains or inside_model(frame):
            self._open(frame)
            self._in_forward(node, given, frame)
        else:
            self.stage = Stage.SETUP
            self.kind.on_creation(self._in_setup)
            self._in_setup(node, given, frame)

    def _after_draw(self, node: Node, given: tuple[Any, ...], frame: FrameType) -> None:
        if self._goes_on(frame):  # such as the logarithm of the token's probability
            if self.take:
                self.take.note(node, given, frame)
            return
        draw, position = self._episode.draws[-1], lookup(frame, *POSITION)
        if position == 0 or (position is None and draw.token == lookup(frame, "BOS")):
            self._close()
            self._open(frame)
        else:
            if not self._draw_certain and type(token := lookup(frame, "token_id")) is int:
                draw.token = token
            self._resume()
        self._in_forward(node, given, frame)

    def _goes_on(self, frame: FrameType) -> bool:
        """Whether the script has only gone on down the loop body that drew or called `backward`."""
        shared = next((own for own in own_frames(frame) if own in self._left_at), None)
        if shared is None or shared.f_lasti <= self._left_at[shared] or inside_model(frame):
            return False
        return in_one_loop(shared.f_code, self._left_at[shared], shared.f_lasti)

    def _trim(self, take: Take, frame: FrameType) -> None:
        """At the start of a document, stop recording if those before it are finished with."""
        if len(take.made) > MOST_NODES:
            self.job.refuse(f"one iteration makes more than {MOST_NODES:,} nodes")
        position = lookup(frame, *POSITION)
        starting = position is None or (position == 0 and self._past_start)
        self._past_start = position != 0
        if starting and not self._episode.draws and take.mostly_dead(frame):
            take.stop()
            self._sit_out(take.weights, frame)
        elif starting:
            self._trim_at = min(2 * len(take.made), MOST_NODES)

    def _sit_out(self, weights: list[Group], start: FrameType) -> None:
        """Record nothing until the model's first operation is reached by another way."""
        assert start.f_back
        way, code, instruction = _way_to(start), start.f_back.f_code, start.f_back.f_lasti

        def waiting(node: Node, given: tuple[Any, ...], frame: FrameType) -> None:
            caller = frame.f_back
            is_first = caller and caller.f_lasti == instruction and caller.f_code is code
            if is_first and _way_to(frame) != way:
                self._rejoin(frame)
                self._in_forward(node, given, frame)

        self.take, self._set_aside = None, weights
        self.kind.on_creation(waiting)

    def _rejoin(self, frame: FrameType) -> None:
        if self._set_aside is not None:
            self.take, self._set_aside = self.job.take(self.kind, self._set_aside, frame), None
            self._trim_at, self._past_start = TRIM_AT, False
            self._resume()

    def _open(self, frame: FrameType) -> None:
        self._opening, self._set_aside = _way_to(frame), None
        self._episode, self._trim_at, self._past_start = Finished(), TRIM_AT, False
        self._latest = None
        if self.job.wants(self._trains.get(self._opening, False)):
            self.take = self.job.take(self.kind, self._weights(frame), frame)
        elif self._names is None:
            self._weights(frame)
        self._resume()

    def _resume(self) -> None:
        self.stage = Stage.FORWARD
        self.kind.on_creation(self._in_forward, bool(self.take and self.take.traces))

    def _close(self) -> None:
        episode, take, self.take = self._episode, self.take, None
        episode.updated = self._has_updated()
        self._in_earnest |= episode.updated
        self._trains[self._opening] = (
            self._trains.get(self._opening, True) and not episode.is_sample
        )
        episode.tape = take.finish() if take else None
        self._left_at, self._held = {}, []
        self.job.finished(episode, take)

    # Backward and the update

    def _watch_backward(self, frame: FrameType) -> None:
        """It is a method, or else a function beside the class or in the script."""
        cls = self.kind.cls
        for name in dir(cls):
            if BACKWARD.fullmatch(name) and isinstance(getattr(cls, name), FunctionType):
                setattr(cls, name, self._watched(getattr(cls, name)))
                return
        for space in {id(own.f_globals): own.f_globals for own in own_frames(frame)}.values():
            for name, value in list(space.items()):
                if BACKWARD.fullmatch(name) and isinstance(value, FunctionType):
                    space[name] = self._watched(value)

    def _watched(self, backward: FunctionType) -> Any:
        self.kind.backward = Line(backward.__code__.co_filename, backward.__code__.co_firstlineno)

        @wraps(backward)
        def watched(*args: Any, **kwargs: Any) -> Any:
            loss = next((arg for arg in args if isinstance(arg, self.kind.cls)), None)
            if loss is None or self.stage in (Stage.BACKWARD, Stage.RELEASED):
                return backward(*args, **kwargs)
            frame = sys._getframe(1)
            self._start_backward(loss, frame)
            watching = self.take.backward(loss, frame) if self.take else nullcontext()
            try:
                with watching, self._collector.around_backward():
                    result = backward(*args, **kwargs)
            finally:
                self.stage = Stage.UPDATE
                self.kind.on_creation(self._after_backward)
            self.job.after_backward(self.take, frame)
            self._await_update(frame)
            return result

        return watched

    def _start_backward(self, loss: Node, frame: FrameType) -> None:
        if self._episode.draws and self.stage is not Stage.SETUP:  # it learns from its own draws
            self._episode.is_sample, self._episode.draws = False, []
        elif self.stage is not Stage.FORWARD:
            if self.stage is not Stage.SETUP:
                self._close()
            self._open(frame)
        self._rejoin(frame)
        self.stage = Stage.BACKWARD
        self.kind.on_creation(None)
        doc = lookup(frame, "doc")
        self._episode.loss, self._episode.doc = self.number(loss), doc if type(doc) is str else None
        self.job.before_backward(self.kind, lambda: self._weights(frame), frame)

    def _await_update(self, frame: FrameType) -> None:
        self._left_at = _places(frame)
        self._held = [*map(self.kind.data, self._sentinels)]
        self.kind.on_creation(self._after_backward)
        if self.take:
            self.take.await_update()

    def _has_updated(self) -> bool:
        """Even an update of zero leaves a new object behind."""
        return any(map(is_not, self._held, map(self.kind.data, self._sentinels)))

    # Draws

    def expects_draw(self, certain: bool) -> bool:
        """A bare random number counts only away from the training loop, where it may be dropout."""
        elsewhere = bool(self._trains) and not self._trains.get(self._opening)
        return self.stage is Stage.FORWARD and (certain or elsewhere)

    def drew(self, draw: Drawn, certain: bool) -> None:
        self._episode.is_sample, self._draw_certain = True, certain
        self._episode.draws.append(draw)
        if self.take:
            self.take.drew(draw)
        self.stage, self._left_at = Stage.DRAWN, _places(sys._getframe())
        self.kind.on_creation(self._after_draw)

    def number(self, value: Any) -> float:
        return real(self.kind.data(value) if isinstance(value, self.kind.cls) else value)
