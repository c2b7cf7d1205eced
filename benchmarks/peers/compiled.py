"""The problems' equations as Python source, which numba compiles for the peers that call C."""

import math
from functools import partialmethod


class Term:
    """A variable in the source. Arithmetic on it adds a line."""

    def __init__(self, lines, expression):
        self.lines = lines
        self.name = f"v{len(lines)}"
        lines.append(f"{self.name} = {expression}")

    def __str__(self):
        return self.name

    def apply(self, template, *others):
        return Term(self.lines, template.format(self, *others))

    __add__ = __radd__ = partialmethod(apply, "{0} + {1}")
    __mul__ = __rmul__ = partialmethod(apply, "{0} * {1}")
    __sub__ = partialmethod(apply, "{0} - {1}")
    __rsub__ = partialmethod(apply, "{1} - {0}")
    __rtruediv__ = partialmethod(apply, "{1} / {0}")
    __neg__ = partialmethod(apply, "-{0}")
    sin = partialmethod(apply, "math.sin({0})")
    sqrt = partialmethod(apply, "math.sqrt({0})")
    saturation = partialmethod(apply, "min(max({0}, {1}), {2})")


def function(problem, arguments):
    """It writes the derivatives of `y` into `dy`, with p[0] for the parameter."""
    lines = []
    states = [Term(lines, f"y[{i}]") for i in range(len(problem.start))]
    slopes = problem.slopes(Term, states, Term(lines, "p[0]"))
    lines += [f"dy[{i}] = {slope}" for i, slope in enumerate(slopes)]
    scope = {"math": math}
    exec("\n    ".join([f"def slopes({arguments}):", *lines]), scope)
    return scope["slopes"]
