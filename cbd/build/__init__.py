"""Building diagrams. `Diagram` is the core's graph with three more layers, each in its own file:
`shapes` keeps shapes consistent, `editing` changes what is placed, and `hierarchy` nests diagrams.

>>> from cbd.build.diagram import Diagram
>>> d = Diagram("average")
>>> u = d.input("u", shape=3)
>>> d.output("mean", u.sum() / 3).shape  # the operators placed a Reduce, a Constant and a Divide
()

`signals` has the operators, and `functions` has NumPy's functions. `composites` and `stateful` make
users' own blocks, and `gradients` adds backpropagation. `naming`, `listing` and `orders` present a
diagram in the user's terms, in which a library block such as a PID controller is one block.

Users place blocks with operators or with `Diagram.add`. Library code has three shorter ways:
`d.put(block, x)`, `apply(block, x, y)` and `x.through(block)`. All end in the core's `place`.
"""
