"""Saved moments of earlier versions, rewritten as today's."""

from typing import Any

from ..data.columns import WHOLE_LINES
from ..recording.cut import NO_CUT
from .statements import LINE_BREAKPOINT

# Version 1 stored bare line numbers. These are the lines that a breakpoint could be on.
# fmt: off
VERSION_1_LINES = {
    18: "linear.return.1", 23: "softmax.max_val.1", 24: "softmax.exps.1", 25: "softmax.total.1",
    26: "softmax.return.1", 30: "rmsnorm.ms.1", 31: "rmsnorm.scale.1", 32: "rmsnorm.return.1",
    45: "gpt.tok_emb.1", 47: "gpt.x.1", 48: "gpt.x.2", 54: "gpt.x.3", 55: "gpt.q.1", 56: "gpt.k.1",
    57: "gpt.v.1", 66: "gpt.attn_logits.1", 67: "gpt.attn_weights.1", 68: "gpt.head_out.1",
    70: "gpt.attn_out.1", 71: "gpt.x.4", 75: "gpt.x.5", 76: "gpt.hidden.1", 77: "gpt.active.1",
    78: "gpt.mlp_out.1", 79: "gpt.x.6", 81: "gpt.return.1", 91: "forward.logits.1",
    92: "forward.probs.1", 93: "forward.loss_t.1", 95: "forward.loss.1", 103: "adam.beta1.1",
    104: "adam.lr_t.1", 105: "adam.m.1", 106: "adam.v.1", 107: "adam.m_hat.1", 108: "adam.v_hat.1",
    109: "adam.data.1", 144: "sample.logits.1", 145: "sample.scaled.1", 146: "sample.probs.1",
    148: "sample.token_id.2",
}
# fmt: on


def from_version_1(body: dict[str, Any]) -> dict[str, Any]:
    """Whatever has the wrong shape is passed on as it is, for the schema to refuse."""
    body = body | {
        "trained_on": None,
        "presentation": None,
        "script": None,
        "holdout": 0,
        "cut": NO_CUT._asdict(),
    }
    if isinstance(data := body.get("data"), dict):
        is_table = str(data.get("source")).lower().endswith((".csv", ".tsv"))
        body["data"] = data | {"column": WHOLE_LINES if is_table else None, "text": None}
    if isinstance(points := body.get("breakpoints"), list):
        body["breakpoints"] = [_with_statement(p) if isinstance(p, dict) else p for p in points]
    return body


def _with_statement(point: dict[str, Any]) -> dict[str, Any]:
    match = LINE_BREAKPOINT.match(str(point.get("command")))
    return point | {"statement": VERSION_1_LINES.get(int(match[2][:9])) if match else None}
