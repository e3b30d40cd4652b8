"""A user's script as a Run. It trains in a process of its own, and any episode that it has reached
is unfolded from its log. An edited run is the script run again, with the edits made as it goes."""

import linecache
import os
import random
import threading
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats
from ..data.dataset import Vocabulary
from ..errors import CommandError
from ..lazy import lazy
from ..progress import Progress, silent
from ..recording.cut import NO_CUT, Cut
from ..recording.edits import Ablate, Edit, Force, SetNode, SetWeight, ablated_heads, set_in_update
from ..recording.episode import Episode, Phase
from ..recording.moment import Moment
from ..recording.parameters import Parameters
from ..recording.recipe import Invocation
from ..recording.timeline import Outcome, Run, Step
from ..recording.trace import Trace
from .ablation import mute_head
from .effects import Effects
from .episodes import ScriptEpisode, adam_moments, make_episode, read_state
from .messages import Finished, Mute, Request, SampleOrder, ScriptOrder, Setup, Uncompiled
from .model_server import ModelServer
from .ports import refuse_port
from .process import ScriptProcess
from .source import changed_files, compile_script, read_source, shown
from .vocabulary import make_vocabulary

KEPT_EPISODES = 4
MOST_OUTPUT = 200_000
"""Bytes shown of what a script has printed."""
DOCUMENTS_AT_ONCE = 64


def script_order(script: str, arguments: Sequence[str], seed: int | None = None) -> ScriptOrder:
    """Refuses a file that can't be followed, before anything runs."""
    compile_script(script)
    refuse_port(script)
    seed = random.SystemRandom().getrandbits(53) if seed is None else seed
    return ScriptOrder(script, read_source(script), tuple(arguments), "", seed, folder=os.getcwd())


