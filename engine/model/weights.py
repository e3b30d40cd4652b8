"""The model's matrices, and the numbers that they start from."""

from random import Random

from .settings import Settings


def shapes(vocab_size: int, settings: Settings) -> dict[str, tuple[int, int]]:
    """Each matrix's (rows, columns), in parameter order."""
    width = settings.n_embd
    matrices = {
        "wte": (vocab_size, width),
        "wpe": (settings.block_size, width),
        "lm_head": (vocab_size, width),
    }
    for li in range(settings.n_layer):
        for name in "attn_wq", "attn_wk", "attn_wv", "attn_wo":
            matrices[f"layer{li}.{name}"] = (width, width)
        matrices[f"layer{li}.mlp_fc1"] = (4 * width, width)
        matrices[f"layer{li}.mlp_fc2"] = (width, 4 * width)
    return matrices


def random_weights(count: int, rng: Random) -> list[float]:
    return [rng.gauss(0, 0.08) for _ in range(count)]
