"""An episode of a script, unfolded from its process's log with no script running."""

import math
import pickle
from array import array
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..arrays import Floats, Ints
from ..compile import tape as ops
from ..compile.tape import Tape
from ..compile.unfolding import Layout, unfold
from ..data.dataset import Vocabulary
from ..lazy import lazy
from ..recording import graph as graphs
from ..recording.backward import Backward
from ..recording.draws import RawDraw, add_tokens
from ..recording.edits import Edit, Force, set_in_update
from ..recording.episode import Episode, Fault, Moments, Phase, Update
from ..recording.faults import backward_fault, forward_fault, update_fault
from ..recording.graph import Graph
from ..recording.parameters import Parameters
from ..recording.trace import Call, Choice, Marks, Slot
from .messages import Finished, Recording, Span
from .process import ScriptProcess

LONG_PRELUDE = 150_000
"""Past this many nodes, what comes first and never reaches the loss is left out: a validation."""
USUAL: dict[int, tuple[int, Callable[..., Any]]] = {
    graphs.ADD: (ops.ADD, np.add),
    graphs.MUL: (ops.MUL, np.multiply),
    graphs.POW: (ops.POWER, np.power),
    graphs.LOG: (ops.LOG, np.log),
    graphs.EXP: (ops.EXP, np.exp),
    graphs.RELU: (ops.RELU, lambda x: np.maximum(x, 0)),
}
"""The built-in model's operations: each one's instruction, and its formula."""


@dataclass(eq=False, kw_only=True)
class ScriptEpisode(Episode):
    process: ScriptProcess
    finished: Finished
    recording: Recording
    code: Ints
    pool: Ints
    slots: Floats
    older: int
    """How many of its nodes were made before it began."""
    left_out: int
    """How many that it made first aren't in the graph."""
    source: Callable[[str], str]

    def numbers(self, name: str) -> Floats | None:
        span = self.finished.numbers.get(name)
        return self.process.numbers(span) if span else None

    @lazy
    def backward(self) -> Backward | None:
        recording, initial = self.recording, np.zeros(len(self.graph))
        if self.loss is None:
            return None
        if seen := recording.watched:
            carried = np.count_nonzero(seen.initial) > bool(seen.initial[self.loss])
            given = seen.order, seen.after, seen.final, seen.initial if carried else None
            return Backward(self.graph, self.loss, *given) if len(seen.order) else None
        if (weights := self.numbers("initial")) is not None:
            initial[: len(weights)] = weights
        if recording.initial is not None:
            nodes = self.node_of[recording.nodes.slots]
            initial[nodes[nodes >= 0]] = recording.initial[nodes >= 0]
        return Backward.run(
            self.graph, self.loss, initial if initial.any() else None, recording.mirrored
        )

    @lazy
    def update(self) -> Update | None:
        if (seen := self.recording.update) is None or (data := self.numbers("updated")) is None:
            return None
        set_in_update(data, self.edits, self.index)
        read, state = self.process.numbers, read_state(self.process, self.finished)
        moments, used = (
            adam_moments({name: after for name, (_, after) in state.items()}),
            self.numbers("used"),
        )
        working = {name: read(x) if isinstance(x, Span) else x for name, x in seen.working.items()}
        working |= {"grad": used, **(moments._asdict() if moments else {}), "data": data}  # type: ignore[dict-item]
        lines = self.source(seen.site.file).splitlines(keepends=True)
        return Update(
            read(seen.order, np.int32),
            data,
            moments,
            seen.function,
            seen.site,
            seen.lines,
            partial(_working, working),
            self.numbers("left"),
            partial(_whole_working, working),
            grad=used,
            source="".join(lines[seen.lines.start - 1 : seen.lines.stop - 1]),
            state=state,
        )

    @property
    def fault(self) -> Fault | None:
        if self._non_finite or not self.crash:
            return self._non_finite
        if self.update:
            return Fault(Phase.ADAM, len(self.update.order), self.crash)
        if self.backward:
            return Fault(Phase.BACKWARD, len(self.backward.order), self.crash)
        return Fault(self.first_phase, len(self.sequence), self.crash)

    @lazy
    def _non_finite(self) -> Fault | None:
        """Only where it does harm: a mask may hold −∞ on purpose."""
        if not self.finished.is_ruined:
            return None
        if self.loss is not None and not math.isfinite(self.graph.data[self.loss]):
            return forward_fault(self)
        if self.backward and not np.isfinite(self.backward.grad[: self.parameters.count]).all():
            return backward_fault(self)
        return update_fault(self)

    def plain(self, name: str, value: object) -> object:
        if type(value) is tuple:
            return tuple(self.plain(name, item) for item in value)
        return float(self.slots[value]) if isinstance(value, Slot) else value

    def exponent(self, node: int) -> float | None:
        op, *_, tag = self.code[self.slot_of(node)]
        return self.process.operators[tag].exponent if op == ops.NODE else None

    def is_ablated(self, node: int) -> bool:
        slot = self.slot_of(node)
        return bool(self.code[slot, 0] < 0 and self.node_of[slot] == node)

    def offered_as(self, force: Force) -> int:
        """What the script calls a token at a draw: from a shortlist, it may draw a place."""
        options = {raw.mark: raw.options for raw in self.recording.draws}
        for draw in self.draws:
            if draw.position == force.position and force.token in (order := draw.order or ()):
                return (options[draw.mark] or range(len(order)))[order.index(force.token)]
        return force.token

    def slot_of(self, node: int) -> int:
        place = node - self.parameters.count
        return int(
            self.recording.nodes.slots[place] if 0 <= place < self.older else self.origin[node]
        )

    def loss_with(self, node: int, data: float) -> float | None:
        """The tape run again with one number changed. None if an operation that only the script
        can do lies between that and the loss."""
        from ..compile.kernels.passes import forward

        assert self.loss is not None
        graph, code, made = (
            self.graph,
            self.code.copy(),
            np.array(self.recording.nodes.slots, np.int32),
        )
        nodes = self.node_of[made]
        made, nodes = made[nodes >= 0], nodes[nodes >= 0]
        exponents = [operator.exponent or 0 for operator in self.process.operators]
        slots, pairs = np.append(self.slots, exponents), code[made, 1]
        is_known = np.isin(graph.op[nodes], [*USUAL])
        for op, (instruction, _) in USUAL.items():
            rows, first = made[graph.op[nodes] == op], pairs[graph.op[nodes] == op]
            second = self.pool[first + 2] if op <= graphs.MUL else len(self.slots) + code[rows, 4]
            code[rows, 0], code[rows, 1], code[rows, 2], code[rows, 3] = (
                instruction,
                self.pool[first],
                second,
                0,
            )
        slot = self.slot_of(node)
        if self.node_of[slot] == node:
            slots[slot] = data
        else:  # inside a sum, or the constant of an operation
            factor = slots[code[slot, 1]] if code[slot, 0] == ops.MUL else 1
            slots[slot] += factor * (data - graph.data[node])
        code[slot, 0] = ops.SKIP
        forward(code, self.pool, self.parameters.count, len(code), made[:0], slots)
        for row in made[~is_known & (made != slot)]:
            operands = self.pool[code[row, 1] : code[row, 1] + 2 * code[row, 3] : 2]
            if (slots[operands] != self.slots[operands]).any():
                return None
        return float(slots[self.slot_of(self.loss)])


