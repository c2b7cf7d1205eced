"""Continuous time, as a rewrite: the integrators become Delays, and a solver made of blocks.

At each tick the `solver` runs this, as While blocks, and the sample is read from its last curve:

    while the tick is not reached:
        if a switch was crossed, or a held value changed:
            settle the switches, and fire events                        settling
        while nothing is crossed:
            trial = one step, with every switch frozen                  methods, tableaus
            accept it or not, and choose the next step's size           controller
            if it crossed a switch, cut it short at the crossing        locator
            count the steps that only stability held back               stiffness

The `flow` is the part of the user's diagram that moves between ticks. A `watch` finds the
`surfaces` where it switches, and the `system` evaluates it, sliding along one where it must. The
solver's variables are its `memory`, and it speaks to the driver through a `report`. `continuous`
wires all that into the diagram. `fixed` is all that a fixed step needs if there is no event.
`choice` picks between the two.
"""
