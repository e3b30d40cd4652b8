"""The document that a script's iteration trained on."""

from ..data.dataset import Vocabulary
from .anatomy import Anatomy
from .trace import Trace


def document_text(
    anatomy: Anatomy, trace: Trace, vocabulary: Vocabulary | None
) -> tuple[list[int], str | None]:
    """The tokens read and the one that follows them, or none if that isn't known; and the text."""
    read, targets = list(anatomy.tokens), anatomy.targets
    whole = [*read, targets[-1]] if targets and list(targets[:-1]) == read[1:] else []
    if read and not (whole and vocabulary and whole[-1] == vocabulary.bos):
        # The targets are off, or the document was cut short: look for it among the variables.
        start = tuple(whole or read)
        held = (binding.value for call in trace.calls for binding in call.bindings)
        lists = (value for value in held if type(value) is tuple and len(value) > len(read))
        whole = list(next((value for value in lists if value[: len(start)] == start), whole))
    known = vocabulary and whole and all(0 <= token < len(vocabulary) for token in whole)
    return whole[: len(read) + 1], vocabulary.decode(whole) if vocabulary and known else None
