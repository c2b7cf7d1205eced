"""C for people to read: one statement for each of the user's blocks, under the block's name."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from copy import copy

from cbd import blocks
from cbd.backends.c import C
from cbd.backends.formulas import formula
from cbd.backends.lowering import Host, Lowering
from cbd.backends.names import preferred_names
from cbd.backends.nests import Nests, Tensor, scalar
from cbd.backends.printer import Address, Value
from cbd.backends.program import Program
from cbd.build.diagram import Diagram
from cbd.core.node import Group, Node
from cbd.core.schedule import ancestors
from cbd.formats.exports.c_ticks import EulerSum, LoopSolution
from cbd.formats.exports.own_blocks import own_blocks
from cbd.rewrite.loops import LOOP

MOST_NAMED = 30  # the comment on a loop names this many of its blocks
BY_NEWTON = "It is solved by Newton iteration."
SHORT = 28  # a comparison of up to this many characters is repeated rather than named
RELATIONS = {"<": "lt", "<=": "le", "==": "eq", "!=": "ne", ">=": "ge", ">": "gt"}
# C's own operators would turn a NaN into a number, and so hide a failure.
HELPERS = {  # the operands and the result of each
    f"cbd_{name}": ("a, b", f"isnan(a) || isnan(b) ? NAN : a {relation} b ? 1.0 : 0.0")
    for relation, name in RELATIONS.items()
}
HELPERS |= {
    "cbd_if": ("test, a, b", "isnan(test) ? NAN : test != 0 ? a : b"),
    "cbd_minimum": ("a, b", "a < b || isnan(a) ? a : b"),
    "cbd_maximum": ("a, b", "a > b || isnan(a) ? a : b"),
    "cbd_require": ("test", "fabs(test) > 0 ? 1.0 : NAN"),
}


def loop_around(node: Node) -> Group | None:
    """The group that solves an algebraic loop, if the node is in one."""
    group = node.group
    while group.parent and not (group.generated and group.kind == LOOP):
        group = group.parent
    return group if group.parent else None


def statements_of(program: Program, original: Diagram) -> dict[Node, str]:
    """The blocks that get a statement, and their names. Rewrites keep each block's number."""
    nodes = program.diagram.nodes
    live = set(program.blocks())
    own = {nodes[node.number]: name for node, name in own_blocks(original).items()}
    names = {node: name for node, name in own.items() if node in live}
    for node in program.order.step:
        copied = node.original
        # Where a loop was cut, a copy stands in the place of the user's block.
        if copied in own and copied not in live and node.group is copied.group:
            names[node] = own[copied]
        elif node.name and node.group is loop_around(node):
            names[node] = f"loop {node.name}"
    return names


def names_for(program: Program, statements: Mapping[Node, str]) -> dict[Node, str]:
    """The name of each block's variable, in case it needs one."""
    names = preferred_names(program.blocks())
    for node in (*program.order.start, *program.order.step):
        block = node.group.outermost_block
        if loop_around(node):
            names[node] = "loop slope" if node.role == "backward" else "loop part"
        elif block and not node.original:
            is_state = isinstance(node.block, blocks.State)
            part = (node.name or "state") if is_state else "part"
            names[node] = f"{block.path} {part}"
    return names | dict(statements)


def in_reading_order(program: Program) -> Program:
    """A run computes first what never changes. Here that stays next to the blocks that read it.

    It does come first if the initial values need it too.
    """
    early = set(program.order.start)
    ordered = copy(program)
    ordered.fixed = [node for node in program.fixed if node in early or not node.inputs]
    fixed = set(ordered.fixed)
    ordered.step = [node for node in program.order.step if node not in fixed]
    return ordered


def helper_for(block: blocks.Block) -> str:
    """The name of the helper that computes a block, or "" if there is none."""
    match block:
        case blocks.Compare(relation=relation):
            return f"cbd_{RELATIONS[relation]}"
        case blocks.Select():
            return "cbd_if"
        case blocks.Math(function="minimum" | "maximum" as name):
            return f"cbd_{name}"
        case blocks.Verdict():
            return "cbd_require"
    return ""


def operands_of(node: Node) -> list[Node]:
    """The inputs that are written in a block's C expression."""
    if isinstance(node.block, blocks.Verdict):  # its other inputs serve only its message
        return node.inputs[:1]
    if node.role == "backward" and isinstance(node.block, blocks.Select):
        # A gradient guards a slope with finite_or(x, where(g, x, 0)), and x is 0 where g is.
        test, x, guarded = node.inputs
        is_guard = isinstance(test.block, blocks.Finite) and test.inputs == [x]
        if is_guard and isinstance(guarded.block, blocks.Select) and guarded.inputs[1] is x:
            return list(guarded.inputs)
    return node.inputs


def reads_in(program: Program) -> Counter[Node]:
    """How often each block's value would be written out, if it had no variable."""
    roots = [*program.read_after_step, *program.checks, *program.delays]
    reads = Counter(program.read_after_step)
    for node in ancestors(roots, operands_of):
        is_scalar = isinstance(node.block, blocks.Elementwise | blocks.State) and not node.shape
        once = is_scalar and not isinstance(node.block, blocks.HardLimit)
        for source in operands_of(node):
            reads[source] += 1 if once or isinstance(node.block, LoopSolution) else 2
    return reads


