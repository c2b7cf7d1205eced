"""Blocks that act at ticks, in a diagram whose steps are not all ticks."""

from collections.abc import Mapping

from cbd import blocks
from cbd.blocks import Delay, Hold
from cbd.build.diagram import Diagram
from cbd.build.functions import where
from cbd.build.signals import Signal
from cbd.core.node import Node

SAMPLED = (Delay, blocks.Sample, blocks.Input, blocks.Noise, blocks.Tick, blocks.Age)


def sampled_blocks(d: Diagram) -> list[Node]:
    return [node for node in d.nodes if type(node.block) in SAMPLED]


def hold_between_ticks(d: Diagram, wires: Mapping[Node, Node], on_tick: Signal) -> None:
    """`wires` stand between each sampled block and its readers."""
    for node, wire in wires.items():
        signal = Signal(d, node)
        with d.on_behalf_of(node):
            last = d.put(Hold(signal.filled(0)))
            shown = where(on_tick, signal, last)
            last.next = shown
            d.rewire(wire, 0, shown.node)
            if isinstance(node.block, Delay):
                d.rewire(node, 0, where(on_tick, signal.next, signal).node)
