"""The hetero-associator: it recalls one pattern, t, from another, p."""

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd.models.autoassociator import RULES, novelty, tie_width, without_rounding
from cbd.models.parts import fixed, learned, require, to_binary, to_bipolar


def training(
    inputs: int, outputs: int, rule: str = "hebb", weights: ArrayLike | None = None
) -> cbd.Diagram:
    """Hebb: W += t p'. Pseudoinverse: W += (t - W p) k', which keeps W = T P+ at every step."""
    require("rule", rule, RULES)
    d = cbd.Diagram(f"hetero-associator, {rule} rule")
    p = d.input("p", inputs)
    t = d.input("t", outputs)
    w = learned(d, "W", d.zeros((outputs, inputs)) if weights is None else weights)
    if rule == "hebb":
        w.next = w + cbd.outer(t, p)
    else:
        w.next = without_rounding(w + cbd.outer(t - w @ p, greville(p).named("k")), w)
    return d


@cbd.block
def greville(p: cbd.Signal) -> cbd.Signal:
    """k, the newest row of P+, by Greville's recursion. It holds for dependent patterns too.

    Adding (t - W p) k' to W makes p recall t, and disturbs the earlier patterns the least.
    """
    d = p.diagram
    square = (p.size, p.size)
    span = d.delay("span", initial=d.zeros(square))  # P P+
    inverse = d.delay("inverse", initial=d.zeros(square))  # (P P')+
    new = novelty(span, p)
    r = inverse @ p
    reach = new @ p
    spread = 1 + p @ r
    k = cbd.where(reach > 0, new / reach, r / spread)
    span.next = span + cbd.outer(new, new)
    inverse.next = inverse + cbd.outer(k, spread * k - r) - cbd.outer(r, k)
    return k


def recall(
    weights: ArrayLike,
    binary_input: bool = False,
    output: str = "bipolar",
    input_size: ArrayLike = 1,
) -> cbd.Diagram:
    """recalled = HardLimit(W p), as "bipolar" or "binary" values; or W p itself, if "linear".

    `input_size` is how large each input gets. It says which net inputs are only rounding.
    """
    require("output", output, ("bipolar", "binary", "linear"))
    d = cbd.Diagram("hetero-associator")
    w = fixed(d, "W", weights)
    p = d.input("p", w.shape[1])
    net = d.output("net", w @ (to_bipolar(p) if binary_input else p))
    tolerance = tie_width(np.multiply(weights, input_size))
    image = net if output == "linear" else cbd.hardlimit(net, tolerance=tolerance)
    d.output("recalled", to_binary(image) if output == "binary" else image)
    return d
