"""A Delay with a period, as two plain ones."""

from cbd.blocks import Age, Delay
from cbd.blocks.ticks import whole_ticks
from cbd.build.diagram import Diagram
from cbd.build.functions import fmod, where
from cbd.build.signals import Signal
from cbd.core.errors import DiagramError
from cbd.core.node import Node


def has_period(node: Node) -> bool:
    return isinstance(node.block, Delay) and node.block.period is not None


def held_name(delay: Node) -> str:
    return f"{delay.path} (held)"


def remove_periods(d: Diagram, dt: float) -> None:
    """The Delay itself keeps the last sample. Another holds the one before, which is the output."""
    slow = list(filter(has_period, d.nodes))
    outputs = d.interpose(slow)
    for node in slow:
        assert isinstance(node.block, Delay) and node.block.period
        ticks = whole_ticks(node.block.period, dt)
        if not ticks:
            raise DiagramError(
                f"the period {node.block.period} of {node} is not a whole number of ticks of "
                f"dt = {dt}.",
                remedy="Choose a dt that divides it.",
                block=node.owner.path,
            )
        d.replace(node, Delay())
        sampled = Signal(d, node)
        with d.on_behalf_of(node):
            due = fmod(d.put(Age()), ticks) == 0
            with d.inside(d.root):
                held = d.put(Delay(sampled), name=held_name(node))
            output = where(due, sampled, held)
            held.next = output
            d.rewire(node, 0, where(due, sampled.next, sampled).node)
        d.rewire(outputs[node], 0, output.node)