class ScriptRun(Run):
    def __init__(
        self,
        script: str,
        arguments: Sequence[str] = (),
        effects: Effects | None = None,
        edits: Sequence[Edit] = (),
        base: "ScriptRun | None" = None,
        order: ScriptOrder | None = None,
    ) -> None:
        """With `edits`, `base` is a run of the same script, whose episodes they refer to."""
        self.title, self.script, self.arguments = Path(script).name, script, tuple(arguments)
        self.edits, self.effects = tuple(edits), effects or Effects()
        order = base.order if base else order or script_order(script, arguments)
        self.order: ScriptOrder = order
        if base:
            self.order = order._replace(edits=tuple(map(base._translate, edits)))
        seed = None if order.variation or order.withheld else order.seed  # it alone won't repeat it
        self.invocation = Invocation(script, self.arguments, order.folder or "", seed)
        self._script_file = self.invocation.file
        self._translated: dict[Edit, Edit | Mute] = dict(base._translated) if base else {}
        self._sources: dict[str, str] = {self._script_file: order.source} | (
            base._sources if base else {}
        )
        self.process = ScriptProcess(self.order, self.effects, reports=base is None)
        self._all = self.process.episodes
        self._indices: tuple[list[int], list[int]] = [], []
        self._losses: list[float] = []
        self._kept: dict[int, ScriptEpisode] = {}
        self._texts: dict[int, str] = {}
        self._lock = threading.Lock()
        self._server = ModelServer(self.process, self.order, self.effects)
        self._read: set[str] = set()

    # What is known so far

    def _known(self, is_sample: bool) -> list[int]:
        """Where the iterations stand, or the samples."""
        with self._lock:
            for index in range(sum(map(len, self._indices)), len(self._all)):
                finished = self._all[index]
                self._indices[finished.is_sample].append(index)
                self._losses += [] if finished.loss is None else [finished.loss]
        return self._indices[is_sample]

    @property
    def num_iterations(self) -> int | None:
        ended, seen, steps = self.process.ended, self._known(False), self.process.plan.steps
        if ended:
            return len(seen)
        one_a_step = all("updated" in self._all[index].numbers for index in seen[:2])
        return steps if steps and one_a_step and len(seen) <= steps else None

    @property
    def num_samples(self) -> int | None:
        return len(self._known(True)) if self.process.ended else None

    @property
    def losses(self) -> Floats:
        self._known(False)
        return np.array(self._losses)

    @property
    def uncompiled(self) -> list[Uncompiled]:
        return self._all[-1].uncompiled if self._all else []

    @property
    def files(self) -> dict[str, str]:
        return dict(self.process.plan.modules) | {self._script_file: self.order.source}

    @property
    def parameters(self) -> Parameters:
        return self._first.parameters

    @property
    def vocabulary(self) -> Vocabulary | None:
        return self._first.vocabulary

    @property
    def documents(self) -> Sequence[str] | None:
        return self.process.plan.documents

    @property
    def block_size(self) -> int | None:
        tables = [name for name, role in self._first.anatomy.matrices if role.weight == "wpe"]
        return self.process.plan.block_size or next((len(self.parameters[t]) for t in tables), None)

    @property
    def temperature(self) -> float | None:
        return self._temperature if self._known(True) else None

    @lazy
    def _temperature(self) -> float | None:
        return next((draw.temperature for draw in self.unfolded(self._known(True)[0]).draws), None)

    @lazy
    def _first(self) -> ScriptEpisode:
        self.episode(0)
        return self.unfolded(0)

    def doc(self, step: int) -> str | None:
        if step >= len(seen := self._known(False)) or len(self._first.anatomies) > 1:
            return None
        return self._kept.get(seen[step], self._all[seen[step]]).doc

    def traces(self) -> Iterator[Trace]:
        indices = {*self._kept, *self._known(False)[:1], *self._known(True)[:1]}
        return (self.unfolded(index).trace for index in sorted(indices))

    def output(self, index: int, finished: bool) -> str:
        last = index + finished - 1
        end = self._all[last].output if last >= 0 else self.process.began
        if self.process.ended and last == len(self._all) - 1:
            end = self._ended_at
        return self.process.output(max(0, end - MOST_OUTPUT), end)

    @lazy
    def _ended_at(self) -> int:
        return self.process.printed

    def source(self, file: str) -> str:
        if file not in self._sources:
            linecache.checkcache(file)
            self._sources[file] = self.files.get(file) or "".join(linecache.getlines(file))
        return self._sources[file]

    def start(self) -> None:
        self.in_background = True

    def close(self) -> None:
        self.in_background = False
        self._server.close()
        self.process.close()

    # Episodes

    def _waiting(self, progress: Progress) -> Callable[[], None]:
        return lambda: progress(
            f"running {self.title}", len(self._known(False)), self.num_iterations or 0
        )

    def _reach(self, arrived: Callable[[], object], progress: Progress) -> bool:
        self.process.wait(arrived, self._waiting(progress))
        if not self._all:
            raise self.process.nothing_to_follow()
        return bool(arrived())

    def episode(self, index: int, progress: Progress = silent) -> Episode | None:
        reached = index >= 0 and self._reach(lambda: len(self._all) > index, progress)
        return self.unfolded(index) if reached else None

    def unfolded(self, index: int) -> ScriptEpisode:
        """An episode that has been reached."""
        finished, ended = self._all[index], self.process.ended
        if (episode := self._kept.get(index)) is None:
            number = bisect_left(self._known(finished.is_sample), index) + 1
            episode = self._make(finished, index, number)
        is_last = ended and index == len(self._all) - 1
        if (crash := finished.crash or (ended and is_last and ended.crash)) and not episode.crash:
            episode.crash = self.process.explain(crash)
        others = [pair for pair in list(self._kept.items()) if pair[0] != index]
        self._kept = dict(
            [(index, episode), *others[: min(KEPT_EPISODES, 10**6 // len(episode.graph))]]
        )
        return episode

    def _make(
        self, finished: Finished, index: int, number: int, process: ScriptProcess | None = None
    ) -> ScriptEpisode:
        tokens = self.process.plan.vocabulary
        vocabulary = make_vocabulary(tokens) if tokens else None
        episode = make_episode(
            process or self.process, finished, index, number, vocabulary, self.edits, self.source
        )
        for site in episode.trace.sites:
            self.source(site.file)  # now, in case the user edits it
        earlier = (self._all[i] for i in range(index - 1, max(-1, index - 1000), -1))
        if updated := next((found for found in (finished, *earlier) if found.state), None):
            state = read_state(self.process, updated)
            after = {name: pair[1] for name, pair in state.items()}
            now = {name: pair[updated is not finished] for name, pair in state.items()}
            episode.moments = adam_moments(now, like=after)
        return episode

    def outcome(self, index: int, progress: Progress = silent) -> Outcome | None:
        if not self._reach(lambda: len(self._all) > index, progress):
            return None
        seen = self._all[index]
        if not seen.is_sample and (seen.doc is None or len(self._first.anatomies) > 1):
            return None
        number = bisect_left(self._known(seen.is_sample), index) + 1
        is_whole = seen.is_sample or "updated" in seen.numbers
        is_sound = is_whole and not (seen.is_ruined or seen.crash) and index + 1 < len(self._all)
        return Outcome(number, seen.is_sample, seen.loss, seen.doc, is_sound)

    def last_index(self, progress: Progress = silent) -> int:
        self._reach(lambda: self.process.ended, progress)
        return len(self._all) - 1

    def index_of(self, number: int, is_sample: bool, progress: Progress = silent) -> int | None:
        reached = number > 0 and self._reach(
            lambda: len(self._known(is_sample)) >= number, progress
        )
        return self._known(is_sample)[number - 1] if reached else None

    def all_losses(self, progress: Progress = silent) -> Floats:
        self.last_index(progress)
        return self.losses

    def samples_before(self, index: int) -> list[str]:
        indices = [i for i in self._known(True) if i < index]
        for i in (i for i in indices if i not in self._texts):
            episode = self._kept.get(i) or self._make(self._all[i], i, 0)
            tokens, vocabulary = [draw.token for draw in episode.draws], episode.vocabulary
            self._texts[i] = vocabulary.decode(tokens) if vocabulary else " ".join(map(str, tokens))
        return [self._texts[i] for i in indices if not self._all[i].crash]

    def samples(self, progress: Progress = silent) -> list[str]:
        return self.samples_before(self.last_index(progress) + 1)

    def steps(self, first: int, end: int, progress: Progress = silent) -> Iterator[Step]:
        read = self.process.numbers
        for number in range(first + 1, end + 1):
            if (index := self.index_of(number, False, progress)) is None:
                return
            seen = self._all[index]
            if seen.is_ruined or "grad" not in seen.numbers:
                return
            spans = seen.numbers
            data, grad = read(spans["data"]), read(spans["grad"])
            updated = read(spans.get("updated", spans["data"]))
            set_in_update(updated, self.edits, index)
            yield Step(
                number, data, grad, updated, {n: read(new) for n, (_, new) in seen.state.items()}
            )

    # Edits

    def edited(self, edits: Sequence[Edit]) -> "ScriptRun":
        if changed := [f for f in changed_files(self.files) if f != self._script_file]:
            raise CommandError(f"{shown(changed[0])} has changed since it was run: reload first")
        for edit in edits:
            if isinstance(edit, SetNode) and ablated_heads(edits, edit.episode):
                raise CommandError("on a script, only weights can be set while a head is ablated")
        return ScriptRun(self.script, self.arguments, self.effects, edits, self)

    def _translate(self, edit: Edit) -> Edit | Mute:
        """An edit as the script's process can make it."""
        if edit not in self._translated:
            found: Edit | Mute = edit
            if isinstance(edit, Ablate):
                found = mute_head(self._first, edit.layer, edit.head)._replace(episode=edit.episode)
            elif isinstance(edit, SetNode):
                if not isinstance(episode := self.episode(edit.episode), ScriptEpisode):
                    raise CommandError(f"{self.title} ends before the episode that is edited")
                if (place := edit.node - episode.parameters.count - episode.older) < 0:
                    raise CommandError(
                        "that node was made before this iteration, so it can't be set"
                    )
                found = SetNode(edit.episode, place + episode.left_out, edit.value)
            elif isinstance(edit, Force) and self.episode(edit.episode):
                found = Force(
                    edit.episode, edit.position, self.unfolded(edit.episode).offered_as(edit)
                )
            self._translated[edit] = found
        return self._translated[edit]

    def loss_with(self, episode: Episode, node: int, data: float) -> float:
        """On the tape if that will do, which is quicker, and else by running the script again."""
        assert isinstance(episode, ScriptEpisode)
        if (loss := episode.loss_with(node, data)) is not None:
            return loss
        change = SetWeight if node < episode.parameters.count else SetNode
        with closing(self.edited([*self.edits, change(episode.index, node, data)])) as run:
            run._reach(lambda: len(run._all) > episode.index, silent)
            return float(
                run._all[-1 if len(run._all) <= episode.index else episode.index].loss or "nan"
            )

    # The model on other tokens

    def _served_by(self, progress: Progress) -> ScriptProcess:
        def later() -> Iterator[ScriptEpisode]:
            return map(self.unfolded, (self.last_index(progress), *self._known(False)[-1:]))

        if self.vocabulary is None:
            raise CommandError(f"found no vocabulary in {self.title}, so text has no tokens")
        return self._server.find(self._first, later, self._waiting(progress))

    def _ask(self, method: str, progress: Progress, *arguments: object) -> Any:
        return self._served_by(progress).ask(Request(method, arguments), self._waiting(progress))

    def _setup(self, moment: Moment) -> Setup:
        is_over = moment.phase is Phase.ADAM and moment.event == moment.events
        return Setup(moment.weights, self._server.mutes(moment.episode.index + is_over))

    def _sampling(
        self,
        method: str,
        moment: Moment,
        tokens: Sequence[int],
        temperature: float | None,
        which: int,
        cut: Cut,
        progress: Progress,
    ) -> Any:
        self._served_by(progress)
        temperature = next(t for t in (temperature, self.temperature, 1.0) if t is not None)
        bos = self.vocabulary.bos if self.vocabulary else 0
        longest = self.block_size or max(map(len, self.documents or [""])) + 16
        order = SampleOrder(f"preview {which}", bos, [*tokens], temperature, longest, cut)
        return self._ask(method, progress, self._setup(moment), order)

    def previews(
        self,
        moment: Moment,
        temperature: float | None = None,
        tokens: Sequence[int] = (),
        cut: Cut = NO_CUT,
        progress: Progress = silent,
    ) -> Iterator[str]:
        for which in count():
            drawn = self._sampling("sample", moment, tokens, temperature, which, cut, progress)
            assert self.vocabulary
            yield self.vocabulary.decode(drawn)

    def prompted(
        self,
        moment: Moment,
        tokens: Sequence[int],
        temperature: float | None = None,
        progress: Progress = silent,
        which: int = 0,
        cut: Cut = NO_CUT,
    ) -> Episode:
        finished = self._sampling("record", moment, tokens, temperature, which, cut, progress)
        index = min(moment.episode.index + 1, len(self._all))
        return self._make(finished, index, 1, self._server.process)

    def split(self, progress: Progress = silent) -> tuple[list[str], list[str]]:
        self.last_index(progress)
        if not (self.documents and self.vocabulary):
            raise CommandError(f"found no list of documents in {self.title}")
        if not self._read:
            read: set[str | None] = set()
            for step, index in enumerate(iterations := self._known(False)):
                progress("finding the documents read", step, len(iterations))
                doc = self.doc(step)
                read |= (
                    {doc}
                    if doc
                    else {one.doc for one in self._make(self._all[index], index, 0).documents}
                )
            if None in read:
                raise CommandError(f"which documents {self.title} trains on can't be told")
            self._read = {doc[: self.block_size] for doc in read if doc}
        usable = [doc for doc in self.documents if self.vocabulary.ids.keys() >= {*doc}]
        usable += sorted(self.order.withheld.difference(usable))
        unseen, seen = (
            [doc for doc in usable if (doc[: self.block_size] in self._read) == which]
            for which in (False, True)
        )
        return unseen, seen

    def document_losses(
        self,
        moment: Moment,
        docs: Sequence[str],
        progress: Progress = silent,
        silenced: tuple[int, int] | None = None,
    ) -> Floats:
        setup, losses, size = self._setup(moment), [], self.block_size
        if silenced:
            setup = setup._replace(mutes=(*setup.mutes, mute_head(self._first, *silenced)))
        self._served_by(progress)
        vocabulary = self.vocabulary
        assert vocabulary
        for first in range(0, len(docs), DOCUMENTS_AT_ONCE):
            progress("testing documents", first, len(docs))
            tokens = [
                vocabulary.encode(doc)[: size and size + 1]
                for doc in docs[first : first + DOCUMENTS_AT_ONCE]
            ]
            losses += self._ask("losses", silent, setup, tokens)
        return np.array(losses)
