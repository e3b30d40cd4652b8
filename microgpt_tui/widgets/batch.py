"""The key that steps through the documents of a batch."""

from .controls import Controls
from .panel import Key


def _next_document(controller: Controls) -> None:
    """Pin a node of the next document, since the views show the pinned node's."""
    if len(documents := controller.scene.batch) > 1:
        shown = documents.index(controller.scene.episode)
        anatomy = documents[(shown + 1) % len(documents)].anatomy
        parts = anatomy.attention, anatomy.keys, anatomy.logits
        if (nodes := next((part for part in parts if part is not None), None)) is not None:
            controller.selection.select(int(nodes.flat[0]))


NEXT_DOCUMENT: Key[Controls] = Key(
    ("x",),
    "document",
    "the batch's next document",
    _next_document,
    footer=2,
    works=lambda scene: len(scene.batch) > 1,
)
