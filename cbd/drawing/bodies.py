"""A Loop hides a whole diagram. For drawing, it becomes a group that holds that diagram."""

from cbd.blocks import Block, Loop, Result, Source, Wire
from cbd.build.diagram import Diagram
from cbd.core.node import Node


class Rounds(Source):
    """What is left of a Loop beside its body: the count of its rounds."""

    opaque = True


def with_bodies(diagram: Diagram) -> Diagram:
    """A copy with each Loop's body laid out in it. Every block keeps its number."""
    if not any(isinstance(node.block, Loop) for node in diagram.nodes):
        return diagram
    graph = diagram.copy()
    for node in graph.nodes:  # which grow, so that loops within loops are reached
        if isinstance(node.block, Loop):
            lay_out(graph, node, node.block)
    for node in graph.nodes:
        if isinstance(node.block, Result):
            [loop] = node.inputs
            if loop and isinstance(loop.block, Rounds):
                graph.replace(node, Wire(), [loop.group.outputs[node.block.output]])
    return graph


def lay_out(graph: Diagram, node: Node, loop: Loop) -> None:
    body = loop.body
    group = node.group
    if node.name or group.kind != body.name:  # or else cbd.loop has given it a group
        group = graph.new_group(f"{body.name}#{node.number}", group, is_block=True)
        graph.move(node, group)
    group.kind = f"repeated until {loop.until}" if loop.until else f"repeated {loop.limit:,} times"

    ports: dict[Node, Block] = {port: Wire() for port in body.inputs.values()}
    with graph.inside(group):
        copies = graph.graft(body, ports)
    for port, source in zip(ports, node.inputs, strict=True):
        if source:
            graph.wire(source, copies[port], 0)
    inputs = {name: copies[port] for name, port in body.inputs.items()}
    outputs = {name: copies[result] for name, result in body.outputs.items()}
    graph.set_ports(group, inputs, outputs)
    graph.replace(node, Rounds(), [])
