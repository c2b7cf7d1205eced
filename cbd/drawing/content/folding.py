"""Which groups are open, and which blocks are hidden in a box."""

from collections import Counter, defaultdict
from collections.abc import Collection

from cbd.core.node import Group, Node
from cbd.drawing.content.groups import stem, with_parents
from cbd.drawing.content.loops import REPEATS, outline_frames
from cbd.drawing.content.wiring import Wiring

PAGE = 70  # blocks and boxes that read well on one page
DEEPEST = 16  # levels of open groups


class Folding:
    """Shows each block, or hides it in a folded group, or hides it in the overflow box `rest`.

    The groups in `wanted` are open whatever the depth, and those in `unwanted` are folded.
    """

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
        self.wanted = wanted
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
        self.with_weights = with_parents(
            node.group for node in self.blocks if node.role == "weight"
        )
        self.outline = outline_frames(graph)
        self.room = PAGE
        self.opened = self._open()

    def fold_more(self) -> bool:
        """Fold more of the groups that were open only because they fitted, if there are any."""
        before = self.opened
        while self.opened == before and self.room and self.depth is None:
            self.room = self.room * 7 // 8
            self.opened = self._open()
        return self.opened != before

    def representatives(self, most: int) -> dict[Node, Node | Group]:
        """What stands for each block in a drawing with room for `most` blocks and boxes."""
        boxes = outermost_folded(self.graph.groups.values(), self.opened)
        units: dict[Node, Node | Group] = {
            node: boxes.get(self.wiring.group_of(node), node) for node in self.blocks
        }
        drawable = [x for x in units.values() if isinstance(x, Group) or len(x.inputs) <= most]
        drawable.sort(key=lambda unit: self.frame_of(unit) not in self.wanted)
        distinct = list(dict.fromkeys(drawable))
        if len(distinct) > most and not self.wanted:
            most //= 6  # a diagram that must be cut off is no clearer for filling the page
        kept = set(distinct[:most])
        return {node: unit if unit in kept else self.rest for node, unit in units.items()}

    def frame_of(self, unit: Node | Group) -> Group:
        """The open group that a block or a box lies in."""
        return self.wiring.group_of(unit) if isinstance(unit, Node) else unit.parent or unit

    def reads_as_one_block(self, group: Group) -> bool:
        """Whether it has an icon, or is a library block or sub-diagram with just one part."""
        single = self._size(group) == 1 and group not in self.with_weights
        return bool(self.wiring.face_of(group).icon or (group.kind and single))

    def _size(self, *groups: Group) -> int:
        """How many blocks and boxes come on show if these groups open."""
        return sum(self.sizes[group] + len(self.children[group]) for group in groups)

    def _priority(self, family: list[Group]) -> tuple[bool, int]:
        """A sort key: groups with weights open first, and then the smaller ones."""
        return family[0] not in self.with_weights, self._size(*family)

    def _room_for(self, family: list[Group]) -> int:
        """These groups open only if the drawing then has at most this many blocks and boxes.

        A composite stays a box, unless it holds weights or is the whole diagram.
        """
        first = family[0]
        fraction = self.totals[first] / len(self.blocks)
        if first.parent in self.outline:  # an outline shows its loops, and its parts by name
            return 2 * PAGE if first.kind == REPEATS else 0
        if (first.is_block or first.outputs) and first not in self.with_weights:
            return 2 * PAGE if fraction == 1 else 0
        return 2 * PAGE if fraction >= 0.8 else self.room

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
                is_decided = group in self.wanted or group in self.unwanted
                if not is_decided and not self.reads_as_one_block(group):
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
