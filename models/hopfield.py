"""The Hopfield network: an auto-associator whose output is fed back until it settles."""

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd import Signal
from cbd.models.autoassociator import RULES, novelty, tie_width, without_rounding
from cbd.models.parts import fixed, learned, require, to_binary, to_bipolar, unmasked
from cbd.models.updates import all_at_once, one_at_a_time, running_product

SWEEPS = 100  # a bound only: with symmetric weights, a network settles in a few


def training(units: int, rule: str = "hebb", weights: ArrayLike | None = None) -> cbd.Diagram:
    """The auto-associator's rules on -1/+1 patterns, with no unit wired to itself."""
    require("rule", rule, RULES)
    d = cbd.Diagram(f"Hopfield, {rule} rule")
    p = d.input("p", units)
    w = learned(d, "W", d.zeros((units, units)) if weights is None else weights)
    if rule == "hebb":
        w.next = w + zero_diagonal(cbd.outer(p, p))
    else:
        projection = d.delay("projection", initial=d.zeros((units, units)))
        new = novelty(projection, p)
        updated = projection + cbd.outer(new, new)
        projection.next = updated
        w.next = without_rounding(zero_diagonal(updated))
    return d


@cbd.block
def zero_diagonal(w: Signal) -> Signal:
    """The weights with W[i, i] = 0."""
    unit = w.diagram.constant(np.arange(len(w)), "unit")
    return w * (unit[:, None] != unit)


def settling(
    weights: ArrayLike,
    order: ArrayLike | None = None,
    binary: bool = False,
    hold_input: bool = False,
    thresholds: ArrayLike | None = None,
) -> cbd.Diagram:
    """state = HardLimit(W state), from one probe. Run it with `stop="done"`.

    With no `order`, all units move at each step. With one, a step moves one unit.
    Units are -1/+1, or 0/1 if `binary`. `hold_input` adds the probe to the net input.
    """
    d = cbd.Diagram("settling")
    w = fixed(d, "W", weights)
    p = d.input("p", len(w))
    state = d.output("state", d.delay("state", initial=p))
    product = w @ state if order is None else running_product(w, state)
    net = product + p if hold_input else product
    if thresholds is not None:
        net = net - d.constant(unmasked("thresholds", thresholds), "thresholds")
    vote = cbd.hardlimit(d.output("net", net), at_zero=0, tolerance=tie_width(weights))
    coding = "binary" if binary else "bipolar"
    if order is None:
        moved = all_at_once(vote, state, coding)
    else:
        moved = one_at_a_time(vote, state, coding, order)
    state.next = moved["next"]
    d.output("energy", energy(state, product, net))
    for name in ("settled", "two-cycle", "done"):
        d.output(name, moved[name])
    return d


@cbd.block
def energy(state: Signal, product: Signal, net: Signal) -> Signal:
    """-state' W state / 2 - state' bias, where `product` is W state and `net` has the bias too."""
    total: Signal = (state * (product / 2 - net)).sum()
    return total


def recall(settling: cbd.Diagram, recode: bool = False) -> cbd.Diagram:
    """One step settles one probe. With `recode`, patterns are 0/1 around -1/+1 units."""
    d = cbd.Diagram("Hopfield")
    p = d.input("p", settling["p"].shape)
    probe = to_bipolar(p) if recode else p
    end = cbd.loop(settling, probe, limit=SWEEPS * p.size, until="done")
    d.output("recalled", to_binary(end["state"]) if recode else end["state"])
    for name in ("energy", "settled", "two-cycle"):
        d.output(name, end[name])
    return d
