"""Library blocks that only put ports and literals around one block, as the course's Gain does.

Such a wrapper looks like the block in it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection

from cbd.blocks import Constant, Wire
from cbd.build.diagram import Diagram
from cbd.core.node import Group, Node


def find_wrappers(graph: Diagram, kept: Collection[Group] = ()) -> dict[Group, Node | Group | None]:
    """Each wrapper, with what it holds: a primitive, a group with an icon, or None for plain wire.

    The groups in `kept` are not counted as wrappers.
    """
    contents: dict[Group | None, list[Node | Group]] = defaultdict(list)
    for node in graph.nodes:
        is_entry = is_wire(node) and is_port(node)
        if node.group.is_block and not is_entry and not is_operand(node):
            contents[node.group].append(node)
    for group in graph.groups.values():
        contents[group.parent].append(group)

    wrappers: dict[Group, Node | Group | None] = {}
    for group in reversed(graph.groups.values()):  # the inner ones first
        if not group.is_block or group.icon or group in kept:
            continue
        match contents[group]:
            case []:
                wrappers[group] = None
            case [Node() as node] if is_all_of(group, node) and not node.block.opaque:
                wrappers[group] = node
            case [Group() as inner] if is_all_of(group, inner):
                if inner.icon or inner in wrappers:
                    wrappers[group] = wrappers.get(inner, inner)
    return wrappers


def is_all_of(group: Group, part: Node | Group) -> bool:
    """Whether a part reads each of the group's inputs once, and gives its one output."""
    if isinstance(part, Node):
        sources = part.inputs
        results = [part]
    else:
        sources = list(part.inputs.values())
        results = list(part.outputs.values())
    signals = [x for x in sources if not (x and x.group is group and is_operand(x))]
    reads_each = Counter(signals) == Counter(group.inputs.values())
    return reads_each and len(results) == 1 and results == list(group.outputs.values())


def is_operand(node: Node) -> bool:
    """Whether it is an unnamed Constant that is no output of its group."""
    is_result = node in node.group.outputs.values()
    return isinstance(node.block, Constant) and not node.name and not is_result


def is_wire(node: Node) -> bool:
    """Whether it only passes its input on. Subclasses of Wire, such as Sample, do more."""
    return type(node.block) is Wire and node.inputs[0] is not None


def is_port(node: Node) -> bool:
    """Whether it is where one of its own group's inputs comes in."""
    inputs = node.group.inputs
    return inputs.get(node.name) is node if node.name else node in inputs.values()
