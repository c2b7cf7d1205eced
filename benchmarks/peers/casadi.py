"""Equations compiled by gcc. It keeps only each member's last value, which is its fastest way."""

from contextlib import chdir
from functools import cache
from tempfile import TemporaryDirectory

import casadi as ca

from peers.equations import pid_loop

FLAGS = ["-O3", "-march=native", "-ffp-contract=off"]
JIT = {"jit": True, "jit_cleanup": False, "compiler": "shell"}
JIT["jit_options"] = {"flags": FLAGS, "cleanup": False}


def w5(gains, h=5e-3, equations=pid_loop, states=4, count=2000):
    x, kp, gain = ca.SX.sym("x", states), ca.SX.sym("kp"), ca.MX.sym("gain")
    slopes = [ca.SX.zeros(states)]
    for reach in (0, h / 2, h / 2, h):
        slopes.append(ca.vertcat(*equations(kp, *ca.vertsplit(x + reach * slopes[-1]))))
    _, a, b, c, d = slopes
    steps = ca.Function("step", [x, kp], [x + h / 6 * (a + 2 * b + 2 * c + d)]).fold(count)
    row = ca.DM(gains).T

    @cache  # so that the first call compiles, as ours does
    def compiled():
        with TemporaryDirectory() as folder, chdir(folder):
            member = ca.Function("member", [gain], [steps(ca.DM.zeros(states), gain)[0]], JIT)
        return member.map(len(gains))

    return lambda: compiled()(row).full().ravel()
