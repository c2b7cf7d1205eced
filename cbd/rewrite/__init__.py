"""Rewrites from diagram to diagram, so that back ends need to know only primitives and Delays.

For example, `loops` turns x = 1 + 1 / x into a Loop of Newton's method, made of ordinary blocks.
The Python here runs once, to place those blocks. The `if` that runs in every step is `where`.

Before a run, `cbd.backends.preparation` applies these in order, and then `cbd.solvers`:

    constants       named Constants that the run sets become Parameters
    repeats         array blocks that compute the same are merged
    periods         a Delay with a period becomes two plain ones
    initial         initial values that the run gives become Parameters
    loops, newton   each algebraic loop becomes the blocks that solve it

`expansion` and `neurons` are `cbd.expand`. The rest are tools: `cones` copies part of a diagram,
`body` and `control_flow` build loops, and `jacobian`, `tangents`, `sparsity` and `rounding` find
derivatives and rounding errors.
"""
