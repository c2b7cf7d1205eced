"""A Loop hides a whole diagram. For drawing, it becomes a group that holds that diagram."""

from cbd.blocks import Block, Loop, Result, Source, Wire
from cbd.build.diagram import Diagram
from cbd.core.node import Node


class Rounds(Source):
    """What is left of a Loop beside its body: the count of its rounds."""


def with_bodies(diagram: Diagram) -> Diagram:
    """A copy with each Loop's body laid out in it. Every block keeps its number."""
    if not any(isinstance(node.block, Loop) for node in diagram.nodes):
        return diagram
    graph = diagram.copy()
    for node in graph.nodes:  # which grow, so that loops within loops are reached
        if isinstance(node.block, Loop):
            lay_out(graph, node, node.block)
    for node in graph.nodes:
        block, loop = node.block, next(iter(node.inputs), None)
        if isinstance(block, Result) and loop and isinstance(loop.block, Rounds):
            node.block, node.inputs = Wire(), [loop.group.outputs[block.output]]
    return graph


def lay_out(graph: Diagram, node: Node, loop: Loop) -> None:
    body = loop.body
    if node.name or node.group.kind != body.name:  # or else cbd.loop has given it a group
        node.group = graph.new_group(f"{body.name}#{node.number}", node.group)
    group = graph.scope = node.group
    ports: dict[Node, Block] = {port: Wire() for port in body.inputs.values()}
    copies = graph.graft(body, ports)
    for port, source in zip(ports, node.inputs, strict=True):
        copies[port].inputs = [source]
    group.kind = f"repeated until {loop.until}" if loop.until else f"repeated {loop.limit:,} times"
    group.inputs = {name: copies[port] for name, port in body.inputs.items()}
    group.outputs = {name: copies[result] for name, result in body.outputs.items()}
    node.block, node.inputs = Rounds(), []
