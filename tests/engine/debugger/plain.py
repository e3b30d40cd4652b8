"""A plain search: visit every event of a small run, and note in Python what holds there."""

import inspect
import operator
from functools import cache, reduce

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.debugger.location import goto_command
from microgpt_tui.engine.model import gpt
from microgpt_tui.engine.recording.backward import Status
from microgpt_tui.engine.recording.edits import Ablate, SetNode, SetWeight
from microgpt_tui.engine.recording.episode import Phase
from microgpt_tui.engine.recording.moment import Moment
from microgpt_tui.engine.recording.nodes import Nodes

from ...lookup import lookup
from ...support import small_run

TINY = {"n_embd": 2, "n_head": 1, "block_size": 3, "num_steps": 7, "learning_rate": 0.1}


@cache
def run_called(name):
    if name == "plain":
        return small_run(["ab", "c", "a", "bb"], **TINY)
    if name == "faulty":
        return small_run(["ab", "c"], **TINY | {"learning_rate": 1000.0})
    run = small_run(["a", "cb", "b"], **TINY | {"n_head": 2, "seed": 3})
    node = int(run.episode(1).anatomy.logits[0, 1])
    return run.edited(
        [
            SetNode(1, node, 4.0),
            SetWeight(3, 2, -1.5),
            SetWeight(6, 2, 2.5, in_update=True),
            Ablate(4, 0, 1),
        ]
    )


RUNS = ["plain", "edited", "faulty"]


def every_moment(timeline):
    return [
        Moment(episode, phase, event)
        for episode in timeline.episodes(0, 1)
        for phase, count in episode.phases.items()
        for event in range(1, count + 1)
    ]


@cache
def moments(run):
    return every_moment(run_called(run))


def gradient(moment, node, cleared=True):
    found = moment.grad(node, cleared)
    return None if found.status is Status.UNREACHED else found.value


def op(moment):
    if moment.node is None:
        return "draw"
    return "adam" if moment.phase is Phase.ADAM else moment.episode.graph.op_name(moment.node)


def variable(moment, name, index=None, field="data"):
    value = lookup(moment, name) if name in moment.episode.trace.history else None
    if index is None:
        return value
    if not isinstance(value, Nodes) or index >= len(value):
        return None
    node = value[index].node
    return moment.value(node) if field == "data" else gradient(moment, node)


def largest_gradient(moment, name):
    grads = [gradient(moment, node) for node in moment.episode.parameters[name].flat]
    return None if None in grads else max(map(abs, grads))


def attention(moment, query, key):
    square = moment.episode.anatomy.attention
    return moment.value(int(square[0, 0, query, key])) if query < square.shape[2] else None


def total(moment, name, read=Moment.value):
    nodes = variable(moment, name)
    items = [read(moment, node) for node in nodes.flat] if nodes is not None else [None]
    return None if None in items else reduce(operator.add, items, 0)


def length(moment, name):
    value = variable(moment, name)
    return None if value is None else len(value)


def working(moment, name):
    return lookup(moment, name) if moment.phase is Phase.ADAM else None


def both(join, first, second):
    return None if None in (first, second) else join(first, second)


def target_probability(moment):
    target = variable(moment, "target_id")
    return None if target is None else variable(moment, "probs", target)


def cached(moment):
    anatomy = moment.episode.anatomy
    return sum(last + 1 < moment.frontier for last in anatomy.values[0].max(axis=1).tolist())


