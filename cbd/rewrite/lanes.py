"""Many runs of a scalar diagram as one run of an array diagram, with a member in each element."""

from collections.abc import Iterable

import numpy as np

from cbd.blocks import Broadcast, Delay, Elementwise, Parameter, Source, Verdict, Wire
from cbd.build.diagram import Diagram
from cbd.core.graph import Node
from cbd.rewrite.cones import descendants


def fits_lanes(nodes: Iterable[Node]) -> bool:
    plain = Elementwise | Source | Delay
    return all(isinstance(node.block, plain) and not node.shape for node in nodes)


def widen(d: Diagram, parameters: Iterable[str], lanes: int) -> None:
    """Make the parameters vectors. Broadcasting does the rest."""
    swept = [d.names[name] for name in parameters]
    for node in swept:
        node.block = Parameter(np.zeros(lanes))
    wide = descendants(d, swept)
    for node in sorted(wide, key=lambda node: node.number):
        node.shape = (lanes,)
        if isinstance(node.block, Delay | Wire | Verdict):  # these do not broadcast
            node.inputs = [
                x if x in wide else d.place(Broadcast((lanes,)), [x]) for x in node.inputs
            ]
