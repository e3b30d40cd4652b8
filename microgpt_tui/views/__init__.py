"""The views, in the order of their digit keys. `step/view.py` defines `StepView`, and so on."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # batch reads these tables too, and seldom draws
    from ..widgets.panel import View

VIEWS = {
    "step": "the scalar, the vector operation or the whole model",
    "graph": "the node among its neighbours",
    "ledger": "every contribution to a gradient, or to a logit",
    "attention": "each head's weights, their working, and its habits",
    "cache": "the keys and values kept from earlier positions",
    "weights": "every matrix, and the activations",
    "adam": "one parameter's update and history, and any plot",
    "loss": "the curve, and this document's predictions",
    "sampling": "temperature, the draw and the samples",
    "data": "the documents, the vocabulary and the map of tokens",
}
ANSWERED_IN = {
    "attribute": "ledger",
    "heads": "attention",
    "pin": "attention",
    "plot": "adam",
    "hits": "loss",
    "compare": "loss",
    "runs": "loss",
    "held-out": "loss",
    "embeddings": "data",
}
"""Commands whose result is a picture, each with the view that draws it."""


def answering(line: str) -> str:
    """The name to look up in ANSWERED_IN. Alone, `compare` answers in words."""
    return "" if line.split() == ["compare"] else "".join(line.split()[:1])


def make_view(name: str) -> "View":
    view: View = getattr(import_module(f"{__name__}.{name}.view"), f"{name.capitalize()}View")()
    return view
