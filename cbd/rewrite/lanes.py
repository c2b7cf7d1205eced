"""Many runs of a scalar diagram as one run of an array diagram, with a member in each element."""

from collections.abc import Iterable

import numpy as np

from cbd.blocks import Broadcast, Delay, Elementwise, Parameter, Source, Verdict, Wire
from cbd.build.diagram import Diagram
from cbd.core.node import Node
from cbd.rewrite.cones import descendants


def fits_lanes(nodes: Iterable[Node]) -> bool:
    plain = Elementwise | Source | Delay
    return all(isinstance(x.block, plain) and not x.shape for x in nodes)


def widen(d: Diagram, parameters: Iterable[str], lanes: int) -> None:
    """Make the parameters vectors. Broadcasting does the rest."""
    swept = [d.names[name] for name in parameters]
    wide = descendants(d, swept)
    d.set_shape(wide, (lanes,))
    for node in swept:
        d.replace(node, Parameter(np.zeros(lanes)))
    for node in sorted(wide, key=lambda node: node.number):
        if isinstance(node.block, Delay | Wire | Verdict):  # these do not broadcast
            inputs = [x if x in wide else d.place(Broadcast((lanes,)), [x]) for x in node.inputs]
            block = Wire() if isinstance(node.block, Wire) else node.block  # of any shape
            d.replace(node, block, inputs[: len(block.ports)])
