"""The engine: five blocks, a graph, a schedule and an interpreter. The rest is built on it.

Read `block`, `five`, `node`, `graph`, `schedule` and `interpreter`, with docs/engine.md as a guide.

>>> counter = Graph("counter")
>>> _ = counter.add("one", Constant(1))
>>> _ = counter.add("sum", Adder())
>>> _ = counter.add("last", Delay(initial=0))
>>> counter.connect("one", "sum.in1")
>>> counter.connect("last", "sum.in2")
>>> counter.connect("sum", "last")
>>> run(counter, steps=4)["last"].tolist()
[0.0, 1.0, 2.0, 3.0]
"""

from .five import Adder, Constant, Delay, HardLimit, Product
from .graph import Graph
from .interpreter import Interpreter, run

__all__ = ["Adder", "Constant", "Delay", "Graph", "HardLimit", "Interpreter", "Product", "run"]
