"""What the original model calls its matrices and variables.

A script may call them anything, so find a part through `Anatomy`, which goes by structure. These
names are for the built-in model, and for telling the user what a part is usually called.
"""

from enum import StrEnum


class Weight(StrEnum):
    """What a matrix of parameters does. `Anatomy.roles` gives it for a script's own names."""

    TOKEN_EMBEDDING = "wte"
    POSITION_EMBEDDING = "wpe"
    QUERY = "attn_wq"
    KEY = "attn_wk"
    VALUE = "attn_wv"
    ATTENTION_OUT = "attn_wo"
    MLP_IN = "mlp_fc1"
    MLP_OUT = "mlp_fc2"
    OUTPUT = "lm_head"


class Variable(StrEnum):
    POSITION = "pos_id"
    STREAM = "x"
    MEAN_SQUARE = "ms"
    SCORES = "attn_logits"
    ATTENTION = "attn_weights"
    HEAD_OUT = "head_out"
    EXPS = "exps"
    LOGITS = "logits"
    SCALED = "scaled"
    PROBS = "probs"
    POSITION_LOSS = "loss_t"
    LOSS = "loss"
