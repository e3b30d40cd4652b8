"""An operation that has just run: its arithmetic, then what that is for."""

import math
from collections.abc import Callable

from ..recording.graph import ADD, EXP, LOG, MUL, POW, RELU
from ..recording.labels import sum_through
from ..recording.names import Variable
from ..text import counted, number
from .explanation import Explanation, compose, quoted_token
from .operation import Operation, same
from .parts import Part

Sentences = tuple[str, str] | None
"""What and why; None where the part has nothing particular to say of this step."""

ANY_OPERATION = (
    "Each operation makes a Value that holds its result, its operands and one local derivative "
    "for each: how fast the result moves when that operand does. The backward pass needs no more."
)
EDITED = (
    "An edit replaces a result as soon as it is made, and everything later is computed from the "
    "new number. The local derivatives stay as the operation gave them. `undo` takes it back."
)
ABLATED = (
    "An ablated head's output is multiplied by zero, so it adds nothing to x and no gradient flows "
    "back through it. Comparing the loss with and without it shows what the head was worth."
)


def explain_forward(it: Operation) -> Explanation:
    slopes = [
        f"local derivative for {label}: {number(slope)}"
        for i, (label, slope) in enumerate(zip(it.labels[:6], it.locals))
        if not (it.is_constant(i) or math.isnan(slope))
    ]
    result = f"{it.label} = {number(it.data)}"
    if it.edited:
        why = f"Left alone, it would be {number(it.usual[0])}." if it.usual else ""
        return compose(f"{result}, because you set it.", why, [result, *slopes], EDITED)
    if it.ablated:
        what = f"{result}, because {it.head} is ablated."
        return compose(what, "What the head gathered is thrown away.", [result, *slopes], ABLATED)
    named = f"{it.label} = {it.in_names}" if it.is_goal or it.sum else it.in_names
    formula = [named, it.in_numbers, *slopes]
    part = it.part
    if it.usual and not same(it.usual[0], it.data):
        why = f"Its operands would usually give {number(it.usual[0])}."
        return compose(f"The script made {result}.", why, [result, *slopes], ANY_OPERATION)
    sentences = STEPS[part](it) if part in STEPS else None
    what, why = sentences or (_arithmetic(it), it.purpose or _remembers(it))
    return compose(what, why, formula, it.story or ANY_OPERATION)


def _arithmetic(it: Operation) -> str:
    if it.sum:
        done, count = it.terms_added, len(it.sum.terms)
        if done == count:
            whole = it.goal if it.is_goal else "The sum"
            return f"{whole} = {number(it.data)}, with {counted(count, 'term')} added up."
        of = "" if it.part is Part.OTHER else f" for {it.goal}"
        return f"Running total{of}, {done} of {count} terms: {it.in_numbers}."
    if it.is_goal:
        new = "The new " * (it.goal in it.labels)
        return f"{new}{it.goal} = {it.in_names} = {it.in_numbers}."
    towards = "" if it.part is Part.OTHER else f"For {it.goal}: "
    return f"{towards}{it.in_names} = {it.in_numbers}."


def _remembers(it: Operation) -> str:
    return "The result remembers its operands, for the backward pass." if it.operands else ""


def _rmsnorm(it: Operation) -> Sentences:
    measuring = "rmsnorm is measuring the size of its input."
    if it.op == MUL and it.operands[0] == it.operands[1]:
        return f"Square {it.labels[0]}: {it.in_numbers}.", measuring
    if it.sum:
        done, count = it.terms_added, len(it.sum.terms)
        return f"Add up the squares, {done} of {count}: {it.in_numbers}.", measuring
    if it.variable == Variable.MEAN_SQUARE and it.is_goal and it.divides_by(len(it.argument)):
        why = "rmsnorm will divide by its square root."
        return f"ms, the mean square of the input, is {it.in_numbers}.", why
    adds_constant = it.op == ADD and it.is_constant(1)
    if adds_constant and it.labels[0] == Variable.MEAN_SQUARE and 0 < it.inputs[1] < 0.01:
        why = "A vector of zeros can't divide by zero now."
        return f"Add a little to ms: {it.in_numbers}.", why
    if it.op == POW and it.is_goal and it.episode.exponent(it.node) == -0.5:
        way = "grow" if it.data > 1.01 else "shrink" if it.data < 0.99 else "hardly change"
        why = f"That is one over the size of rmsnorm's input, so the scaled vector will {way}."
        return f"{it.goal} = {it.in_numbers}.", why
    return None


def _attention_logit(it: Operation) -> Sentences:
    product = sum_through(it.episode, it.operands[0]) if it.is_goal else None
    if product and it.divides_by(math.sqrt(len(product.terms))):
        why = f"That scores {_position(it, it.index)}; dividing by √head_dim keeps softmax gentle."
        return f"{it.goal} = q·k / √head_dim = {it.in_numbers}.", why
    if it.sum and it.node == it.sum.partials[-1] and not it.is_goal:
        what = f"q·k = {number(it.data)} for the key of {_position(it, it.index)}."
        return what, Part.ATTENTION_LOGIT.purpose
    return None


