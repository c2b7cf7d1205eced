"""A Loop block holds a whole diagram, its body. For drawing, it becomes a group with that body.

A solver is While loops within While loops, and has thousands of blocks. It is drawn as an outline:
each While that repeats is a frame. In the frame are a box for each named part, a box for the
loop's variables, and a box for all other blocks.
"""

from collections import defaultdict

from cbd.blocks import Block, Constant, Delay, Loop, Result, Source, Wire
from cbd.blocks.control import While
from cbd.build.diagram import Diagram
from cbd.core.node import Group, Node

REPEATS = "repeats while its test holds"  # the kinds of a While's group
RUNS_ONCE = "runs if its test holds"


class Rounds(Source):
    """What is left of a Loop beside its body: the count of its rounds."""

    opaque = True


class Condition(Block):
    """What is left of a While beside its body: the test before each round."""

    checks = True  # it acts although nothing reads it
    symbol = "test: u > 0"


class Bypassed(Wire):
    """A port that nothing reads any more. Unlike a plain Wire, it lends its name to no signal."""


def with_bodies(diagram: Diagram) -> Diagram:
    """A copy with each Loop's body in a group. Every block keeps its number."""
    if not any(isinstance(node.block, Loop) for node in diagram.nodes):
        return diagram
    graph = diagram.copy()
    results: dict[Node | None, dict[str, Node]] = {}
    for node in graph.nodes:  # which grow, so that loops within loops are reached
        if isinstance(node.block, Loop):
            results[node] = inline_body(graph, node, node.block)
    for node in graph.nodes:
        if isinstance(node.block, Result) and node.inputs[0] in results:
            graph.replace(node, Wire(), [results[node.inputs[0]][node.block.output]])
    bypass_while_ports(graph)
    box_loose_blocks(graph)
    return graph


def inline_body(graph: Diagram, node: Node, loop: Loop) -> dict[str, Node]:
    """Copy a Loop's body into the graph, and return the body's outputs."""
    body = loop.body
    group = node.group
    if node.name or group.kind != body.name:  # or else cbd.loop has given it a group
        group = graph.new_group(f"{body.name}#{node.number}", group, is_block=True)
        graph.move(node, group)
    group.kind = kind_of(loop)

    ports: dict[Node, Block] = {port: Wire() for port in body.inputs.values()}
    with graph.inside(group):
        copies = graph.graft(body, ports)
    for port, source in zip(ports, node.inputs, strict=True):
        if source:
            graph.wire(source, copies[port], 0)
    inputs = {name: copies[port] for name, port in body.inputs.items()}
    outputs = {name: copies[result] for name, result in body.outputs.items()}
    if isinstance(loop, While):
        graph.set_ports(group, {}, {})
        graph.replace(node, Condition(), [outputs[str(loop.until)]])
    else:
        graph.set_ports(group, inputs, outputs)
        graph.replace(node, Rounds(), [])
    return outputs


def kind_of(loop: Loop) -> str:
    """What is written after the loop's name."""
    if isinstance(loop, While):
        # An `if` is a While whose condition is 0 after the first round.
        later = loop.body.outputs[loop.until].inputs[0].block
        return RUNS_ONCE if isinstance(later, Constant) and not later.value else REPEATS
    if loop.until:
        return f"repeated until {loop.until}"
    return f"repeated {loop.limit:,} times" if loop.limit > 1 else "run once"


def is_while(group: Group | None) -> bool:
    return group is not None and group.kind in (REPEATS, RUNS_ONCE)


def bypass_while_ports(graph: Diagram) -> None:
    """A While's ports only repeat the names of what drives them, so wires go straight in."""
    ports = [x for x in graph.names.values() if type(x.block) is Wire and is_while(x.group)]
    graph.redirect({port: graph.driver_of(port) for port in ports}, graph.nodes)
    for port in ports:
        graph.replace(port, Bypassed())


def outline_frames(graph: Diagram) -> set[Group]:
    """Each While that repeats, and what a rewrite made around it."""
    loops = [group for group in graph.groups.values() if group.kind == REPEATS]
    return {*loops, *(x.parent for x in loops if x.parent and x.parent.generated)}


def box_loose_blocks(graph: Diagram) -> None:
    """In an outline, put each block that is in no named part into one of two boxes."""
    frames = outline_frames(graph)
    boxes = defaultdict(list)
    for node in graph.nodes:
        if node.group in frames and not isinstance(node.block, Source | Wire):
            is_variable = is_while(node.group) and isinstance(node.block, Delay | Condition)
            boxes[node.group, "variables" if is_variable else "other blocks"].append(node)
    for (frame, name), nodes in boxes.items():
        box = graph.new_group(name, frame, generated=True)
        for node in nodes:
            graph.move(node, box)
