"""Where each attention head tends to look, what it is worth, and when it learned that."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats
from ..errors import CommandError
from ..progress import Progress, silent
from ..recording.episode import Episode
from ..recording.moment import Moment
from ..recording.timeline import Run
from .held_out import after
from .memo import memo

LOSS_TOKENS, ATTENTION_TOKENS = 800, 140
"""About how many the fixed documents have, and the first few of them. Habits vary little from one
document to the next, and losses a lot."""
SMALL_MODEL, FEWEST_TOKENS = 10_000, 80
"""A model with more parameters than this gets fewer tokens, down to these."""
PLACES = "previous", "first", "itself"
FIRST_QUERY = 2
"""Before this position, two of the three places are the same."""
CLEAR = 0.05
"""A habit takes at least this much more of the attention than an even spread would give it."""
EVEN = 0.9
"""A spread above this is called even."""
SURVEYS = 10
"""Evenly spaced over a run, after one at its start."""


class Survey(NamedTuple):
    """One set of weights on the fixed documents. Arrays begin [layer, head]."""

    shares: Floats
    """By place: the mean attention that it gets."""
    even: float
    """What each place would get from a head that spreads its attention evenly."""
    spread: Floats
    """The mean entropy of a query's weights, from 0 for one key to 1 for all alike."""
    loss: float
    cost: Floats
    """How much the mean loss rises when the head is silenced."""
    error: Floats
    """The standard error of the cost, over the documents."""
    problem: str
    """Why a cost is NaN, if a script's head can't be silenced."""

    def place(self, layer: int, head: int) -> int | None:
        """The one that a head clearly favours."""
        shares = self.shares[layer, head]
        return int(shares.argmax()) if shares.max() >= self.even + CLEAR else None

    def habit(self, layer: int, head: int) -> str:
        if (place := self.place(layer, head)) is not None:
            mostly = self.shares[layer, head, place] > 0.5
            return f"{'mostly' if mostly else 'leans to'} {PLACES[place]}"
        return "spread evenly" if self.spread[layer, head] > EVEN else "no fixed place"

    def figures(self, layer: int, head: int) -> dict[str, Any]:
        return dict(zip(PLACES, self.shares[layer, head].tolist())) | {
            "spread": float(self.spread[layer, head]),
            "cost": float(self.cost[layer, head]),
            "error": float(self.error[layer, head]),
            "habit": self.habit(layer, head),
        }


class Habits(NamedTuple):
    now: Survey
    past: dict[int, Survey]
    """By the number of iterations finished, up to the cursor."""

    def since(self, layer: int, head: int) -> int | None:
        """The first survey from which a head has always had the habit that it has now."""
        place, since = self.now.place(layer, head), None
        for trained, survey in reversed(self.past.items()):
            if place is None or survey.place(layer, head) != place:
                break
            since = trained
        return since

    def began(self, layer: int, head: int) -> str:
        if (since := self.since(layer, head)) is None:
            return ""
        return f"by iteration {since:,}" if since else "from the start"


def fixed_documents(run: Run) -> list[str]:
    """The last of the data set, which training comes to last, if at all."""
    if not (run.documents and run.vocabulary):
        raise CommandError(f"found no documents in {run.title} to try its heads on")
    tokens = LOSS_TOKENS * SMALL_MODEL // max(SMALL_MODEL, run.parameters.count)
    return few(run, run.documents[:-LOSS_TOKENS:-1], max(tokens, FEWEST_TOKENS))


def few(run: Run, docs: Sequence[str], tokens: int = ATTENTION_TOKENS) -> list[str]:
    """The first documents, up to about this many tokens."""
    ends = np.cumsum([min(len(doc) + 1, run.block_size or tokens) for doc in docs])
    return list(docs[: 1 + int(np.searchsorted(ends, tokens))])


def reading(run: Run, moment: Moment, text: str, progress: Progress = silent) -> Episode:
    """The weights at a moment reading BOS and a text, as far as `block_size` lets them."""
    assert run.vocabulary
    tokens = run.vocabulary.encode(text)[1:][: run.block_size]
    episode = run.prompted(moment, tokens, None, progress)
    if episode.fault:
        raise CommandError(f"these weights can't read {text!r:.40}: {episode.fault.message}")
    return episode


def survey(run: Run, moment: Moment, progress: Progress = silent) -> Survey:
    docs, rows = fixed_documents(run), []
    for done, doc in enumerate(read := few(run, docs)):
        progress("trying the heads", done, len(read))
        episode = reading(run, moment, doc, silent if done else progress)  # a script may be running
        if (nodes := episode.anatomy.attention) is None:
            raise CommandError(f"found no attention heads in {run.title}")
        weights = np.where(nodes < 0, 0, episode.graph.data[nodes])[:, :, : len(doc) + 1]
        rows.append(_by_query(weights)[..., FIRST_QUERY:])
    every = np.concatenate(rows, axis=-1)
    if not every.size:
        raise CommandError("a habit needs documents of three positions or more")
    *shares, spread, even = every.mean(axis=-1)
    losses, problem = run.document_losses(moment, docs), ""
    silenced = np.full((*spread.shape, len(docs)), np.nan)
    for done, (layer, head) in enumerate(np.ndindex(spread.shape)):
        progress("silencing each head", done, spread.size)
        try:
            silenced[layer, head] = run.document_losses(moment, docs, silenced=(layer, head))
        except CommandError as refusal:
            problem = str(refusal)
    with np.errstate(all="ignore"):
        rises = silenced - losses
        cost, error = rises.mean(axis=-1), rises.std(axis=-1) / max(1, len(docs) - 1) ** 0.5
    loss = float(losses.mean())
    return Survey(np.stack(shares, -1), float(even.flat[0]), spread, loss, cost, error, problem)


def _by_query(weights: Floats) -> Floats:
    """From [layer, head, query, key]: each place's share, the spread, and an even share."""
    queries = np.arange(weights.shape[2])
    places = [weights[:, :, queries, keys] for keys in (queries - 1, queries * 0, queries)]
    with np.errstate(all="ignore"):
        entropy = -np.where(weights > 0, weights * np.log(weights), 0).sum(axis=-1)
        spread = entropy / np.log(queries + 1)
    return np.stack(np.broadcast_arrays(*places, spread, 1 / (queries + 1)))


def survey_points(run: Run) -> Sequence[int]:
    """Numbers of iterations finished. A script that plans none is cut by how far it has got."""
    planned = run.num_iterations or len(run.losses)
    return sorted({planned * i // SURVEYS for i in range(SURVEYS + 1)})


def past_surveys(run: Run, trained: int) -> dict[int, Survey]:
    """Those made so far of the `survey_points` up to this many iterations, with no gap."""
    known, points = memo(run, "surveys"), [p for p in survey_points(run) if p <= trained]
    if points[-1] not in known:  # during play it is still being made
        points.pop()
    return {point: known[point] for point in sorted(takewhile(known.__contains__, points[::-1]))}


def survey_past(run: Run, trained: int, progress: Progress = silent) -> None:
    """Make them, the latest first, so that each can only move a habit's beginning earlier."""
    known, points = memo(run, "surveys"), [p for p in survey_points(run) if p <= trained]
    for done, point in enumerate(reversed(points)):

        def report(*_: object, done: int = done) -> None:
            progress("going back through training", done, len(points))

        if point not in known:
            moment = after(run, point, report)
            assert moment
            known[point] = survey(run, moment, report)
