"""What a temperature makes of some logits."""

from functools import lru_cache

import numpy as np

from ..arrays import Floats
from ..model import gpt
from ..model.value import Value
from ..recording.cut import NO_CUT, Cut
from ..recording.episode import Draw


def chances(logits: Floats, temperature: float) -> Floats:
    """Each token's chance of being drawn, to the bit. At 0 the likeliest is certain."""
    return _chances(tuple(logits.tolist()), temperature)


@lru_cache(maxsize=32)
def _chances(logits: tuple[float, ...], temperature: float) -> Floats:
    if temperature == 0:
        return np.eye(1, len(logits), int(np.argmax(logits))).ravel()
    return np.array([p.data for p in gpt.softmax([Value(z) / temperature for z in logits])])


def redrawn(draw: Draw, logits: Floats, temperature: float, cut: Cut = NO_CUT) -> Draw:
    """The draw that the same u would have made at another temperature, or with a cut."""
    probs = cut.apply(chances(logits, temperature))
    token = draw.token if draw.given else gpt.draw(probs.tolist(), draw.u, temperature)
    return draw._replace(probs=probs, token=token, temperature=temperature)
