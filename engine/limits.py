"""Which settings are possible, and how large a run may be. Checked before anything is allocated."""

import math
from numbers import Integral, Real

from .errors import InputError
from .model.settings import Settings

MOST_STEPS = 10_000_000
MOST_LAYERS = 64
MOST_SAMPLES = 10_000
MOST_OPERATIONS = 60_000_000
"""In an iteration of `block_size` positions."""
MOST_INSTRUCTIONS = 2_000_000
"""The same, counting a sum of products as one. It is what recording the model costs."""
MOST_PARAMETERS = 4_000_000

SIZES = "n_layer", "n_embd", "n_head", "block_size"
"""The settings that a set of weights fixes."""

# Each setting's lowest value, and the value that it must stay below.
RANGES: dict[str, tuple[float, float]] = {
    "seed": (-math.inf, math.inf),
    "n_layer": (1, MOST_LAYERS + 1),
    "num_steps": (1, MOST_STEPS + 1),
    "num_samples": (0, MOST_SAMPLES + 1),
    "learning_rate": (0, math.inf),
    "temperature": (0, math.inf),
    "beta1": (0, 1),
    "beta2": (0, 1),
    "eps_adam": (math.ulp(0), math.inf),
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def check_setting(name: str, value: object) -> int | float:
    """The value as the type that the setting has."""
    whole = isinstance(Settings._field_defaults[name], int)
    low, high = RANGES.get(name, (1, 10**9))
    if isinstance(value, bool) or not isinstance(value, Integral if whole else Real):
        raise InputError(f"{flag(name)} must be a {'whole ' * whole}number, not {value!r:.40}")
    number = int(value) if isinstance(value, Integral) else float(value)
    if not low <= number < min(high, 1e300) and not (whole and name == "seed"):
        bounds = ["above 0" if 0 < low < 1 else f"{low:g} or more"]
        if high < math.inf:
            bounds.append(f"at most {int(high) - 1:,}" if whole else f"below {high:g}")
        raise InputError(f"{flag(name)} must be {' and '.join(bounds)}, not {number!r:.40}")
    return number if whole else float(number)


def check_settings(settings: Settings, vocab_size: int) -> Settings:
    settings = Settings._make(map(check_setting, settings._fields, settings))
    layers, width, heads, block = settings[:4]
    if width % heads:
        raise InputError(f"--n-embd ({width}) must be a multiple of --n-head ({heads})")

    weights = layers * 12 * width**2 + vocab_size * width
    pairs = layers * block * (block + 1) // 2
    scalars = block * (layers * 20 * width + 6 * vocab_size) + pairs * heads * 7
    sizes = {
        "parameters": (weights + (vocab_size + block) * width, MOST_PARAMETERS),
        "operations an iteration": (
            2 * block * weights + 4 * pairs * width + scalars,
            MOST_OPERATIONS,
        ),
        "sums and single operations an iteration": (scalars, MOST_INSTRUCTIONS),
    }
    for what, (size, limit) in sizes.items():
        if size > limit:
            raise InputError(
                f"this model has about {size:,} {what}, and the limit is {limit:,}: "
                f"lower {_furthest_above_default(settings)}"
            )
    return settings


def _furthest_above_default(settings: Settings) -> str:
    usual = Settings()
    growth = {
        "n_embd": (settings.n_embd / usual.n_embd) ** 2,
        "block_size": settings.block_size / usual.block_size,
        "n_layer": settings.n_layer / usual.n_layer,
        "n_head": settings.n_head / usual.n_head,
    }
    return flag(max(growth, key=growth.__getitem__))
