"""Putting the diagram of one part into that of its class, so that it looks as it was drawn."""

from typing import NamedTuple

from cbd.blocks import Block, Input, Wire
from cbd.build.diagram import Diagram
from cbd.core.node import Node
from cbd.formats.drawio import primitives


class Placed(NamedTuple):
    """Where a part's ports ended up in the diagram of its class."""

    inputs: dict[str, tuple[Node, int]]  # a node, and the number of its port
    outputs: dict[str, Node]


def place_class(d: Diagram, name: str, inner: Diagram, wired: list[str]) -> Placed:
    """Place it as a group with named ports. The parameters in `wired` become ports too."""
    ports = inner.inputs | {key: inner.parameters[key] for key in wired}
    return place_group(d, name, inner, ports, inner.is_block)


def place_block(d: Diagram, name: str, inner: Diagram) -> Placed:
    """Place it as one primitive if it is only that, as an AdderBlock is, or else as a group."""
    ports = inner.inputs
    main = lone_block(inner)
    if main is None or f"{main.block.kind}Block" != inner.name:
        return place_group(d, name, inner, ports, is_block=True)
    node = d.place(main.block, name=name or None)
    d.set_role([node], "drawn")
    inputs = {port: (node, main.inputs.index(x)) for port, x in ports.items()}
    return Placed(inputs, dict.fromkeys(inner.outputs, node))


def place_primitive(d: Diagram, name: str, block: Block) -> Placed:
    node = d.place(block, name=name or None)
    d.set_role([node], "drawn")
    primitives.require_shape(node.shape)  # it may only be declared, so far
    inputs = {port: (node, number) for number, port in enumerate(primitives.ports_of(block))}
    return Placed(inputs, {"OUT1": node})


def lone_block(d: Diagram) -> Node | None:
    """The one output, if it reads each input once and there is nothing else."""
    if len(d.outputs) != 1:
        return None
    (main,) = d.outputs.values()
    if isinstance(main.block, Input) or not all(isinstance(x.block, Input) for x in main.inputs):
        return None
    is_alone = {main, *main.inputs} == set(d.nodes) and len(main.inputs) == len(d.nodes) - 1
    return main if is_alone else None


def place_group(
    d: Diagram, name: str, inner: Diagram, ports: dict[str, Node], is_block: bool
) -> Placed:
    if name:
        box = d.inside(d.new_group(name, d.root, inner.name, is_block=is_block))
    else:
        box = d.instance(inner.name, is_block=is_block)
    first = d.size
    with box as group:
        copies = d.graft(inner, {node: Wire(node.shape) for node in ports.values()})
    if is_block:  # it was made in Python, but the user asked for it at this line of the file
        d.set_origin(d.nodes[first:], d.here())
    inputs = {port: copies[node] for port, node in ports.items()}
    outputs = {port: copies[node] for port, node in inner.outputs.items()}
    d.set_ports(group, inputs, outputs)
    return Placed({port: (node, 0) for port, node in inputs.items()}, outputs)