def _working(columns: Mapping[str, Any], param: int) -> dict[str, float]:
    numbers = {
        name: x.item(param) if isinstance(x, np.ndarray) else x for name, x in columns.items()
    }
    return {name: x for name, x in numbers.items() if x == x}


def _whole_working(columns: Mapping[str, Any]) -> dict[str, Floats]:
    return {name: np.ravel(math.nan if x is None else x) for name, x in columns.items()}


def read_state(process: ScriptProcess, finished: Finished) -> dict[str, tuple[Floats, Floats]]:
    return {
        name: (process.numbers(old), process.numbers(new))
        for name, (old, new) in finished.state.items()
    }


def adam_moments(
    state: Mapping[str, Floats], like: Mapping[str, Floats] | None = None
) -> Moments | None:
    """An optimizer that keeps two numbers, of which just one is never negative, keeps m and v."""
    like = like or state
    m, v = (
        [name for name, x in like.items() if (x.min() < 0) == signed] for signed in (True, False)
    )
    if len(m) == len(v) == 1:
        return Moments(state[m[0]], state[v[0]])
    return Moments(state["m"], state["v"]) if state.keys() >= {"m", "v"} else None


def make_episode(
    process: ScriptProcess,
    finished: Finished,
    index: int,
    number: int,
    vocabulary: Vocabulary | None,
    edits: Sequence[Edit],
    source: Callable[[str], str],
) -> ScriptEpisode:
    from ..compile.linked import NO_CHOICES, Linked

    recording: Recording = pickle.loads(process.read(finished.recording))
    trace, nodes, size = recording.trace, recording.nodes, recording.size
    counts, *columns = zip(*recording.marks)
    trace.site, trace.call = (
        array("i", np.repeat(x, counts).astype(np.int32).tobytes()) for x in columns
    )
    tape = Linked(process.numbers(finished.numbers["data"]), size)
    tape.code[:], count, grafts = ops.SKIP, tape.inputs, []
    tape.data[nodes.slots], tape.code[nodes.slots, 0] = recording.data, ops.NODE
    for number_of_tape, tape.size, inputs, choices, drawn, muted in recording.calls:
        inner, base = process.tape(number_of_tape), tape.size
        slot_of = inner.wired(inputs)
        tape.link(inner, slot_of, np.array(choices, np.int32), drawn, muted, has_run=True)
        grafts.append((inner, base, slot_of, choices, tape.size))
    tape.size = size
    tape.connect(nodes._replace(slopes=recording.watched.local) if recording.watched else nodes)
    code, slots, older = (
        tape.code[: tape.size],
        tape.data[: tape.size],
        nodes.slots[: recording.older],
    )
    sizes = ops.sizes(code, count)
    start = max([count, *(end for *_, end in grafts if end <= recording.first)])
    for cut in [start, count] if sizes[0][:start].sum() > LONG_PRELUDE else [count]:
        own = np.arange(cut, size, dtype=np.int32)
        layout = Layout.of(
            np.append(older, own[~np.isin(own, older)]).astype(np.int32), sizes, count
        )
        graph, node_of = unfold(
            code, tape.pool, layout, NO_CHOICES, process.operators, count, slots, {}
        )
        if graph.operands.min(initial=0) >= 0:
            break
    for inner, base, slot_of, choices, _ in grafts:
        if inner.trace and base >= cut:
            like = _last_graft(inner, base, slot_of[: inner.inputs].tobytes())
            where = inner.inputs, base, slot_of.data, choices
            like[:] = trace.graft(inner.trace, *where, {}, like.copy(), _varying(inner))
    exponents = np.array([operator.exponent for operator in process.operators], float)
    rows = layout.marks[code[layout.marks, 0] == ops.NODE]
    graph = _named_truly(graph, node_of[rows], exponents[code[rows, 4]])
    layout.origin[count : count + len(older)] = cut
    episode = ScriptEpisode(
        index=index,
        number=number,
        is_sample=finished.is_sample,
        graph=graph,
        parameters=Parameters(recording.shapes),
        trace=trace,
        origin=layout.origin,
        node_of=np.append(node_of, np.int32(-1)),
        loss=None if recording.loss is None else int(node_of[recording.loss]),
        vocabulary=vocabulary,
        doc=finished.doc,
        edits=edits,
        process=process,
        finished=finished,
        recording=recording,
        code=code,
        pool=tape.pool,
        slots=slots,
        older=len(older),
        left_out=int(sizes[0][:cut].sum()) - sum(slot < cut for slot in older),
        source=source,
    )
    raws = [RawDraw(episode.first_node(draw.mark), *draw[:-1]) for draw in recording.draws]
    add_tokens(episode, raws)
    given = {draw.mark for draw in recording.draws if draw.is_given}
    episode.draws = [
        draw._replace(given=True) if draw.mark in given else draw for draw in episode.draws
    ]
    return episode


