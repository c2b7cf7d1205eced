"""Building the body of a Loop in the middle of a diagram."""

from collections.abc import Sequence

import numpy as np

from cbd.blocks import Constant, Loop, State
from cbd.build.composites import place_loop
from cbd.build.diagram import Diagram
from cbd.build.signals import Signal, Value
from cbd.core.node import Node
from cbd.core.schedule import ancestors


class Body(Diagram):
    """A Loop's body. Like a Python closure, it can use the signals of the diagram around it.

    Each such signal is captured: it becomes an input of the body, and so a port of the Loop.
    """

    def __init__(self, outer: Diagram, name: str) -> None:
        super().__init__(name)
        self.outer = outer
        self.depth = outer.depth + 1
        self.captured: dict[Node, Signal] = {}

    def signal_of(self, value: Value) -> Signal:
        if not isinstance(value, Signal) or value.diagram is self:
            return super().signal_of(value)
        if isinstance(value.node.block, Constant):
            return self.put(value.node.block)
        node = self.outer.node_of(value)
        if node not in self.captured:
            with self.inside(self.root):
                # A prime keeps the user's names apart from the solver's own.
                driver = self.outer.driver_of(node)
                name = f"{driver.path}'" if driver.name else f"in{len(self.captured) + 1}"
                while name in self.names:
                    name += "'"
                self.captured[node] = self.input(name, node.shape)
        return self.captured[node]

    def repeat(self, limit: int, until: Signal | None, results: Sequence[Value]) -> list[Signal]:
        """Place the Loop in the outer diagram, and return `results` as of its last round."""
        names = [f"out{i + 1}" for i in range(len(results))]
        for name, result in zip(names, results, strict=True):
            self.output(name, result)
        if until is not None:
            self.output("done", until)
        inputs = self.ports()
        repeat = Loop(self.copy(), limit, None if until is None else "done")
        outputs = place_loop(self.outer, repeat, inputs)
        return [outputs[name] for name in names]

    def ports(self) -> list[Signal]:
        """The captured signals that it really needs. With fewer, the Loop may prove constant."""
        roots = [x for x in self.nodes if x.block.checks or isinstance(x.block, State | Loop)]
        needed = ancestors([*self.outputs.values(), *roots])
        inputs = []
        for node, inner in self.captured.items():
            if inner.node in needed:
                inputs.append(Signal(self.outer, node))
            else:
                self.replace(inner.node, Constant(np.broadcast_to(0.0, node.shape)))
        return inputs
