"""The parts of a GPT, and what each is for."""

from collections.abc import Iterable
from enum import Enum

from ..recording.anatomy import Anatomy
from ..recording.names import Variable, Weight


class Part(Enum):
    """`purpose` ends a one-line explanation; `story` is its paragraph."""

    def __init__(self, purpose: str, story: str) -> None:
        self.purpose, self.story = purpose, story

    OTHER = "", ""
    EMBEDDING = (
        "What the token is (wte), plus where it stands (wpe).",
        "A token is only an id, so the model looks up a learned vector for it: a row of wte. "
        "Another table, wpe, has a row for each position. Their sum, x, is all that the model "
        "knows of this token and its place.",
    )
    RMSNORM = (
        "rmsnorm resets a vector's size and keeps its direction.",
        "rmsnorm divides a vector by its root mean square, so what comes next sees numbers of "
        "about size 1 however large or small the vector had become. The small "
        "number added to ms keeps a vector of zeros from dividing by zero.",
    )
    QUERY = (
        "The query q is what a position is looking for.",
        "Each entry of q is one row of attn_wq times x, added up. Each head compares its slice of "
        "q with the keys of the positions read so far, and attends most where they agree.",
    )
    KEY = (
        "The key k is what a position can be found by.",
        "Each entry of k is one row of attn_wk times x, added up. k goes into the KV cache, so "
        "this position and later ones can compare their queries with it. Earlier positions were "
        "finished before it existed, which is why microgpt needs no mask.",
    )
    VALUE = (
        "The value v is what a position hands over when attended to.",
        "Each entry of v is one row of attn_wv times x, added up. v goes into the KV cache beside "
        "k. The key decides how much attention this position gets; the value is what is passed on.",
    )
    ATTENTION_LOGIT = (
        "The more query and key agree, the more attention the key's position gets.",
        "An attention logit is the dot product of this position's query with one key, within one "
        "head. A longer sum swings more widely, so microgpt divides it by √head_dim, to keep "
        "softmax from putting everything on one position.",
    )
    ATTENTION_SOFTMAX = (
        "Softmax turns the attention logits into shares.",
        "Softmax raises e to each attention logit and divides by the total, so each position read "
        "so far gets a share of the head's attention. Subtracting the largest logit first changes "
        "no share, and keeps exp from overflowing.",
    )
    HEAD_OUT = (
        "A head blends the values, each by its attention weight.",
        "A head's output is the weighted average of the values of the positions read so far. "
        "Attention is the only place where one position learns anything about another.",
    )
    ATTENTION_OUT = (
        "attn_wo mixes what the heads found.",
        "The heads' outputs, side by side, are x_attn. Each row of attn_wo blends them into one "
        "number to add to the residual path.",
    )
    RESIDUAL = (
        "A block adds to x instead of replacing it: the residual path.",
        "x_residual is x as it was before the block. Adding the block's result to it means that a "
        "block need only learn a correction, and gives the gradient a road back to the embeddings "
        "that passes through no weights.",
    )
    MLP_IN = (
        "Each row of mlp_fc1 tests x for one pattern.",
        "The MLP works on one position alone. mlp_fc1 has a row for each hidden unit; the unit is "
        "positive where x points along its row, and only then does relu let it through.",
    )
    RELU = (
        "",
        "relu keeps a positive number and turns any other into 0. Without such a bend, two "
        "matrices in a row could do no more than one. A unit that is off passes no gradient back.",
    )
    MLP_OUT = (
        "mlp_fc2 turns the units that are on into a change to x.",
        "Each hidden unit has a column of mlp_fc2: what it adds to x when it is on. A unit that is "
        "off adds nothing.",
    )
    LOGIT = (
        "A logit scores one token as the next.",
        "lm_head has a row for each token. The row's dot product with x is that token's logit: the "
        "higher it stands above the others, the likelier the model thinks that token comes next.",
    )
    TEMPERATURE = (
        "",
        "Sampling divides every logit by the temperature before softmax. Below 1 the gaps widen "
        "and the favourite wins more often; above 1 they narrow and unlikely tokens get a chance.",
    )
    TOKEN_SOFTMAX = (
        "Softmax turns the logits into probabilities.",
        "Softmax raises e to each logit and divides by the total, which gives each token a "
        "probability of coming next. Subtracting the largest logit first changes no probability, "
        "and keeps exp from overflowing.",
    )
    SURPRISE = (
        "The loss is the surprise at the true next token.",
        "The loss at a position is −ln of the probability given to the token that really came "
        "next: 0 for certainty, and without limit as the probability nears 0. This is "
        "cross-entropy. Guessing evenly among V tokens scores ln V.",
    )
    MEAN_LOSS = (
        "The loss is the mean over the document's positions.",
        "The loss is one number for how badly the model predicted this document. The backward "
        "pass works out how it depends on every weight, and the optimizer then nudges each.",
    )


BY_MATRIX = {
    Weight.QUERY: Part.QUERY,
    Weight.KEY: Part.KEY,
    Weight.VALUE: Part.VALUE,
    Weight.ATTENTION_OUT: Part.ATTENTION_OUT,
    Weight.MLP_IN: Part.MLP_IN,
    Weight.MLP_OUT: Part.MLP_OUT,
    Weight.OUTPUT: Part.LOGIT,
}
BY_VARIABLE: dict[str, Part] = {
    Variable.SCORES: Part.ATTENTION_LOGIT,
    Variable.HEAD_OUT: Part.HEAD_OUT,
}
BY_SOFTMAX_RESULT: dict[str, Part] = {
    Variable.ATTENTION: Part.ATTENTION_SOFTMAX,
    Variable.PROBS: Part.TOKEN_SOFTMAX,
}


def product_part(anatomy: Anatomy, roles: Iterable[Weight]) -> Part:
    """Of a product with a matrix that has these roles. The MLP's words assume a ReLU."""
    parts = [BY_MATRIX[role] for role in roles if role in BY_MATRIX]
    lacks_relu = {Part.MLP_IN, Part.MLP_OUT} & {*parts} and anatomy.relu is None
    return parts[0] if len(parts) == 1 and not lacks_relu else Part.OTHER
