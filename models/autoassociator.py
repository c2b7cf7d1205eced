"""The auto-associator on array signals. One step stores, or recalls, one pattern."""

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd.models.parts import fixed, learned, require, to_binary, to_bipolar

RULES = ("hebb", "pseudoinverse")
ROUNDING = 1e-10  # a net input this small, relative to its largest possible value, is a tie


def rules_to_try(rule: str) -> tuple[str, ...]:
    """Storing tries these in turn, and keeps the first under which every pattern is recalled."""
    require("rule", rule, ("auto", *RULES))
    return RULES if rule == "auto" else (rule,)


@cbd.block
def novelty(w: cbd.Signal, p: cbd.Signal) -> cbd.Signal:
    """What is new in `p`: the part at right angles to all stored patterns, scaled to length 1.

    `w` is the projection onto the stored patterns. If `p` is a mix of them, the result is 0.
    """
    rest = p - w @ p
    rest = rest - w @ rest  # a second pass removes the rounding error of the first
    size = rest @ rest
    return cbd.where(size > 1e-18 * (p @ p), rest / cbd.sqrt(size), 0)


def training(pixels: int, rule: str = "hebb", weights: ArrayLike | None = None) -> cbd.Diagram:
    """Hebb: W += p p'. Pseudoinverse: the same with only what is new in p, which gives W = P P+."""
    require("rule", rule, RULES)
    d = cbd.Diagram(f"auto-associator, {rule} rule")
    p = d.input("p", shape=pixels)
    w = learned(d, "W", d.zeros((pixels, pixels)) if weights is None else weights)
    stored = p if rule == "hebb" else novelty(w, p)
    w.next = w + cbd.outer(stored, stored)
    return d


def recall(weights: ArrayLike, binary: bool = False) -> cbd.Diagram:
    """recalled = HardLimit(W p). An unknown pixel is 0 or, in `binary` 0/1 patterns, 0.5."""
    d = cbd.Diagram("auto-associator")
    w = fixed(d, "W", weights)
    p = d.input("p", shape=w.shape[1])
    net = d.output("net", w @ (to_bipolar(p) if binary else p))
    image = cbd.hardlimit(net, tolerance=tie_width(weights))
    d.output("recalled", to_binary(image) if binary else image)
    return d


def tie_width(weights: ArrayLike) -> float:
    """How near to 0 a net input must be to count as 0, since it is only rounding error."""
    return ROUNDING * float(np.abs(weights).sum(axis=1).max())


@cbd.block
def without_rounding(w: cbd.Signal, before: cbd.Signal | None = None) -> cbd.Signal:
    """Weights that cancel become exactly 0, or else rounding errors could decide every recall.

    They are measured against the largest of the weights `before`, or against 1.
    """
    size = 1 if before is None else abs(before).max()
    return cbd.where(abs(w) > 1e-13 * size, w, 0)
