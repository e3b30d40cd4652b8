"""What the model has learned, as of the cursor."""

import numpy as np

from ...analysis.attribution import Logit, attribute, latest_logit, logit_of, total
from ...analysis.embeddings import token_map, token_tables
from ...analysis.habits import (
    PLACES,
    Habits,
    few,
    fixed_documents,
    past_surveys,
    survey,
    survey_past,
)
from ...analysis.pinned_prompt import read_text
from ...data.dataset import Vocabulary
from ...errors import CommandError
from ...recording.prompt import check_text
from ...text import counted, number, token_text
from ..command import Result, command, typed_text, usage_error
from ..debugger import Debugger

LARGEST_PARTS = 3
NEIGHBOURS = 5


@command("attribute [TOKEN]", "split a logit among the embedding, the heads and the MLP's units")
def attribute_command(debugger: Debugger, text: str) -> Result:
    logit = _logit(debugger)
    episode, position, token = logit
    assert episode.anatomy.logits is not None
    if text:
        token = _token(episode.vocabulary, text, episode.anatomy.logits.shape[1])
    if (logit := logit._replace(token=token)).node >= debugger.moment.frontier:
        raise CommandError("that logit is not computed yet: `finish` runs to it")
    found = attribute(logit, debugger.progress)
    debugger.selected = logit.node
    name = token_text(episode.vocabulary, token)
    lines = [f"The logit of {name} at position {position} is {number(found.logit, 7)}, the sum of"]
    for group, parts in found.groups.items():
        largest = sorted(parts, key=lambda part: -abs(part.value))[:LARGEST_PARTS]
        most = ", ".join(f"{p.name} {number(p.value, 3)}" for p in largest if p.name and p.value)
        lines.append(f"  {number(total(parts)):>10}  {group:<16}  {most}".rstrip())
    lines += ["A norm or a gate scales these, and is held at the value that it had."] * found.held
    data = {
        "logit": found.logit,
        "token": name,
        "position": position,
        "node": logit.node,
        "held": found.held,
        "parts": [
            {"source": p.source, "value": p.value, "kind": str(p.kind), "node": p.node}
            for p in found.parts
        ],
    }
    return Result(data, "\n".join(lines))


def _logit(debugger: Debugger) -> Logit:
    """The one that the user has just picked, or else the cursor's."""
    moment = debugger.moment
    picked = logit_of(moment.episode, debugger.just_selected)
    if picked:
        return picked
    if (latest := latest_logit(moment)) is None:
        raise CommandError("no logit is computed yet: `position` runs this token through the model")
    return latest


def _token(vocabulary: Vocabulary | None, text: str, count: int) -> int:
    """By its character, or failing that its id."""
    wanted = typed_text(text)
    shown = {token_text(vocabulary, token): token for token in range(count)}
    known = {str(token): token for token in range(count)} | shown
    token = (known | (vocabulary.ids if vocabulary else {})).get(wanted, count)
    if token >= count:
        raise CommandError(f"{wanted!r:.40} is no token: give one character of the data, or BOS")
    return token


@command("embeddings [TOKEN]", "map the tokens' embeddings, with each one's nearest neighbours")
def embeddings(debugger: Debugger, text: str) -> Result:
    moment, vocabulary = debugger.timeline.in_run(debugger.moment), debugger.run.vocabulary
    if not (tables := token_tables(moment.episode)):
        raise CommandError(f"found no table of token embeddings in {debugger.run.title}")
    found = token_map(debugger.run, moment, tables[0], debugger.progress)
    count, rows, lines = len(found.points), [], []
    for token in [_token(vocabulary, text, count)] if text else range(count):
        debugger.progress("finding neighbours", token, count)
        near = [
            (token_text(vocabulary, t), cosine) for t, cosine in found.nearest(token, NEIGHBOURS)
        ]
        name, (x, y) = token_text(vocabulary, token), found.points[token].tolist()
        nearest = [{"token": other, "cosine": cosine} for other, cosine in near]
        rows.append({"token": name, "id": token, "x": x, "y": y, "nearest": nearest})
        lines.append(
            f"{name:>3}  " + "".join(f"{o:>4} {_fixed(c, 2):<6}" for o, c in near).rstrip()
        )
    heading = f"The nearest rows of {tables[0]}, by cosine:"
    return Result({"matrix": tables[0], "tokens": rows}, "\n".join([heading, *lines]))


