"""The plain scalar model, run with a user's changes. It shares no code with the replay."""

import inspect
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from unittest.mock import patch

from microgpt_tui.engine.model import gpt
from microgpt_tui.engine.model.value import Value

from ...support import flat, plain_start

FAULTS = ArithmeticError, ValueError, TypeError  # TypeError: a negative number's root is complex


@dataclass
class Changes:
    """Keys begin with the episode, from 0."""

    weights: dict = field(default_factory=lambda: defaultdict(dict))
    nodes: dict = field(default_factory=lambda: defaultdict(dict))
    heads: list = field(default_factory=list)
    tokens: dict = field(default_factory=dict)


@dataclass
class Record:
    """A fault leaves these short."""

    losses: list = field(default_factory=list)
    samples: list = field(default_factory=list)
    weights: list = field(default_factory=list)
    grads: list = field(default_factory=list)
    m: list = field(default_factory=list)
    v: list = field(default_factory=list)


class PlainRun:
    def __init__(self, job, changes):
        self.job, self.changes, self.record = job, changes, Record()
        self.docs, self.state_dict, self.rng = plain_start(job)
        self.params = flat(self.state_dict)
        self.model = dict(vars(gpt), draw=self._draw, cut=self._cut)
        source = inspect.getsource(gpt.gpt).replace("+= head_out", "+= cut(head_out, li, h)")
        exec(source + inspect.getsource(gpt.forward) + inspect.getsource(gpt.sample), self.model)

    def run(self):
        try:
            self._train()
            self._sample()
        except FAULTS:
            pass
        return self.record

    def _train(self):
        settings, record = self.job.settings, self.record
        m, v = [0.0] * len(self.params), [0.0] * len(self.params)
        for step in range(settings.num_steps):
            with self._episode(step):
                doc = self.docs[step % len(self.docs)]
                loss = self.model["forward"](doc, self.state_dict, settings)
            loss.backward()
            weights, grads = zip(*((p.data, p.grad) for p in self.params))
            for i, p in enumerate(self.params):
                p.data, m[i], v[i], *_ = gpt.adam(p.data, p.grad, m[i], v[i], step, settings)
                p.grad = 0.0
            record.losses.append(loss.data)
            record.weights.append(list(weights))
            record.grads.append(list(grads))
            record.m.append(m.copy())
            record.v.append(v.copy())

    def _sample(self):
        settings, vocabulary = self.job.settings, self.job.vocabulary
        for number in range(settings.num_samples):
            with self._episode(settings.num_steps + number):
                arguments = settings.temperature, self.rng, self.state_dict, settings
                tokens = self.model["sample"](vocabulary.bos, *arguments)
            self.record.samples.append(vocabulary.decode(tokens))

    @contextmanager
    def _episode(self, index):
        """Number the nodes as they are made, and replace those that were set."""
        self.index, self.positions = index, count()
        for param, value in self.changes.weights[index].items():
            self.params[param].data = value
        ids, construct = count(len(self.params)), Value.__init__

        def numbered(node, data, *rest):
            construct(node, self.changes.nodes[index].get(next(ids), data), *rest)

        self.construct = construct
        with patch.object(Value, "__init__", numbered):
            yield

    def _cut(self, head_out, layer, head):
        if not any(e <= self.index and rest == [layer, head] for e, *rest in self.changes.heads):
            return head_out
        with patch.object(Value, "__init__", self.construct):  # these extra nodes get no number
            return [output * 0 for output in head_out]

    def _draw(self, *arguments):
        return self.changes.tokens.get((self.index, next(self.positions)), gpt.draw(*arguments))
