"""Loop fusion: finding the arrays that need not be stored or copied.

In `y = sin(a + b)`, the loop that fills y can add each pair of elements as it goes. The sum is then
*fused* into that loop, and takes no memory.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from cbd import blocks
from cbd.backends.kernels import has_rule
from cbd.backends.program import Routine
from cbd.blocks import Adder, Elementwise, MatMul, Product, Source, State
from cbd.blocks.control import While
from cbd.core.node import Node

DEEPEST = 24  # blocks fused in a chain; generating them recurses once for each
FURTHEST = 6  # blocks that `nan_sources` looks back; with no limit it would take quadratic time
MEMORY = None  # the "loop" of a reader that needs the array stored


def is_view(node: Node) -> bool:
    """Whether it only rearranges its input's elements, and computes nothing."""
    if isinstance(node.block, blocks.Take):
        return not node.inputs[1].shape
    return isinstance(
        node.block, blocks.Reshape | blocks.Transpose | blocks.Slice | blocks.Broadcast
    )


def is_pointwise(node: Node) -> bool:
    """Whether each element takes only a few operations. That includes an outer product."""
    if isinstance(node.block, MatMul):
        return bool(node.inputs[0].shape[-1] == 1)
    return isinstance(node.block, Elementwise)


def is_cheap(node: Node) -> bool:
    """Whether it is a matrix such as `x - w`, which is quicker to compute again than to store."""
    whole = [source for source in node.inputs if source.shape == node.shape]
    return (
        len(node.shape) > 1
        and isinstance(node.block, Adder | Product | MatMul)
        and len(node.inputs) <= 2
        and len(whole) <= 1
        and all(isinstance(source.block, Source | State) for source in whole)
    )


def reads_once(node: Node, source: Node) -> bool:
    """Whether a block reads each element of an input just once."""
    block = node.block
    if isinstance(block, blocks.Reduce):
        return not block.operation.startswith("arg")
    if isinstance(block, Elementwise):
        return bool(source.shape == node.shape) and not is_view(node)
    return isinstance(block, blocks.Concatenate | State)


def sparse_updates(routine: Routine) -> dict[Node, int]:
    """Each `w.next = add_at(w, ...)` that nothing else reads, and its axis. It needs no copy."""
    readers = Counter(source for node in routine.step for source in node.inputs)
    readers.update(routine.read_after_step)
    readers.update(routine.start)  # an initial value is computed from it
    axes = {}
    for delay in routine.delays:
        node = delay.inputs[0]
        if not (isinstance(node.block, blocks.AddAt) and has_rule(node.block)):
            continue
        if node.inputs[0] is delay and readers[node] == 1:
            axes[node] = node.block.axis
    return axes


def is_last_reader(routine: Routine, loop: Node, source: Node) -> bool:
    """Whether a Delay's or a While's array is needed by nothing after `loop` has begun."""
    is_result = isinstance(source.block, blocks.Result)
    from_while = is_result and isinstance(source.inputs[0].block, While)
    if not (from_while or isinstance(source.block, State)):
        return False
    if source not in routine.step or source in routine.read_after_step:
        return False
    readers = [node for node in routine.step if source in node.inputs]
    # An earlier While has taken what it needs. Any other reader might be fused into a later loop.
    return readers[-1] is loop and all(isinstance(node.block, While) for node in readers)


def fused(order: Sequence[Node], readers: Iterable[tuple[Node, Hashable]]) -> set[Node]:
    """The blocks of `order` to fuse. `readers` pairs blocks with the later loops that read them.

    A block joins a loop if all its readers are in that loop. So this goes from the last block to
    the first, and notes for each the loops that read it. Any hashable value can stand for a loop.
    """
    loops: dict[Node, set[Hashable]] = defaultdict(set)
    depth: dict[Node, int] = defaultdict(int)
    for node, loop in readers:
        loops[node].add(loop)
    result = set()
    for node in reversed(order):
        loop = node  # the loop that computes it: one of its own, unless it joins another
        if node.shape and depth[node] < DEEPEST:
            if is_view(node):
                result.add(node)
            elif is_pointwise(node) and MEMORY not in loops[node]:
                if len(loops[node]) == 1:
                    result.add(node)
                    (loop,) = loops[node]
                elif is_cheap(node):
                    result.add(node)
                    loop = MEMORY
        # A state waits only for its initial value. Its next value is among the `readers`.
        sources = node.inputs[1:] if isinstance(node.block, State) else node.inputs
        chain = depth[node] + 1 if node in result else 0
        for source in sources:
            if source.shape:
                loops[source].add(loop if reads_once(node, source) else MEMORY)
                depth[source] = max(depth[source], chain)
    return result


def nan_sources(node: Node) -> set[Node]:
    """The blocks whose NaN or infinity is sure to show in this one: its terms and its factors."""

    def terms(node: Node) -> Sequence[Node]:
        if not has_rule(node.block):  # it may do anything
            return ()
        if isinstance(node.block, Adder | Product):
            return node.inputs
        if isinstance(node.block, blocks.Wire | blocks.Divide | blocks.AddAt):
            return node.inputs[:1]
        return ()

    found = {node}
    nearest = [node]
    for _ in range(FURTHEST):
        nearest = [source for each in nearest for source in terms(each) if source not in found]
        found.update(nearest)
    return found


def nan_keepers(delays: Sequence[Node]) -> set[Node]:
    """The array Delays that keep a NaN once they have one, as `w.next = w + ...` does.

    These need no watch at each step: one look, at the end of a chunk, is enough.
    """
    return {node for node in delays if node.shape and node in nan_sources(node.inputs[0])}