@lru_cache(maxsize=512)
def _last_graft(tape: Tape, base: int, inputs: bytes) -> list[Call]:
    """Most iterations call a tape at the same place on the same slots, and can share its marks."""
    return []


@lru_cache(maxsize=512)
def _varying(tape: Tape) -> list[list[int]]:
    """By call: the places of the bindings that depend on a token or a branch."""
    assert tape.trace
    chosen = {*np.flatnonzero(np.isin(tape.code[:, 0], (ops.SELECT, ops.EITHER))).tolist()}

    def varies(held: object, is_mark: bool = False) -> bool:
        if isinstance(held, Marks):
            return bool(chosen) and varies(held.nested, True)
        if type(held) is tuple:
            is_flat = is_mark and tuple not in map(type, held)
            return not chosen.isdisjoint(held) if is_flat else any(varies(x, is_mark) for x in held)
        return type(held) is Choice or ((is_mark or type(held) is Slot) and held in chosen)

    return [
        [place for place, binding in enumerate(call.bindings) if varies(binding.value)]
        for call in tape.trace.calls
    ]


def _named_truly(graph: Graph, made: Ints, exponents: Floats) -> Graph:
    """An operation shares a built-in one's code only if it really computes the same.

    `made` are the nodes whose numbers the script's own code worked out, and `exponents` theirs.
    """
    names, made_ops = list(graph.op_names), graph.op[made]
    for op, (_, formula) in USUAL.items():
        if not len(nodes := made[made_ops == op]):
            continue
        arity, edges = 1 + (op <= graphs.MUL), graph.start[nodes]
        fits = graph.start[nodes + 1] - edges == arity
        inputs = [graph.data[graph.operands[edges[fits] + k]] for k in range(arity)]
        inputs += [exponents[made_ops == op][fits]] * (op == graphs.POW)
        with np.errstate(all="ignore"):
            results = graph.data[nodes[fits]]
            agrees = abs(formula(*inputs) - results) <= 1e-12 + 1e-9 * abs(results)
        # Edits change a few results, so most is enough.
        wrong = np.count_nonzero(~agrees & np.isfinite(results))
        is_other = wrong and wrong > 0.1 * np.count_nonzero(graph.op == op)
        if len(other := nodes if is_other else nodes[~fits]):
            graph.op[other] = len(names)
            names.append(names[op])
    return replace(graph, op_names=tuple(names))
