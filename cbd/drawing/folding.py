"""Which groups are open, and which blocks are hidden in a box."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from cbd.core.errors import DiagramError, choices
from cbd.core.node import Group, Node
from cbd.drawing.standard import FAMILIAR
from cbd.drawing.wiring import Wiring

PAGE = 70  # blocks and boxes that read well on one page
DEEPEST = 16  # levels of open groups


class Folding:
    """Puts each block on show, or into a folded group, or into the one box `rest`."""

    def __init__(
        self,
        wiring: Wiring,
        depth: int | None = None,
        open: Iterable[str] = (),
        fold: Iterable[str] = (),
    ) -> None:
        if depth is not None and (not isinstance(depth, int | np.integer) or depth < 0):
            raise DiagramError(f"depth must be a whole number of 0 or more, not {depth!r}.")
        self.graph, self.blocks = graph, blocks = wiring.graph, wiring.blocks
        self.rest = Group("rest", graph.root)
        self.sizes = Counter(node.group for node in blocks)  # what opening a group puts on show
        self.totals = self.sizes.copy()  # with all that is in its inner groups
        for group in reversed(graph.groups.values()):
            self.totals[group.parent or group] += self.totals[group]
        self.children: dict[Group | None, list[Group]] = defaultdict(list)
        for group in graph.groups.values():
            if self.totals[group]:
                self.children[group.parent].append(group)
        self.wanted = {outer for group in self._named(open) for outer in lineage(group)[1:]}
        self.depth, self.unwanted = depth, self._named(fold)
        weights = (node for node in blocks if node.role == "weight")
        self.learning = {group for node in weights for group in lineage(node.group)}
        self.room = PAGE
        self.opened = self._open()

    def tighten(self) -> bool:
        """Fold more of the groups that were open only because they fitted, if there are any."""
        before = self.opened
        while self.opened == before and self.room and self.depth is None:
            self.room = self.room * 7 // 8
            self.opened = self._open()
        return self.opened != before

    def homes(self, most: int) -> dict[Node, Node | Group]:
        """What stands for each block in a drawing with room for `most` blocks and boxes."""
        boxes: dict[Group | None, Group] = {}
        for group in self.graph.groups.values():
            if group not in self.opened:
                boxes[group] = boxes.get(group.parent, group)
        homes: dict[Node, Node | Group] = {n: boxes.get(n.group, n) for n in self.blocks}
        fitting = [x for x in homes.values() if isinstance(x, Group) or len(x.inputs) <= most]
        fitting.sort(key=lambda home: frame_of(home) not in self.wanted)
        units = list(dict.fromkeys(fitting))
        # A full page of a diagram that is cut off anyway says no more than its beginning does.
        kept = set(units[: most if len(units) <= most or self.wanted else most // 6])
        return {node: home if home in kept else self.rest for node, home in homes.items()}

    def is_familiar(self, group: Group) -> bool:
        """Whether it reads as one block: an instance of a well-known or a one-block composite."""
        single = self._size(group) == 1 and group not in self.learning
        return group.kind in FAMILIAR or bool(group.kind and single)

    def _size(self, *groups: Group) -> int:
        return sum(self.sizes[group] + len(self.children[group]) for group in groups)

    def _priority(self, family: list[Group]) -> tuple[bool, int]:
        """Weights are what a reader looks for. Then the smaller opens first."""
        return family[0] not in self.learning, self._size(*family)

    def _room_for(self, family: list[Group]) -> int:
        """A composite reads as one block, unless it hides weights or is all that there is."""
        composite = family[0].outputs and family[0] not in self.learning
        share = self.totals[family[0]] / len(self.blocks)
        if share >= (1 if composite else 0.8):
            return 2 * PAGE
        return 0 if composite else self.room

    def _open(self) -> set[Group]:
        """Open level by level. A family (neuron 1, neuron 2, ...) opens together or not at all."""
        level = [self.graph.root]
        opened, shown = set(level), self._size(*level, *self.wanted)
        for reached in range(DEEPEST):
            inner = [group for parent in level for group in self.children[parent]]
            level = [group for group in inner if group in self.wanted]
            families = defaultdict(list)
            for group in inner:
                if not (group in self.wanted or group in self.unwanted or self.is_familiar(group)):
                    families[stem(group.name)].append(group)
            for family in sorted(families.values(), key=self._priority):
                fits = shown + self._size(*family) <= self._room_for(family)
                if fits if self.depth is None else reached < self.depth:
                    level += family
                    shown += self._size(*family)
            opened.update(level)
        return opened

    def _named(self, names: Iterable[str]) -> set[Group]:
        """The groups with these paths, names or kinds."""
        found, groups = set(), self.graph.groups
        for name in [names] if isinstance(names, str) else names or ():
            matches = {g for path, g in groups.items() if name and name in (path, g.name, g.kind)}
            if not matches:
                raise DiagramError(
                    f'"{self.graph.name}" has no group "{name}".{choices(name, groups)}'
                )
            found |= matches
        return found


def lineage(group: Group) -> list[Group]:
    """The groups from the root down to this one."""
    line = [group]
    while line[-1].parent:
        line.append(line[-1].parent)
    return line[::-1]


def frame_of(home: Node | Group) -> Group:
    return home.group if isinstance(home, Node) else home.parent or home


def stem(name: str) -> str:
    """A name without its numbers."""
    return re.sub(r"#?\d+", "", name)


def title(group: Group) -> str:
    """A group's name, without the number that tells instances apart."""
    if group.kind == "stage":  # a solver's stages do have an order
        return f"stage {group.name.partition('#')[2] or 1}"
    return re.sub(r"#\d+$", "", group.name) if group.kind else group.name


def heading(group: Group) -> str:
    """What is written on an open group."""
    name = title(group)
    return name if name.startswith(group.kind) else f"{name} ({group.kind})"
