"""The hetero-associator: it recalls one pattern, t, from another, p."""

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd.models.autoassociator import RULES, novelty, tie_width
from cbd.models.parts import fixed, learned, require, unmasked


def training(inputs: int, outputs: int, rule: str = "hebb") -> cbd.Diagram:
    """Hebb: W += t p'. Pseudoinverse: W += (t - W p) k', which keeps W = T P+ at every step."""
    require("rule", rule, RULES)
    d = cbd.Diagram(f"hetero-associator, {rule} rule")
    p, t = d.input("p", inputs), d.input("t", outputs)
    w = learned(d, "W", d.zeros((outputs, inputs)))
    w.next = w + (cbd.outer(t, p) if rule == "hebb" else cbd.outer(t - w @ p, greville(p)))
    return d


@cbd.block
def greville(p: cbd.Signal) -> cbd.Signal:
    """k, the newest row of P+, by Greville's recursion. It holds for dependent patterns too."""
    d, square = p.diagram, (p.size, p.size)
    span = d.delay("span", initial=d.zeros(square))  # P P+
    inverse = d.delay("inverse", initial=d.zeros(square))  # (P P')+
    new, r = novelty(span, p), inverse @ p
    reach, spread = new @ p, 1 + p @ r
    k = cbd.where(reach > 0, new / reach, r / spread)
    span.next = span + cbd.outer(new, new)
    inverse.next = inverse + cbd.outer(k, spread * k - r) - cbd.outer(r, k)
    return k


def recall(weights: ArrayLike, binary_input: bool = False, output: str = "bipolar") -> cbd.Diagram:
    """recalled = HardLimit(W p), as "bipolar" or "binary" values; or W p itself, if "linear"."""
    require("output", output, ("bipolar", "binary", "linear"))
    weights = np.asarray(unmasked("W", weights))
    d = cbd.Diagram("hetero-associator")
    p = d.input("p", weights.shape[1])
    net = d.output("net", fixed(d, "W", weights) @ (2 * p - 1 if binary_input else p))
    image = net if output == "linear" else cbd.hardlimit(net, tolerance=tie_width(weights))
    d.output("recalled", (image + 1) / 2 if output == "binary" else image)
    return d