def _position(it: Operation, index: int) -> str:
    """The position that an entry of an attention vector stands for."""
    episode = it.episode
    weights = episode.anatomy.attention
    if weights is None or it.position is None or weights[0, 0, it.position, 0] < 0:
        return f"entry {index}"  # a script may attend to a window of the positions
    known = episode.vocabulary and index < len(episode.tokens)
    token = f" ({quoted_token(episode, episode.tokens[index])})" if known else ""
    return f"position {index}{token}"


def _softmax(it: Operation) -> Sentences:
    attending = it.part is Part.ATTENTION_SOFTMAX
    if it.op == ADD and it.variable == Variable.EXPS and it.is_constant(1) and _is_largest(it):
        if it.data == 0:
            what = f"{it.labels[0]} is the largest input, so less the largest it is 0."
            return what, "Softmax shifts its inputs so that exp can't overflow."
        why = "Only the gaps matter to softmax, and now exp can't overflow."
        return f"{it.labels[0]}, less the largest input: {it.in_numbers}.", why
    if it.op == EXP:
        why = "exp turns a score into an amount that can't be negative, ready to be a share."
        return f"{it.label} = {it.in_numbers}.", why
    if it.sum:
        return _arithmetic(it), "Softmax will divide each exp by the total."
    if it.op == POW and it.episode.exponent(it.node) == -1:
        why = "A Value has no division: it multiplies by the power −1."
        return f"One over {it.labels[0]}, for {it.goal}: {it.in_numbers}.", why
    if not (it.op == MUL and it.is_goal):
        return None
    what = f"{it.goal} = {it.in_numbers}."
    if not attending:
        return what, _probability(it)
    if len(it.argument) == 1 and same(it.data, 1):
        return what, "There is only one position to attend to, so it gets everything."
    return what, f"That is the share of {it.head}'s attention given to {_position(it, it.index)}."


def _is_largest(it: Operation) -> bool:
    """Whether the constant being added is minus the largest of the function's inputs."""
    return bool(-it.inputs[1] == it.graph.data[it.argument].max(initial=-math.inf))


def _probability(it: Operation) -> str:
    episode, token = it.episode, quoted_token(it.episode, it.index)
    if episode.is_sample:
        return f"That is the probability that softmax gives {token}."
    comes = " It does." if it.next_token == it.index else ""
    return f"That is the model's probability that {token} comes next.{comes}"


def _relu(it: Operation) -> Sentences:
    if it.inputs[0] > 0:
        return f"{it.label} = {it.in_numbers}.", "The unit is on: a positive input passes through."
    return f"{it.label} = {it.in_numbers}.", "The unit is off: it passes nothing on."


def _mlp_out(it: Operation) -> Sentences:
    if it.op == MUL and it.inputs[1] == 0 and it.graph.op[it.operands[1]] == RELU:
        return _arithmetic(it), f"The unit {it.labels[1]} is off, so the weight has no effect here."
    return None


def _temperature(it: Operation) -> Sentences:
    factor = it.inputs[1]
    why = (
        "A temperature below 1 widens the gaps between logits, so the favourite wins more often."
        if factor > 1
        else "A temperature above 1 narrows the gaps between logits, so long shots win more often."
        if factor < 1
        else "Temperature 1 leaves the model's own probabilities as they are."
    )
    return f"{it.goal} = logit / temperature = {it.in_numbers}.", why


def _surprise(it: Operation) -> Sentences:
    if it.op == LOG:
        why = "Only the probability of the true next token enters the loss."
        return f"{it.in_names} = {it.in_numbers}.", why
    probs, target = it.episode.anatomy.probs, it.next_token
    if not it.is_goal or probs is None or target is None:
        return None
    count = probs.shape[1]
    even = math.log(count)
    verdict = "The same as" if same(it.data, even) else "Better than" if it.data < even else ""
    why = f"{verdict or 'Worse than'} an even guess, which scores ln {count} = {number(even)}."
    token = quoted_token(it.episode, target)
    return f"{it.goal} = {number(it.data)}: the surprise that {token} came next.", why


def _mean_loss(it: Operation) -> Sentences:
    positions = it.episode.anatomy.positions
    if it.is_goal:
        what = f"loss = {it.in_numbers}, the mean over {counted(positions, 'position')}."
        return what, "This is the one number that training tries to lower."
    return None


STEPS: dict[Part, Callable[[Operation], Sentences]] = {
    Part.RMSNORM: _rmsnorm,
    Part.ATTENTION_LOGIT: _attention_logit,
    Part.ATTENTION_SOFTMAX: _softmax,
    Part.TOKEN_SOFTMAX: _softmax,
    Part.RELU: _relu,
    Part.MLP_OUT: _mlp_out,
    Part.TEMPERATURE: _temperature,
    Part.SURPRISE: _surprise,
    Part.MEAN_LOSS: _mean_loss,
}
