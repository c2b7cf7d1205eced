"""Which groups are open, and which blocks are hidden in a box."""

from collections import Counter, defaultdict
from collections.abc import Collection

from cbd.core.node import Group, Node
from cbd.drawing.bodies import REPEATS, outline_frames
from cbd.drawing.groups import stem, with_parents
from cbd.drawing.wiring import Wiring

PAGE = 70  # blocks and boxes that read well on one page
DEEPEST = 16  # levels of open groups


class Folding:
    """Puts each block on show, or into a folded group, or into the one box `rest`."""

    def __init__(
        self,
        wiring: Wiring,
        depth: int | None = None,
        wanted: Collection[Group] = (),
        unwanted: Collection[Group] = (),
    ) -> None:
        self.wiring = wiring
        self.graph = graph = wiring.graph
        self.blocks = wiring.blocks
        self.depth = depth
        self.wanted = wanted  # open, whatever the depth
        self.unwanted = unwanted
        self.rest = Group("rest", graph.root)
        self.sizes = Counter(map(wiring.group_of, self.blocks))  # what opening a group shows
        self.totals = self.sizes.copy()  # with all that is in its inner groups
        for group in reversed(graph.groups.values()):
            self.totals[group.parent or group] += self.totals[group]
        self.children: dict[Group | None, list[Group]] = defaultdict(list)
        for group in graph.groups.values():
            if self.totals[group]:
                self.children[group.parent].append(group)
        self.learning = with_parents(node.group for node in self.blocks if node.role == "weight")
        self.outline = outline_frames(graph)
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
        boxes = outermost_folded(self.graph.groups.values(), self.opened)
        homes: dict[Node, Node | Group] = {
            node: boxes.get(self.wiring.group_of(node), node) for node in self.blocks
        }
        fitting = [x for x in homes.values() if isinstance(x, Group) or len(x.inputs) <= most]
        fitting.sort(key=lambda home: self.frame_of(home) not in self.wanted)
        units = list(dict.fromkeys(fitting))
        if len(units) > most and not self.wanted:
            most //= 6  # a full page of a diagram that is cut off says no more than its beginning
        kept = set(units[:most])
        return {node: home if home in kept else self.rest for node, home in homes.items()}

    def frame_of(self, home: Node | Group) -> Group:
        """The open group that a block or a box lies in."""
        return self.wiring.group_of(home) if isinstance(home, Node) else home.parent or home

    def is_familiar(self, group: Group) -> bool:
        """Whether it reads as one block: it has an icon, or is an instance with just one part."""
        single = self._size(group) == 1 and group not in self.learning
        return bool(self.wiring.face_of(group).icon or (group.kind and single))

    def _size(self, *groups: Group) -> int:
        return sum(self.sizes[group] + len(self.children[group]) for group in groups)

    def _priority(self, family: list[Group]) -> tuple[bool, int]:
        """Weights are what a reader looks for. Then the smaller opens first."""
        return family[0] not in self.learning, self._size(*family)

    def _room_for(self, family: list[Group]) -> int:
        """A composite reads as one block, unless it hides weights or is all that there is."""
        first = family[0]
        share = self.totals[first] / len(self.blocks)
        if first.parent in self.outline:  # an outline shows its loops, and its parts by name
            return 2 * PAGE if first.kind == REPEATS else 0
        if (first.is_block or first.outputs) and first not in self.learning:
            return 2 * PAGE if share == 1 else 0
        return 2 * PAGE if share >= 0.8 else self.room

    def _open(self) -> set[Group]:
        """Open level by level. A family (neuron 1, neuron 2, ...) opens together or not at all."""
        level = [self.graph.root]
        opened = set(level)
        shown = self._size(*level, *self.wanted)
        for reached in range(DEEPEST):
            inner = [group for parent in level for group in self.children[parent]]
            level = [group for group in inner if group in self.wanted]
            families = defaultdict(list)
            for group in inner:
                if not (group in self.wanted or group in self.unwanted or self.is_familiar(group)):
                    families[stem(group.name)].append(group)
            for family in sorted(families.values(), key=self._priority):
                if self.depth is None:
                    opens = shown + self._size(*family) <= self._room_for(family)
                else:
                    opens = reached < self.depth
                if opens:
                    level += family
                    shown += self._size(*family)
            opened.update(level)
        return opened


def outermost_folded(groups: Collection[Group], opened: Collection[Group]) -> dict[Group, Group]:
    """The box that hides each group that is not open. Parents must come before their children."""
    boxes: dict[Group, Group] = {}
    for group in groups:
        if group.parent in boxes:
            boxes[group] = boxes[group.parent]
        elif group not in opened:
            boxes[group] = group
    return boxes
