"""What an explanation is, and keeping it short and safe to show."""

import re
from dataclasses import dataclass

from ..recording.episode import Episode
from ..text import token_text, visible

LONGEST_LINE = 156
LONGEST_NAME = 40


@dataclass(frozen=True)
class Explanation:
    line: str
    """What just happened, then why."""
    formula: list[str]
    """The working, a line at a time."""
    paragraph: str


def compose(what: str, why: str, formula: list[str], *paragraph: str) -> Explanation:
    """Where the line has no room for `why`, the paragraph opens with it."""
    what, why = _capitalised(what), _capitalised(why)
    line = f"{what} {why}".strip()
    if len(line) > LONGEST_LINE:
        line, paragraph = clipped(what, LONGEST_LINE), (why, *paragraph)
    prose = " ".join(map(_capitalised, filter(None, paragraph)))
    return Explanation(visible(line), list(map(visible, formula)), visible(prose))


def _capitalised(sentence: str) -> str:
    """A sentence may begin with a title such as "the product a × b". Names keep their case."""
    return re.sub(r"^(the|head) (?=\w)", lambda found: found[0].capitalize(), sentence)


def clipped(text: str, width: int = LONGEST_NAME) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def quoted_token(episode: Episode, token: int) -> str:
    """Such as `'e'`, `BOS` or, with no vocabulary, `token 4`."""
    vocabulary = episode.vocabulary
    if vocabulary is None:
        return f"token {token}"
    text = clipped(token_text(vocabulary, token), 12)
    return text if token == vocabulary.bos else f"'{text}'"


def in_own_names(episode: Episode, text: str) -> str:
    """With the script's names for its matrices, less their layers."""
    own = {str(role.weight): short_name(name) for name, role in episode.anatomy.roles.items()}
    return re.sub(r"\w+", lambda word: clipped(own.get(word[0], word[0])), text)


def short_name(matrix: str) -> str:
    """`layer0.attn_wq` is `attn_wq`, but `layer0.query.weight` is `query.weight`."""
    *path, last = matrix.split(".")
    return ".".join([*path[-1:], last]) if last.lower() in ("w", "weight", "weights") else last
