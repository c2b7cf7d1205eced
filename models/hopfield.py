"""The Hopfield network: an auto-associator whose output is fed back until it settles."""

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd.models.autoassociator import RULES, novelty, tie_width
from cbd.models.errors import bad_setting
from cbd.models.parts import fixed, learned, require, unmasked

SWEEPS = 100  # a bound only: with symmetric weights, a network settles in a few


def training(units: int, rule: str = "hebb") -> cbd.Diagram:
    """The auto-associator's rules on -1/+1 patterns, with no unit wired to itself."""
    require("rule", rule, RULES)
    d = cbd.Diagram(f"Hopfield, {rule} rule")
    p, w = d.input("p", units), learned(d, "W", d.zeros((units, units)))
    if rule == "pseudoinverse":
        span = d.delay("span", initial=d.zeros((units, units)))
        p = novelty(span, p)
        span.next = span + cbd.outer(p, p)
    unit = d.constant(np.arange(units), "unit")
    w.next = w + cbd.outer(p, p) * (unit[:, None] != unit)
    return d


def settling(
    weights: ArrayLike,
    order: ArrayLike | None = None,
    binary: bool = False,
    hold_input: bool = False,
    thresholds: ArrayLike = 0,
) -> cbd.Diagram:
    """One probe, settling. Run it with `stop="done"`, and watch `state` and `energy`.

    With no `order`, all units move at each step. With one, they are visited in that order, round
    and round, and a step goes to the next that changes. Units are -1/+1, or 0/1 if `binary`.
    """
    weights = np.asarray(unmasked("W", weights))
    d = cbd.Diagram("settling")
    p = d.input("p", len(weights))
    w = fixed(d, "W", weights)
    off = 0 if binary else -1
    bias = (p if hold_input else d.zeros(p.shape)) - unmasked("thresholds", thresholds)
    state = d.output("state", d.delay("state", initial=p))
    net = w @ state + bias if order is None else d.delay("net", initial=w @ p + bias)
    tie = abs(net) <= tie_width(weights)
    wanted = cbd.where(cbd.where(tie, state > off, net > 0), 1, off).named("wanted")
    restless = (wanted != state).named("restless")
    if order is None:
        state.next = wanted
        cycling = restless.any() & (wanted == cbd.delay(state, initial=p)).all()
    else:
        unit = next_in_turn(restless, order)
        change = wanted[unit] - state[unit]
        state.next = cbd.add_at(state, unit, change)
        net.next = net + change * w[unit]  # W is symmetric, so the unit's row is its column
        cycling = d.constant(0)  # each change lowers the energy
    d.output("net", net)
    with d.group("report"):
        d.output("energy", -(state @ (net + bias)) / 2)
        d.output("done", d.output("settled", ~restless.any()) | d.output("two-cycle", cycling))
    return d


@cbd.block
def next_in_turn(restless: cbd.Signal, order: ArrayLike) -> cbd.Signal:
    d = restless.diagram
    units = restless.size
    if sorted(np.ravel(unmasked("order", order))) != list(range(units)):
        raise bad_setting("order", f"must list each unit from 0 to {units - 1} once.")
    turn = d.constant(np.argsort(order), "turn")
    now = d.delay("now", initial=0)
    wait = cbd.where(turn < now, turn + units, turn)
    unit: cbd.Signal = cbd.where(restless, wait, 2 * units).argmin()
    now.next = turn[unit] + 1
    return unit


def recall(settling: cbd.Diagram, recode: bool = False) -> cbd.Diagram:
    """One step settles one probe. With `recode`, patterns are 0/1 around -1/+1 units."""
    d = cbd.Diagram("Hopfield")
    p = d.input("p", settling["p"].shape)
    end = cbd.loop(settling, 2 * p - 1 if recode else p, limit=SWEEPS * p.size, until="done")
    d.output("recalled", (end["state"] + 1) / 2 if recode else end["state"])
    for name in ("energy", "settled", "two-cycle"):
        d.output(name, end[name])
    return d
