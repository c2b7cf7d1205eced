"""Many runs of a scalar diagram as one run of an array diagram, with a member in each element.

Each lane has its own time and its own step. A While goes on as long as any lane wants it to, and
the others keep their values meanwhile.
"""

from collections.abc import Iterable

import numpy as np

from cbd.blocks import (
    Broadcast,
    Delay,
    Elementwise,
    Input,
    Parameter,
    Result,
    Source,
    Verdict,
    Wire,
)
from cbd.blocks.continuous import Log
from cbd.blocks.control import While
from cbd.build.diagram import Diagram
from cbd.build.functions import where
from cbd.build.signals import Signal
from cbd.core.node import Node
from cbd.core.schedule import by_number
from cbd.rewrite.cones import descendants


def fits_lanes(nodes: Iterable[Node]) -> bool:
    plain = Elementwise | Source | Delay | While | Result | Log
    return all(isinstance(node.block, plain) and not node.shape for node in nodes)


def widen(d: Diagram, parameters: Iterable[str], lanes: int) -> None:
    """Make the parameters vectors. Broadcasting does the rest."""
    swept = [d.names[name] for name in parameters]
    d.set_shape(swept, (lanes,))
    for node in swept:
        d.replace(node, Parameter(np.zeros(lanes)))
    spread_from(d, swept, lanes, active=None)


def spread_from(d: Diagram, roots: list[Node], lanes: int, active: Node | None) -> None:
    """Widen all that depends on some nodes. In a While's body, only the `active` lanes count."""
    shape = (lanes,)
    loops = [node for node in d.nodes if isinstance(node.block, While)]
    reached = sorted(descendants(d, [*roots, *loops]), key=by_number)
    wide = {node for node in reached if not isinstance(node.block, While | Log)}
    d.set_shape(wide, shape)

    def widened(sources: Iterable[Node]) -> list[Node]:
        return [x if x in wide else d.place(Broadcast(shape), [x]) for x in sources]

    for node in reached:
        block = node.block
        if isinstance(block, While):
            masks = [active] if active else []
            loop = masked(block, [x in wide for x in node.inputs], lanes, bool(masks))
            d.replace(node, loop, [*node.inputs, *masks])
        elif isinstance(block, Result):
            d.replace(node, Result(block.output, shape))
        elif isinstance(block, Log):
            assert active
            time, *rest = (Signal(d, x) for x in widened(node.inputs))
            fired = [x * Signal(d, active) for x in rest[: len(block.events)]]
            row = [time, *fired, *rest[len(block.events) :]]
            d.replace(node, block, [x.node for x in row])
        elif isinstance(block, Wire):  # these three do not broadcast
            d.replace(node, Wire(), widened(node.inputs[:1]))
        elif isinstance(block, Delay | Verdict):
            d.replace(node, block, widened(node.inputs))


def masked(loop: While, is_wide: list[bool], lanes: int, has_mask: bool) -> While:
    body: Diagram = loop.body.copy()
    ports = [port for port, wide in zip(body.inputs.values(), is_wide, strict=True) if wide]
    variables = list(body.outputs.values())
    going = body.outputs[str(loop.until)]
    body.set_shape(ports, (lanes,))
    for port in ports:
        body.replace(port, Input((lanes,)))
    spread_from(body, [*ports, *variables], lanes, active=going)

    active = Signal(body, going)
    if has_mask:
        body.rewire(going, 1, (active.initial * body.input("(active)", lanes)).node)
    for node in variables:
        variable = Signal(body, node)
        body.rewire(node, 0, where(active, variable.next, variable).node)
    any_going = body.output("(any)", body.delay("(any)", active.initial.max()))
    any_going.next = active.next.max()
    return While(body, loop.limit, "(any)")
