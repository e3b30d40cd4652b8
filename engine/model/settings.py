"""Every number that shapes a run."""

from typing import NamedTuple


class Settings(NamedTuple):
    n_layer: int = 1
    n_embd: int = 16
    n_head: int = 4
    block_size: int = 16
    seed: int = 42
    num_steps: int = 1000
    learning_rate: float = 0.01
    beta1: float = 0.85
    beta2: float = 0.99
    eps_adam: float = 1e-8
    temperature: float = 0.5
    num_samples: int = 20
