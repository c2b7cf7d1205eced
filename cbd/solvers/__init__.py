"""Continuous time, as a rewrite: the integrators become Delays, and a solver made of blocks.

Nothing here computes a trajectory. This Python runs once, to place blocks, and a back end then
runs those. So an `if` here asks about the diagram, and `where`, `when` and `repeat` are the
solver's own `if` and `while` (see `cbd.rewrite.control_flow`).

At each tick the solver runs this, and the tick's row is read from the last step's curve:

    while the tick is not reached:                                      solver
        if a switch was crossed, or a held value changed:
            settle the switches, and fire events                        settling, sides, zeno
        while nothing is crossed:                                       stepping
            trial = one step, with every switch frozen                  methods, tableaus
            accept it or not, and choose the next step's size           controller, tolerance
            if it crossed a switch, cut it short at the crossing        locator
            count the steps that only stability held back               stiffness

Read `fixed` first: it is all that Euler's method needs, where there is no event. Then:

    surfaces, watch     what it means to freeze a switch such as `x > 0`
    flow, wiring        x' = f(t, x), copied out of the user's diagram, and what its wires show
    system              f as the solver calls it, sliding along a surface where it must
    memory, task        the solver's variables, and what it is asked to do
    solver, stepping    the loop above, and one attempt at a step
    settling, sides     what happens at a crossing
    continuous          wires all that into the diagram, and `report`s to the driver

`choice` picks between `fixed` and `continuous`. The other files are their tools.
"""