NUMBERS = {
    "loss": lambda m: m.loss,
    "loss.data": lambda m: m.loss,
    "loss.grad": lambda m: None if m.episode.is_sample else gradient(m, m.episode.loss),
    "iteration": lambda m: None if m.episode.is_sample else m.episode.number,
    "position": lambda m: m.position,
    "data": lambda m: None if m.node is None else m.value(m.node),
    "grad": lambda m: None if m.node is None else gradient(m, m.node, cleared=False),
    "wte[1][0]": lambda m: m.value(2),
    "wpe[2][1]": lambda m: m.value(13),
    "wte[2][1].grad": lambda m: gradient(m, 5),
    "lm_head[0][1].grad": lambda m: gradient(m, 15),
    "wte[1][0].m": lambda m: m.moments and float(m.moments.m[2]),
    "wte[2][0].v": lambda m: m.moments and float(m.moments.v[4]),
    "max(abs(wpe.grad))": lambda m: largest_gradient(m, "wpe"),
    "wte[token][0]": lambda m: None if m.token is None else m.value(2 * m.token),
    "attention[0][0][1][0]": lambda m: attention(m, 1, 0),
    "q[1]": lambda m: variable(m, "q", 1),
    "x[0]": lambda m: variable(m, "x", 0),
    "x[1].grad": lambda m: variable(m, "x", 1, "grad"),
    "exps[2]": lambda m: variable(m, "exps", 2),
    "token_id": lambda m: variable(m, "token_id"),
    "target_id": lambda m: variable(m, "target_id"),
    "pos_id": lambda m: variable(m, "pos_id"),
    "h": lambda m: variable(m, "h"),
    "n": lambda m: variable(m, "n"),
    "tokens[-2]": lambda m: None if m.episode.is_sample else m.episode.tokens[-2],
    "max_val": lambda m: variable(m, "max_val"),
    "sum(x)": lambda m: total(m, "x"),
    "sum(losses.data)": lambda m: total(m, "losses"),
    "sum(tok_emb)": lambda m: total(m, "tok_emb"),
    "sum(attn_logits)": lambda m: total(m, "attn_logits"),
    "len(attn_weights)": lambda m: length(m, "attn_weights"),
    "len(keys[0])": cached,
    "event": lambda m: m.event,
    "(q[0] * k[1])": lambda m: both(operator.mul, variable(m, "q", 0), variable(m, "k", 1)),
    "(x[0] - h)": lambda m: both(operator.sub, variable(m, "x", 0), variable(m, "h")),
    "probs[target_id]": target_probability,
    "sum(q.grad)": lambda m: total(m, "q", gradient),
    "sum(w)": lambda m: total(m, "w"),
    "m_hat": lambda m: working(m, "m_hat"),
    "lr_t": lambda m: working(m, "lr_t"),
    "(m - v_hat)": lambda m: both(operator.sub, working(m, "m"), working(m, "v_hat")),
}
WORDS = {
    "op": op,
    "phase": lambda m: str(m.phase),
    "doc": lambda m: m.episode.doc,
    "text": lambda m: m.text,
    "token": lambda m: None if m.token is None else m.episode.vocabulary.label(m.token),
}


@cache
def column(run, text):
    return [(NUMBERS | WORDS)[text](moment) for moment in moments(run)]


def line_of(source):
    (line,) = [i for i, text in enumerate(inspect.getsourcelines(gpt)[0], 1) if source in text]
    return line


def firsts(visits):
    """Where each thing that isn't None first appears."""
    return sorted({visit: i for i, visit in reversed(list(enumerate(visits))) if visit}.values())


def visit(moment, line):
    for frame in moment.stack:
        if frame.site.line == line and frame.call is not None:
            call = moment.episode.trace.calls[frame.call]
            return moment.key[:2], frame.call, call.visit_of(moment.mark)
    return None


def turns_true(truths):
    return [i for i, now in enumerate(truths) if now and not (i and truths[i - 1])]


def assert_stops(timeline, visited, commands, expected, most=6):
    """From the start, the middle and the end, both ways, the search meets these moments."""
    debugger = Debugger(timeline)
    for line in commands:
        debugger.execute(line)
    for way, command in (1, "continue"), (-1, "reverse-continue"):
        edge, origin = (len(visited) - 1, 0)[::way]
        for start in origin, len(visited) // 3, 2 * len(visited) // 3:
            debugger.execute(goto_command(visited[start]))
            ahead = [i for i in expected[::way] if (i - start) * way > 0]
            for place in [*ahead, None][:most]:
                stop = debugger.execute(command).data["stop"]
                assert debugger.moment.key == visited[edge if place is None else place].key
                if debugger.moment.fault:
                    assert stop == "fault"
                else:
                    assert (stop in ("start", "end")) == (place is None)