def is_known(node: Node) -> bool:
    """Whether the user has a name for the block that a node is, or is a part or a copy of."""
    owner = node.owner
    return isinstance(owner, Group) or bool(owner.name) or owner.role == "drawn"


def remarks_on_loops(program: Program) -> dict[Group | None, list[str]]:
    """For each group that solves a loop, a comment: its blocks, and how it is solved."""
    members: dict[Group, dict[str, None]] = defaultdict(dict)
    cuts: dict[Group, list[str]] = defaultdict(list)
    linear = set()
    for node in program.order.step:
        if loop := loop_around(node):
            names = members[loop]
            if node.original and is_known(node):
                names[node.owner.path] = None
            if node.group is loop and node.name:
                linear.add(loop)
        elif isinstance(node.block, blocks.Wire) and is_known(node):
            loop = loop_around(node.inputs[0])
            if loop:
                cuts[loop].append(node.owner.path)
    remarks: dict[Group | None, list[str]] = {}
    for loop, names in members.items():
        through = f" through {', '.join(list(names)[:MOST_NAMED])}" if names else ""
        z = f", where z is {', '.join(cuts[loop][:MOST_NAMED])}" if cuts[loop] else ""
        how = f"It reads z = gain z + offset{z}." if loop in linear else BY_NEWTON
        remarks[loop] = [f"An algebraic loop{through}.", how]
    return remarks


class InLine(Tensor):
    """A scalar that gets no variable, but is written inside its reader's expression."""


class BlockByBlock(Lowering):
    """Gives each of the user's blocks a statement. Other scalars go inside their readers'."""

    p: C

    def __init__(
        self, program: Program, nests: Nests, host: Host, statements: Mapping[Node, str]
    ) -> None:
        super().__init__(program, nests, host)
        self.identifiers = {
            node: self.p.names.new(name) for node, name in statements.items() if not node.shape
        }
        self.reads = reads_in(program)
        self.remarks = remarks_on_loops(program)
        self.starting = False
        self.to_test: dict[Value, None] = {}  # the values to test for NaN at the step's end

    def start(self) -> None:
        self.starting = True
        super().start()
        self.starting = False

    def evaluate(self, node: Node) -> Tensor:
        p = self.p
        if node.inputs and (remark := self.remarks.pop(loop_around(node), None)):
            p.comment(*remark)
        if node.shape or isinstance(node.block, blocks.Loop):
            return super().evaluate(node)
        name = None if self.starting else self.identifiers.get(node)
        if self.starting:
            p.hint = f"first {p.hint}"
        elif name:
            p.hint += " part"
        value = self.expression(node)
        if name:
            return scalar(p.define(name, value))
        if isinstance(node.block, blocks.Delay):  # it may be moved on before its readers are done
            return scalar(p.define(p.names.new(p.hint), value))
        if isinstance(node.block, blocks.Guard):
            return scalar(p.define(p.names.new("solvable"), value))
        if self.reads[node] <= 1 or (value.text in p.tests and len(value.text) <= SHORT):
            return InLine((), lambda at: value, flat=True)
        return scalar(value)

    def expression(self, node: Node) -> Value:
        p = self.p
        block = node.block
        if isinstance(block, blocks.Delay):
            return self.variables[node]
        if isinstance(block, blocks.Source) and not isinstance(block, blocks.Constant):
            return Value(p.place(self.host.source(node)))
        if isinstance(block, blocks.Finite):
            test = p.call("isfinite", self.values[node.inputs[0]](), truth=True)
            return p.op("select", test, p.number(1), p.number(0))
        if helper := helper_for(block):
            x = [self.values[source]() for source in operands_of(node)]
            tested = x[:1] if isinstance(block, blocks.Select) else x
            has_operator = isinstance(block, blocks.Select | blocks.Compare)
            if has_operator and all(map(p.is_finite, tested)):
                return formula(block, self.n, x)
            return p.call(helper, *x)
        return super().evaluate(node)()

    def assign(self, group: Sequence[tuple[Node, Tensor]]) -> None:
        """A new state is tested where it lies, so that its formula is written once."""
        if group[0][0].shape:
            super().assign(group)
            return
        for node, x in group:
            self.p.set(self.variables[node], x())
            if node in self.watched and not self.p.is_finite(x()):
                if self.starting:
                    self.p.watch(self.variables[node])
                else:
                    self.to_test[self.variables[node]] = None

    def record(self, node: Node, address: Address) -> None:
        x = self.values[node]
        if node.shape:
            self.n.write([(address, x, True)])
        else:
            value = self.p.hold(x())
            self.p.store(address, value)
            self.to_test[value] = None

    def finish(self) -> None:
        self.p.say("")
        super().finish()
        for node in self.routine.delays:
            if isinstance(node.block, EulerSum) and not node.shape:
                self.to_test[self.values[node]()] = None
        for value in self.to_test:
            self.p.watch(value)
