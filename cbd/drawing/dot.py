"""A diagram as a plain Graphviz graph, to be edited and laid out by `dot`.

Each block is a node, each wire an edge, and each open group a cluster.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any, TypeAlias

from cbd.blocks import Array, Given, Input
from cbd.blocks.arithmetic import Binary
from cbd.build.diagram import Diagram
from cbd.core.node import Group, Node
from cbd.drawing.content.folding import outermost_folded
from cbd.drawing.content.groups import heading, title
from cbd.drawing.content.values import Values
from cbd.drawing.content.wiring import Wiring, icon_of
from cbd.drawing.content.wrappers import find_wrappers, is_operand, is_port
from cbd.drawing.symbols.captions import block_notes, port_labels, setting_lines, symbol_of, written
from cbd.drawing.symbols.icons import fraction, icon_named, signs_of
from cbd.drawing.symbols.marks import (
    BOX_FILL,
    FONT,
    MINUS,
    ORANGE,
    ROLES,
    TERMINAL_FILL,
    dimensions,
    literal,
    number,
    shortened,
)

Unit: TypeAlias = Node | Group  # what one node of the graph stands for
LONGEST_LINE = 200  # characters
LONGEST_ID = 60
MOST_NUMBERS = 16  # of a value that is written out
TERMINAL = {"style": "rounded,filled", "fillcolor": TERMINAL_FILL}
FOLDED = {"style": "filled", "fillcolor": BOX_FILL}


class DotGraph:
    def __init__(
        self,
        graph: Diagram,
        values: Values,
        depth: int | None,
        wanted: Collection[Group],
        unwanted: Collection[Group],
    ) -> None:
        groups = graph.groups.values()
        self.graph = graph
        self.values = values
        self.wiring = Wiring(graph, kept=set(groups))
        self.wrappers = find_wrappers(graph)
        opened = {g for g in groups if g not in unwanted and self._opens_by_default(g, depth)}
        self.boxes = outermost_folded(groups, opened.union(wanted))
        self.members: dict[Unit, list[Node]] = defaultdict(list)
        for node in graph.nodes:
            if node not in self.wiring.starts:
                self.members[self._unit(node)].append(node)
        self.uses: Counter[str] = Counter()  # of each word as an id
        self.ids = {unit: self._new_id(unit.path) for unit in self.members}

    def source(self, notes: Iterable[str]) -> str:
        import graphviz

        dot = graphviz.Digraph(self._new_id(self.graph.name))
        dot.attr(label=label(self.graph.name, *notes), labelloc="t", rankdir="LR", fontname=FONT)
        dot.attr("node", shape="box", fontname=FONT, fontsize="11")
        dot.attr("edge", fontname=FONT, fontsize="9")
        clusters = {self.graph.root: dot}
        for group in self.graph.groups.values():
            if group not in self.boxes:
                clusters[group] = graphviz.Digraph(self._new_id(f"cluster {group.path}"))
                clusters[group].attr(label=label(heading(group)))
        for unit, name in self.ids.items():
            frame = unit.group if isinstance(unit, Node) else unit.parent or unit
            clusters[frame].node(name, label(*self._lines(unit)), **self._style(unit))
        for group in reversed(clusters):
            if group.parent:
                clusters[group.parent].subgraph(clusters[group])

        for unit, name in self.ids.items():
            for source, reader, port in self._wires_into(unit):
                self._edge(dot, source, name, port, self.wiring.is_looped(source, reader))
        for output, node in self.wiring.outputs.items():
            name = self._new_id(f"output {output}")
            dot.node(name, label(output), **TERMINAL)
            self._edge(dot, node, name)
        return str(dot.source)

    def _opens_by_default(self, group: Group, depth: int | None) -> bool:
        """There is no page to fit, so by default only the library blocks are folded."""
        if group.icon or group in self.wrappers:
            return False
        return not group.is_block if depth is None else group.depth <= depth

    def _unit(self, node: Node) -> Unit:
        return self.boxes.get(node.group, node)

    def _new_id(self, path: str) -> str:
        """Like the path, but with nothing that DOT or a person would have to escape."""
        word = "_".join(re.findall(r"[^\W_]+", path[-LONGEST_ID:])) or "block"
        self.uses[word] += 1
        return word if self.uses[word] == 1 else f"{word}__{self.uses[word]}"

    def _lines(self, unit: Unit) -> list[str]:
        """Its name, what it is, how it is set, what it lacks, and its value."""
        lines = self._block_lines(unit) if isinstance(unit, Node) else self._box_lines(unit)
        for node in self.members[unit]:
            open_ports = [port for port, source in enumerate(node.inputs) if source is None]
            lines += [f"{node.port_name(port)} ?" for port in open_ports]
        result = self._lone_result(unit)
        value = self._value(result) if result else []
        if value and not (isinstance(unit, Node) and is_literal(unit)):
            lines += [f"= {value[0]}", *value[1:]]
        return lines

    def _block_lines(self, node: Node) -> list[str]:
        block = node.block
        if is_literal(node):
            return [written(node)]
        if node.name and is_port(node):
            return [node.name]
        lines = [node.name or "", block.kind, block.symbol, *block_notes(node)]
        if isinstance(block, Given) and self.values.trace is None:
            lines.append(f"= {literal(block.value)}")
        return lines

    def _box_lines(self, group: Group) -> list[str]:
        inner = self.wrappers.get(group)
        lines = [title(group), "" if title(group).startswith(group.kind) else group.kind]
        if isinstance(inner, Node):
            return [*lines, wrapped_formula(group, inner), *block_notes(inner)]
        face = inner or group
        icon = icon_named(face.icon)
        if parts := fraction(icon, face.settings):
            ratio = " / ".join(f"({x})" if " " in x else x for x in parts)
            return [*lines, ratio, *setting_lines(face)]
        repeats_kind = icon.caption.lower() == group.kind.replace("_", " ")
        return [*lines, "" if repeats_kind else icon.caption, *setting_lines(face)]

    def _style(self, unit: Unit) -> dict[str, str]:
        if isinstance(unit, Group):
            return FOLDED
        style = {}
        if isinstance(unit.block, Input) or (unit.name and is_port(unit)):
            style = TERMINAL
        elif is_literal(unit):
            style = {"shape": "plaintext", "width": "0"}
        if unit.role in ROLES:
            style = style | {"color": ROLES[unit.role], "fontcolor": ROLES[unit.role]}
        return style

    def _lone_result(self, unit: Unit) -> Node | None:
        """The signal whose value is written in the node. Any others go on their edges."""
        if isinstance(unit, Node):
            return unit
        results = [self.wiring.start(node) for node in unit.outputs.values()]
        return results[0] if len(results) == 1 else None

    def _value(self, node: Node) -> list[str]:
        if self.values.trace is None or not self.values.has([node]):
            return []
        [grid] = self.values.at([node], [self.values.step])
        return value_lines(grid)

    def _wires_into(self, unit: Unit) -> Iterator[tuple[Node, Node, str]]:
        """Each wire's source, a block that reads it, and the name of the port."""
        if isinstance(unit, Node):
            for source, port in zip(self.wiring.sources(unit), port_words(unit), strict=True):
                if source:
                    yield source, unit, port
            return
        ports = self.wiring.port_names(unit.inputs)
        is_source = icon_named(unit.icon).is_source
        wires: dict[tuple[Node, str], Node] = {}
        for node in self.members[unit]:
            for source in self.wiring.sources(node):
                if source and self._unit(source) is not unit:
                    wires[source, ports.get(node) or ports.get(source, "")] = node
        for (source, port), reader in wires.items():
            yield source, reader, port if len(wires) > 1 or is_source else ""

    def _edge(
        self, dot: Any, source: Node, head: str, port: str = "", looped: bool = False
    ) -> None:
        """Add an edge. Port names go in its label, since `dot` keeps no room at an edge's ends."""
        unit = self._unit(source)
        lines = []
        if isinstance(unit, Group) and len(unit.outputs) > 1:
            output = self.wiring.port_names(unit.outputs).get(source)
            lines.append(f"from {output}" if output else "")
        names = list(self.wiring.names.get(source, []))
        if source.name and (isinstance(unit, Node) or unit.outputs):
            names.remove(source.name)  # it is on the node, or stays inside a composite
        lines.append(", ".join(dict.fromkeys(names)))
        if source is not self._lone_result(unit):
            lines += self._value(source)
        if source.shape:
            lines.append(dimensions(source.shape))
        if port:
            lines.append(f"to {port}" if port[0].isalnum() else f"({port})")

        style = {"label": label(*lines)} if any(lines) else {}
        if looped or source.role in ROLES:
            style["color"] = ORANGE if looped else ROLES[source.role]
        dot.edge(self.ids[unit], head, **style)


