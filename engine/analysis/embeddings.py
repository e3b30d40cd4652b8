"""Tokens on a plane, by the direction of their rows in an embedding table."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..progress import Progress, silent
from ..recording.episode import Episode
from ..recording.moment import Moment
from ..recording.timeline import Run
from .memo import memo

SHORTEST_GAP = 20
"""Iterations between two fittings of the axes. Later gaps are a quarter of the way so far."""


class TokenMap(NamedTuple):
    directions: Floats
    """[token, D]: each row at length 1."""
    points: Floats
    """[token, 2]"""
    shown: float
    """The share of the directions' variance that lies in the plane."""

    def nearest(self, token: int, count: int) -> list[tuple[int, float]]:
        """Other tokens with their cosine to this one, in every dimension and not just the map's."""
        cosines = self.directions @ self.directions[token]
        order = np.argsort(-cosines, kind="stable")[: count + 1].tolist()
        return [(other, float(cosines[other])) for other in order if other != token][:count]


def token_tables(episode: Episode) -> list[str]:
    """The matrices with a row for each token, the embedding first."""
    anatomy = episode.anatomy
    return list(dict.fromkeys(name for name, _ in anatomy.matrices if name in anatomy.by_token))


def token_map(run: Run, moment: Moment, matrix: str, progress: Progress = silent) -> TokenMap:
    """Principal axes flip and swap from one iteration to the next. So they are fitted only now and
    then, each pair turned to match the last, and the map glides between the two latest pairs. It
    depends on the run up to the moment, and not on how the cursor came there."""
    directions = _directions(moment.weights[run.parameters[matrix]])
    step, fitted, gap = run.trained(moment), 0, SHORTEST_GAP
    fittings: dict[int, Floats] = memo(run, ("axes", matrix))
    if not fittings and (first := run.episode(0, progress)):
        fittings[0] = _principal(first.graph.data[run.parameters[matrix]])
    old = new = fittings[0]
    while fitted + gap <= step:
        fitted += gap
        for found in () if fitted in fittings else run.steps(fitted - 1, fitted, progress):
            axes = _principal(found.updated[run.parameters[matrix]])
            fittings[fitted] = axes @ _orthonormal(axes.T @ new)
        old, new = new, fittings.get(fitted, new)
        gap = max(SHORTEST_GAP, fitted // 4)
    centred = directions - directions.mean(axis=0)
    points = centred @ _orthonormal(old + (new - old) * (step - fitted) / gap)
    return TokenMap(directions, points, float((points**2).sum() / ((centred**2).sum() or 1)))


def _directions(rows: Floats) -> Floats:
    """A row of zeros, or one that isn't finite, has none, and stays at 0."""
    with np.errstate(all="ignore"):
        return np.nan_to_num(
            rows / np.hypot.reduce(abs(rows), axis=1, keepdims=True), False, 0, 0, 0
        )


def _principal(rows: Floats) -> Floats:
    centred = _directions(rows) - _directions(rows).mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, :-3:-1]
    axes = axes * np.sign(axes[abs(axes).argmax(axis=0), range(axes.shape[1])])  # on any platform
    return np.pad(axes, [(0, 0), (0, 2 - axes.shape[1])])


def _orthonormal(matrix: Floats) -> Floats:
    """The nearest matrix whose columns are."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    nearest: Floats = left @ right
    return nearest
