"""Shapes drawn from the run's seed, so that the code cannot be tuned to one size of problem."""

import os
from functools import cache

import numpy as np
from sklearn import datasets

SEED = int(os.environ.get("BENCHMARK_SEED", "0"))  # run.py sets it
DATA = {
    "small": {"rows": (1000, 3000), "height": (5, 11), "width": (5, 11), "classes": (3, 10)},
    "large": {"rows": (30_000, 60_000), "height": (20, 30), "width": (20, 30), "classes": (3, 10)},
}


def drawn(**ranges: tuple[int, int]) -> list[int]:
    """Print and return a number from each range. Each depends only on the seed and its name."""
    sizes = {
        name: int(np.random.default_rng([SEED, *name.encode()]).integers(low, high + 1))
        for name, (low, high) in ranges.items()
    }
    print(f"Seed {SEED}:", ", ".join(f"{name} {size:,}" for name, size in sizes.items()))
    return list(sizes.values())


@cache
def data(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Scikit-learn's digits, resized and with noise. The first rows hold one of each class."""
    rows, height, width, classes = drawn(**DATA[name])
    digits = datasets.load_digits()
    random = np.random.default_rng(SEED)
    picked = random.choice(np.flatnonzero(digits.target < classes), rows)
    picked[:classes] = range(classes)
    images = digits.images[:, np.arange(height) * 8 // height][:, :, np.arange(width) * 8 // width]
    x = (images / 16).reshape(-1, height * width)[picked]
    x += 0.1 * random.random(x.shape)
    return x, digits.target[picked]