def is_literal(node: Node) -> bool:
    return isinstance(node.block, Given) and not node.name


def port_words(node: Node) -> list[str]:
    """A name for each port, where their order matters."""
    signs = signs_of(node.block)
    if "-" in signs:
        return list(signs.replace("-", MINUS))
    if icon_of(node.block) in ("sum", "product") or len(node.inputs) < 2:
        return [""] * len(node.inputs)
    labels = port_labels(node.block)
    return [labels[port] for port in node.block.ports]


def wrapped_formula(wrapper: Group, node: Node) -> str:
    """The primitive in a wrapper, with the numbers that are hidden there."""
    block = node.block
    if isinstance(block, Given):
        return literal(block.value)
    hidden = [x for x in node.inputs if x.group is node.group and is_operand(x)]
    if not hidden:
        return block.symbol or ("" if wrapper.kind.startswith(block.kind) else symbol_of(block))
    if isinstance(block, Binary) and hidden == node.inputs[1:]:
        return block.symbol_with(written(hidden[0]))
    operands = [written(x) if x in hidden else "u" for x in node.inputs]
    return f"{block.kind}({', '.join(operands)})"


def value_lines(grid: Array) -> list[str]:
    """A number, a vector on one line, a small matrix row by row, or a large array's range."""
    if grid.size == 1:
        return [number(grid.item())]
    if grid.size > MOST_NUMBERS:
        return [f"{number(grid.min())} … {number(grid.max())}"]
    rows = grid.T if grid.shape[1] == 1 else grid
    return [f"({', '.join(map(number, row))})" for row in rows]


def label(*lines: str) -> str:
    """Lines, shown as they are: Graphviz would read backslashes, entities and HTML in them."""
    import graphviz

    shown = [shortened(line, LONGEST_LINE) for line in lines if line]
    escaped = [line.replace("\\", "\\\\").replace("&", "&amp;") for line in shown]
    result: str = graphviz.nohtml(r"\n".join(escaped))
    return result