@command("heads [now]", "say where each head looks, what silencing it costs, and since when")
def heads(debugger: Debugger, text: str) -> Result:
    if text not in ("", "now"):
        raise usage_error("heads")
    run, moment = debugger.run, debugger.timeline.in_run(debugger.moment)
    now = survey(run, moment, debugger.progress)
    if not text:
        survey_past(run, run.trained(moment), debugger.progress)
    habits = Habits(now, {} if text else past_surveys(run, run.trained(moment)))
    docs, rows = fixed_documents(run), []
    lines = [
        f"Cost: what silencing adds to the loss of {counted(len(docs), 'document')}, "
        f"which is {number(now.loss)}.",
        f"Attention is on the first {len(few(run, docs))} of them. "
        f"An even spread gives each place {now.even:.0%}.",
        "layer head  previous  first itself  spread           cost  habit",
    ]
    for layer, head in np.ndindex(now.cost.shape):
        since = habits.since(layer, head)
        past = [
            {"iteration": trained} | then.figures(layer, head)
            for trained, then in habits.past.items()
        ]
        figures = now.figures(layer, head)
        rows.append({"layer": layer, "head": head, **figures, "since": since, "history": past})
        shares = "".join(f"{figures[place]:7.0%}" for place in PLACES)
        lines.append(
            f"{layer:5}{head:5}   {shares}{figures['spread']:8.2f}{_fixed(figures['cost'], 3):>8}"
            f" ±{_fixed(figures['error'], 3):5}  "
            + ", ".join(filter(None, [figures["habit"], habits.began(layer, head)]))
        )
    lines += [f"No cost: {now.problem}"] * bool(now.problem)
    data = {
        "documents": docs,
        "read": len(few(run, docs)),
        "loss": now.loss,
        "even": now.even,
        "heads": rows,
    }
    return Result(data, "\n".join(lines))


@command("pin [TEXT]", "watch how the weights at the cursor read a text; alone, report on it")
def pin(debugger: Debugger, text: str) -> Result:
    run, moment = debugger.run, debugger.timeline.in_run(debugger.moment)
    pinned = typed_text(text) if text else debugger.pins.prompt
    if pinned is None:
        raise CommandError("pin needs some text, such as: pin emma")
    vocabulary = check_text(run, pinned)
    found = read_text(run, moment, pinned, debugger.progress)
    debugger.pins = debugger.pins._replace(prompt=pinned)
    names = [token_text(vocabulary, token) for token in found.tokens]
    lines = ["reads  next  chance  likeliest"]
    for read, following, chance, probs in zip(names, names[1:], found.following, found.probs):
        best = f"{token_text(vocabulary, int(probs.argmax()))} {probs.max():.1%}"
        lines.append(f"{read:>5}{following:>6}{chance:8.1%}  {best}")
    data = {"pin": pinned, "following": found.following.tolist(), "probs": found.probs.tolist()}
    if found.attention is not None:
        data["attention"] = [
            [[np.nan_to_num(row[: q + 1]).tolist() for q, row in enumerate(head)] for head in layer]
            for layer in found.attention
        ]
    return Result(data, "\n".join(lines))


@command("unpin", "let go of the pinned text")
def unpin(debugger: Debugger, text: str) -> Result:
    if (pinned := debugger.pins.prompt) is None:
        raise CommandError("no text is pinned" + "; try undisplay" * bool(debugger.pins.displays))
    debugger.pins = debugger.pins._replace(prompt=None)
    return Result({"unpinned": pinned}, f"unpinned {pinned}")


def _fixed(value: float, places: int) -> str:
    return f"{value:z.{places}f}".replace("-", "−") if value == value else "·"
