"""Kunzle's example, which the scripts show when they are given no data."""

from argparse import Namespace

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd.formats.patterns import pictures
from cbd.models import kunzle
from cbd.models.kunzle import P1, P2, PROBE, A, B
from cbd.models.saving.assembly import squarest

ERASED_A = A[:9] + [0] * 6
NOISY_A = [-pixel if i in (1, 7, 9) else pixel for i, pixel in enumerate(A)]


def learn(x: list[int], y: list[int], options: Namespace, draw: str | None = None) -> cbd.Array:
    """The weights that store two patterns."""
    d = kunzle.training(len(x))
    inputs = kunzle.pixel_inputs("x", x) | kunzle.pixel_inputs("y", y)
    trace = cbd.simulate(d, inputs=inputs, record=True, backend=options.backend)
    if draw:
        cbd.draw(d, draw, trace, pictures=dict.fromkeys("xy", squarest(len(x))))
    return kunzle.weights_of(trace, len(x))


def recall(
    w: cbd.Array, probes: ArrayLike, options: Namespace, draw: str | None = None
) -> cbd.Array:
    """The pattern that each probe recalls."""
    d = kunzle.recall(w)
    inputs = kunzle.pixel_inputs("I", probes)
    trace = cbd.simulate(d, inputs=inputs, record=True, backend=options.backend)
    if draw:
        cbd.draw(d, draw, trace, pictures=dict.fromkeys("IO", squarest(len(w))))
    return kunzle.images_of(trace, len(w))


def show_training(options: Namespace) -> None:
    weights = learn(P1, P2, options, options.draw)
    print("Kunzle's auto-associator learns two patterns of 4 pixels (# is +1, . is -1).")
    print("His own two are lost; these are our choice.\n")
    print(pictures([P1, P2], [f"p1 = {P1}", f"p2 = {P2}"], (2, 2)))
    print("\nW = p1 p1' + p2 p2'\n")
    print("\n".join("".join(f"{w:4g}" for w in row) for row in weights))


def show_recall(options: Namespace) -> None:
    def reached(image: cbd.Array, stored: dict[str, list[int]]) -> str:
        names = (name for name, pattern in stored.items() if np.array_equal(image, pattern))
        return "recalls " + next(names, "none")

    [image] = recall(learn(P1, P2, options), PROBE, options, options.draw)
    print("Kunzle's auto-associator (# is +1, . is -1, ? is unknown).\n")
    print(f"4 pixels: {PROBE} gives {image.astype(int).tolist()}\n")
    captions = ["stored p1", "stored p2", "input", reached(image, {"p1": P1, "p2": P2})]
    print(pictures([P1, P2, PROBE, image], captions, (2, 2)))

    whole, clean = recall(learn(A, B, options), [ERASED_A, NOISY_A], options)
    letters = {"A": A, "B": B}
    captions = ["stored A", "stored B", "erased A", reached(whole, letters)]
    captions += ["noisy A", reached(clean, letters)]
    print("\n15 pixels:\n")
    print(pictures([A, B, ERASED_A, whole, NOISY_A, clean], captions, (5, 3)))
