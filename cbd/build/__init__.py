"""Building diagrams. `Diagram` is the core's graph with three more layers, each in its own file:
`shapes` keeps shapes consistent, `editing` changes what is placed, and `hierarchy` nests diagrams.

>>> from cbd.build.diagram import Diagram
>>> d = Diagram("average")
>>> u = d.input("u", shape=3)
>>> d.output("mean", u.sum() / 3).shape  # the operators placed a Reduce, a Constant and a Divide
()
"""
