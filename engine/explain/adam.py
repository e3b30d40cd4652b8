"""One parameter's update: which way it moved, and what pushed it."""

import math
from collections.abc import Callable, Mapping

from ..recording.edits import SetWeight
from ..recording.labels import label
from ..recording.moment import Moment
from ..run.episodes import Replayed
from ..text import number
from .explanation import Explanation, clipped, told
from .figures import figures

ADAM = (
    "Adam keeps two running averages for each weight: m, of its gradient, and v, of its gradient "
    "squared. Both start at 0, which m_hat and v_hat correct for. The weight moves against m_hat, "
    "divided by √v_hat, so the step depends on how steady the gradient has been and hardly on its "
    "size. lr_t scales the step."
)
ANY_OPTIMIZER = (
    "An optimizer uses the gradients to change the weights. Moving a weight a little against its "
    "gradient lowers the loss on the document that the gradient came from."
)
NEEDED = {"step", "beta1", "beta2", "eps_adam", "grad", "m", "v", "m_hat", "v_hat", "lr_t"}


def explain_update(moment: Moment, param: int) -> Explanation:
    episode = moment.episode
    update = episode.update
    assert update
    name = clipped(label(episode, param))
    old, new = float(episode.graph.data[param]), float(update.data[param])
    change = [f"{name}: {number(old, 6)} → {number(new, 6)}"]
    overruling = SetWeight(episode.index + 1, param, new, in_update=True)
    if isinstance(episode, Replayed) and overruling in episode.edits:
        what = f"{name} becomes {number(new)}, because you set it."
        return told(what, "Adam's own step is overruled.", change, ADAM)
    what = f"{name} stays at {number(new)}."
    if new != old:
        what = f"{name} {'rises' if new > old else 'falls'} by {number(abs(new - old))}"
        what += f" to {number(new)}."
    working = update.working(param) if update.working else {}
    before = episode.moments
    if before and working.keys() >= NEEDED:
        m, v = float(before.m[param]), float(before.v[param])
        if _is_adam(working, m, v, old, new):
            formula = _formula(working, m, v, old, new)
            return told(what, _why(working, m, new - old), formula, ADAM)
    if episode.backward is None:
        return told(what, "", change, ANY_OPTIMIZER)
    why = f"Its gradient was {number(episode.backward.grad[param])}."
    return told(what, why, change, ANY_OPTIMIZER)


def _stepped(old: float, rate: float, m_hat: float, v_hat: float, eps: float) -> float:
    return old - rate * m_hat / (math.sqrt(v_hat) + eps)


def _is_adam(w: Mapping[str, float], m: float, v: float, old: float, new: float) -> bool:
    """Whether the numbers really follow the formula: a script's may not."""
    beta1, beta2, grad, count = w["beta1"], w["beta2"], w["grad"], w["step"] + 1
    try:
        pairs = [
            (w["m"], beta1 * m + (1 - beta1) * grad),
            (w["v"], beta2 * v + (1 - beta2) * grad**2),
            (w["m_hat"], w["m"] / (1 - beta1**count)),
            (w["v_hat"], w["v"] / (1 - beta2**count)),
            (new, _stepped(old, w["lr_t"], w["m_hat"], w["v_hat"], w["eps_adam"])),
        ]
    except (ValueError, ArithmeticError):
        return False
    return all(math.isclose(a, b, rel_tol=1e-12) for a, b in pairs)


def _formula(w: Mapping[str, float], m: float, v: float, old: float, new: float) -> list[str]:
    b1, b2, grad, count = w["beta1"], w["beta2"], w["grad"], w["step"] + 1

    def line(name: str, form: str, compute: Callable[..., float], *inputs: float) -> str:
        result = new if name == "data" else w[name]
        return f"{name:5} = {form.format(*figures(compute, result, *inputs))} = {number(result)}"

    def corrected(name: str, beta: float) -> str:
        form = f"{{}} / (1 − {{}} ** {count})"
        return line(f"{name}_hat", form, lambda x, beta: x / (1 - beta**count), w[name], beta)

    hats = w["m_hat"], w["v_hat"]
    return [
        line("m", "{} × {} + {} × {}", lambda b, m, r, g: b * m + r * g, b1, m, 1 - b1, grad),
        line(
            "v", "{} × {} + {} × ({})²", lambda b, v, r, g: b * v + r * g * g, b2, v, 1 - b2, grad
        ),
        corrected("m", b1),
        corrected("v", b2),
        line("data", "{} − {} × {} / (√{} + {})", _stepped, old, w["lr_t"], *hats, w["eps_adam"]),
    ]


def _why(working: Mapping[str, float], m_before: float, moved: float) -> str:
    grad, m, rate = working["grad"], working["m"], working["lr_t"]
    if grad == 0 and m == 0:
        return "It has no gradient from this document, and no momentum from earlier ones."
    if rate == 0:
        return "The learning rate is 0, so nothing moves."
    if moved == 0:
        return "The step is too small to change the number."
    if grad == 0:
        return f"Its gradient is 0, but momentum from earlier documents (m = {number(m)}) moves it."
    if (grad > 0) == (moved > 0):
        return f"Its gradient, {number(grad)}, asks for the opposite, but momentum outweighs it."
    said = f"The weight moves against its gradient, {number(grad)}"
    if working["step"] == 0 and math.isclose(abs(moved), rate, rel_tol=0.01):
        return f"{said}; a first step is about lr_t, however steep the slope."
    if m_before == 0 or working["beta1"] == 0:
        return f"{said}, with no momentum from before."
    if (m_before > 0) == (grad > 0):
        return f"{said}, and momentum agrees."
    return f"{said}, which outweighs its momentum."
