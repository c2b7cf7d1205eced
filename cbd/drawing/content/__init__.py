"""What a drawing shows. Nothing here has a look or a position.

groups        The names of groups, and finding them.
loops         Copies each Loop's body into a group, so that it can be drawn.
wrappers      Finds library blocks that hold only one block, such as the course's Gain.
wiring        Tells real blocks from plain wire and from literals, and finds algebraic loops.
folding       Chooses which groups are open (frames) and which are folded (boxes).
view          The result: Items, joined by Nets (signals) and Links (their branches).
matching      Refuses a trace that comes from another diagram.
values        The numbers for the wires, from a trace.
box_settings  Keeps the numbers below a box true of the run.

For `y = 2 * x`, the view has three items: the input, the product and the output. The 2 is no item
of its own, but the product's `setting`, and so it is drawn as a gain.

Every copy of a diagram that is made here keeps the blocks' numbers, by which values are found.
"""
