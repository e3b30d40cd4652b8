"""The vectors that two forward passes can be compared by, paired by structure."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from ..recording.anatomy import StageKind
from ..recording.episode import Episode
from ..recording.graph import LOG
from ..recording.names import Weight
from .difference import Pair
from .matrices import rows_of

PRODUCTS = {
    Weight.QUERY: ("the input of attention", "the query"),
    Weight.KEY: ("the input of attention", "the key"),
    Weight.VALUE: ("the input of attention", "the value"),
    Weight.ATTENTION_OUT: ("the heads side by side", "attention's output"),
    Weight.MLP_IN: ("the MLP's input", "the MLP's units before their activation"),
    Weight.MLP_OUT: ("the MLP's activations", "the MLP's output"),
    Weight.OUTPUT: ("the input of the last matrix", "the logits"),
}
"""What goes into each matrix, and what comes out."""
HEAD_PARTS = {
    "q": ("the query as attention uses it", "dots"),
    "keys": ("the keys that attention reads", "dots"),
    "values": ("the values that attention reads", "out"),
    "scores": ("the attention scores", None),
    "weights": ("the attention weights", None),
    "out": ("the heads' outputs", None),
}
"""Each field of `HeadNodes`, and the field that reads it."""


class Quantity(NamedTuple):
    what: str
    position: int | None
    expected: Ints
    got: Ints | None
    """The script's nodes that have the same place, if it has any."""
    reader: int | None = None
    """A node of the script that takes them as its input."""

    @property
    def title(self) -> str:
        return self.what + f" at position {self.position}" * (self.position is not None)


def read_ahead(episode: Episode) -> int:
    """How many positions go to reading the whole document once before the pass that counts."""
    tokens, losses = list(episode.anatomy.tokens), episode.anatomy.position_losses
    half = len(tokens) // 2
    is_twice = half and tokens[:half] == tokens[half:]
    return half if is_twice and losses is not None and losses[:half].max() < 0 else 0


def quantities(pair: Pair) -> list[Quantity]:
    """In the order that `expected` makes them."""
    expected, got = pair.expected, pair.got
    found, ahead = [], read_ahead(got) - read_ahead(expected)
    for position in range(expected.anatomy.positions):
        kinds = _products, _attention, _stream
        own = [one for kind in kinds for one in kind(pair, position, position + ahead)]
        own = [one for one in own if one.expected.min() >= 0]
        own = [q._replace(got=None) if q.got is not None and q.got.min() < 0 else q for q in own]
        found += sorted(own, key=lambda one: (one.expected.max(), one.reader is not None))
    if expected.loss is not None and got.loss is not None:
        found.append(Quantity("the loss", None, np.array([expected.loss]), np.array([got.loss])))
    return found


def _in_layer(what: str, layer: int | None, episode: Episode) -> str:
    return what + f" in layer {layer}" * (layer is not None and episode.anatomy.layers > 1)


def _products(pair: Pair, position: int, twin: int) -> Iterator[Quantity]:
    """A product is known by its weights. `twin` is the script's number for the position."""
    expected, got, to_script, _ = pair
    ours = {row.output: row for row in rows_of(expected, position)}
    rows = rows_of(got, twin) if 0 <= twin < got.anatomy.positions else []
    theirs = {int(row.weights[0]): row for row in reversed(rows)}
    for linear in expected.anatomy.linears[position]:
        own = [ours[output] for output in linear.output.tolist()]
        twins = [row for one in own if (row := theirs.get(int(to_script[one.weights[0]])))]
        role = expected.anatomy.roles.get(linear.matrix)
        other = f"the input of {linear.matrix}", f"the output of {linear.matrix}"
        names = PRODUCTS.get(role.weight, other) if role else other
        before, after = (_in_layer(name, role and role.layer, expected) for name in names)
        inputs, reader = (twins[0].inputs, twins[0].output) if twins else (None, None)
        yield Quantity(before, position, own[0].inputs, inputs, reader)
        outputs = np.array([row.output for row in twins]) if twins else None
        yield Quantity(after, position, linear.output, outputs)


def _attention(pair: Pair, position: int, twin: int) -> Iterator[Quantity]:
    expected, got = pair[:2]
    for layer in range(expected.anatomy.layers):
        ours, theirs = (
            [head for (i, _, query), head in one.anatomy.heads.items() if (i, query) == (layer, at)]
            for one, at in ((expected, position), (got, twin))
        )
        for part, (what, reads) in HEAD_PARTS.items() if ours else ():
            nodes, twins = (
                np.concatenate([getattr(head, part).ravel() for head in heads]) if heads else None
                for heads in (ours, theirs)
            )
            reader = int(getattr(theirs[0], reads)[0]) if reads and theirs else None
            assert nodes is not None
            yield Quantity(_in_layer(what, layer, expected), position, nodes, twins, reader)


def _stream(pair: Pair, position: int, twin: int) -> Iterator[Quantity]:
    def row(table: Ints | None, at: int = twin) -> Ints | None:
        return table[at].ravel() if table is not None and 0 <= at < len(table) else None

    expected, got = pair[:2]
    ours, theirs = expected.anatomy, got.anatomy
    for stage in ours.stages:
        what = f"the residual stream after {'the ' * (stage.kind is not StageKind.ATTENTION)}"
        what = _in_layer(what + stage.kind, stage.layer, expected)
        yield Quantity(what, position, stage.output[position], row(theirs.stream.get(stage.title)))
    if (scaled := row(ours.scaled, position)) is not None:
        twins = row(theirs.logits if theirs.scaled is None else theirs.scaled)
        reader = None if (probs := row(theirs.probs)) is None else int(probs.max())
        yield Quantity("the logits over the temperature", position, scaled, twins, reader)
    if (probs := row(ours.probs, position)) is not None:
        yield Quantity("the probabilities", position, probs, row(theirs.probs))
    if (loss := row(ours.position_losses, position)) is not None:
        if (own := row(theirs.position_losses)) is None:
            logs = np.flatnonzero(got.graph.op == LOG)
            logs = logs[theirs.positions_of(logs) == twin]
            own = logs if len(logs) == 1 else None
        yield Quantity("the loss", position, loss, own)
