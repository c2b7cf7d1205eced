"""The standard blocks. Each is a small diagram of primitives, which can be opened and drawn.

They are written as you would write your own, with `@cbd.block`. `nonlinear.dead_zone` is one line.
"""

from cbd.standard.activations import relu, sigmoid, softmax
from cbd.standard.linear import integral, pid, state_space, transfer_function
from cbd.standard.mechanics import backlash, motion, transport_delay
from cbd.standard.nonlinear import dead_zone, lookup, multiplexer, relay, saturation
from cbd.standard.sampled import delay_by, derivator, rate_limiter, sample_and_hold
from cbd.standard.sources import pulse, ramp, sequence, sine, step

__all__ = [
    "backlash", "dead_zone", "delay_by", "derivator", "integral", "lookup", "motion", "multiplexer",
    "pid", "pulse", "ramp", "rate_limiter", "relay", "relu", "sample_and_hold", "saturation",
    "sequence", "sigmoid", "sine", "softmax", "state_space", "step", "transfer_function",
    "transport_delay",
]  # fmt: skip
