"""A diagram as a record (plain dicts and lists), and back. Reading one never runs code.

JSON files and model files hold the same record, and differ in where they keep arrays. So the caller
gives a function that stores an array, or fetches one. A block's entry looks like this:

    {"name": "total", "block": "Adder", "inputs": ["u", "plant/y"], "signs": "+-"}
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from cbd.blocks import Array, Block, Function, Guard, Input, Loop, Noise, Parameter, Result
from cbd.blocks.continuous import Log
from cbd.blocks.control import While
from cbd.blocks.quiet import QuietCompare, QuietExtreme, QuietSelect
from cbd.build.composites import require_loopable
from cbd.build.diagram import Diagram
from cbd.build.shapes import require_size
from cbd.build.signals import Signal
from cbd.core.errors import DataError, DiagramError, Error, choices
from cbd.core.node import Group, Node, Origin
from cbd.formats import settings
from cbd.formats.limits import MOST_PORTS, require_depth, require_limits

Record: TypeAlias = dict[str, Any]
PutArray: TypeAlias = Callable[[Array], Any]  # stores an array, and gives what stands for it
GetArray: TypeAlias = Callable[[Any], Any]

VERSION = 2  # of diagrams and of models, which hold a diagram
DIAGRAM_KEYS = ("format", "version", "name", "method", "is_block", "groups", "blocks", "outputs")
GROUP_TRAITS = {"kind": str, "is_block": bool, "generated": bool, "icon": str}
GROUP_KEYS = ("name", "group", *GROUP_TRAITS, "inputs", "outputs", "settings")
BLOCK_KEYS = ("id", "block", "name", "group", "role", "inputs")
MOST_FAULTS = 100  # an error lists no more than these
LONGEST_FAULT = 600  # characters; a fault quotes the file, whose names may be of any length


def to_record(d: Diagram, put_array: PutArray) -> Record:
    require_limits(d)
    return {
        "name": d.name,
        "method": d.method,
        **without_blanks(is_block=d.is_block),
        "groups": [group_record(group) for group in d.groups.values()],
        "blocks": [block_record(node, put_array) for node in d.nodes],
        "outputs": paths(d.outputs),
    }


def group_record(group: Group) -> Record:
    return without_blanks(
        name=group.name,
        group=group.parent and group.parent.path,
        **{trait: getattr(group, trait) for trait in GROUP_TRAITS},
        inputs=paths(group.inputs),
        outputs=paths(group.outputs),
        settings={name: settings.group_setting_to_record(x) for name, x in group.settings.items()},
    )


def block_record(node: Node, put_array: PutArray) -> Record:
    block = node.block
    cls: Any = type(block)
    if cls is not settings.block_class(block.kind):
        if isinstance(block, While | Log | Guard | QuietCompare | QuietExtreme | QuietSelect):
            problem = f"{node} is part of a solver, so it cannot be saved in a data file."
            remedy = "Save the diagram as it was before cbd.rewritten."
            raise DiagramError(problem, remedy=remedy, block=node.owner.path)
        what = "calls Python" if isinstance(block, Function) else "is defined in Python"
        problem = f"{node} {what}, so it cannot be saved in a data file."
        raise DiagramError(problem, block=node.owner.path)
    record = without_blanks(
        id=None if node.name else node.label,
        name=node.name,
        group=node.group.path,
        block=block.kind,
        role=node.role,
        inputs=[source and source.path for source in node.inputs],
    )
    for name, hint in settings.setting_types(cls).items():
        value = getattr(block, name)
        if hint == Array:
            record[name] = put_array(value)
        elif hint is Diagram:
            record[name] = to_record(value, put_array)
        elif value is not None:
            record[name] = settings.as_plain(value)
    return record


def without_blanks(**fields: Any) -> Record:
    return {key: value for key, value in fields.items() if value}


def paths(nodes: dict[str, Node]) -> dict[str, str]:
    return {name: node.path for name, node in nodes.items()}


def from_record(record: Any, get_array: GetArray, file: str, depth: int = 0) -> Diagram:
    """Build a record's diagram. A loop's body is a record too, at a `depth` of one more."""
    with blaming(file, "the diagram"):
        d = Diagram(text(record["name"]), record.get("method", "auto"))
        require_keys(record, DIAGRAM_KEYS)
        require_depth(depth)
        d.is_block = settings.checked("is_block", record.get("is_block", False), bool)
        reader = Reader(d, get_array, file, depth)
        boxes = objects(record.get("groups", []), "groups")
        groups = [reader.place_group(box, number) for number, box in enumerate(boxes, 1)]
        reader.place_blocks(objects(record["blocks"], "blocks"))
        for group, box in zip(groups, boxes, strict=True):
            with blaming(file, f'group "{group.path:.200}"'):
                d.set_ports(group, reader.ports(box, "inputs"), reader.ports(box, "outputs"))
        for name, node in reader.ports(record, "outputs").items():
            d.output(name, Signal(d, node))
        require_limits(d)
        return d


class Reader:
    """Fills one diagram from its record. It goes on past a faulty block, to list every fault."""

    def __init__(self, d: Diagram, get_array: GetArray, file: str, depth: int) -> None:
        self.d = d
        self.get_array = get_array
        self.file = file
        self.depth = depth
        self.nodes: dict[str, Node] = {}  # by their paths in the file
        self.sources: dict[str, list[Any]] = {}  # each block's inputs, even if it is faulty
        self.faults: list[DataError] = []

    def place_group(self, box: Record, number: int) -> Group:
        with blaming(self.file, f"group {number}"), self.d.coming_from(Origin(self.file, number)):
            require_keys(box, GROUP_KEYS)
            traits = {
                trait: settings.checked(trait, box[trait], hint)
                for trait, hint in GROUP_TRAITS.items()
                if trait in box
            }
            given = box.get("settings", {})
            numbers = {name: settings.group_setting_from_record(x) for name, x in given.items()}
            return self.d.new_group(box["name"], self._group_of(box), settings=numbers, **traits)

    def place_blocks(self, entries: list[Record]) -> None:
        for number, entry in enumerate(entries, 1):
            with self._attempt(f"block {number}"), self.d.coming_from(Origin(self.file, number)):
                self._place(entry)
        for path, node in self.nodes.items():
            for port, source in enumerate(self.sources[path]):
                with self._attempt(f'block "{path:.200}"'):
                    self._wire_late(source, node, port)
        if self.faults:
            raise self._all_faults()
        for path, node in self.nodes.items():
            if isinstance(node.block, Result) and not reads_its_loop(node, node.block):
                raise ValueError(f'"{path}" must read a Loop with an output of that name and size')

    def ports(self, record: Record, side: str) -> dict[str, Node]:
        return {port: self.nodes[path] for port, path in record.get(side, {}).items()}

    def _group_of(self, entry: Record) -> Group:
        return self.d.groups[entry["group"]] if entry.get("group") else self.d.root

    def _place(self, entry: Record) -> None:
        """Place a block, wired to those of its sources that came before it."""
        group = self._group_of(entry)
        path = group.prefix + text(entry.get("name") or entry["id"])
        if path in self.sources:
            raise ValueError(f'"{path}" is there twice')
        self.sources[path] = entry.get("inputs", [])
        block = self._block(entry)
        inputs = [self.nodes.get(source) for source in self.sources[path]]
        with self.d.inside(group):
            node = self.d.place(block, inputs, entry.get("name"))
        if node.shape:
            require_size(node.shape)  # a shape that is only declared has not been checked yet
        self.d.set_role([node], text(entry.get("role", "")))
        self.nodes[path] = node

    def _wire_late(self, source: str | None, node: Node, port: int) -> None:
        """Wire a port whose source came after its block."""
        if source is not None and source not in self.sources:
            raise ValueError(f'its input "{source}" is not a block of the diagram')
        if source in self.nodes and node.inputs[port] is None:
            self.d.wire(self.nodes[source], node, port)

    def _block(self, entry: Record) -> Block:
        cls = settings.block_class(entry["block"])
        if cls is None:
            raise ValueError(f"there is no block called {entry['block']!r}")
        types = settings.setting_types(cls)
        require_keys(entry, (*BLOCK_KEYS, *types))
        inputs = entry.get("inputs", [])
        if type(inputs) is not list or len(inputs) > MOST_PORTS:
            raise ValueError(f"its inputs must be a list of at most {MOST_PORTS:,} paths")
        if issubclass(cls, Input | Parameter | Noise) and not entry.get("name"):
            raise ValueError("it needs a name")
        given = {key: self._setting(key, entry[key], types[key]) for key in types if key in entry}
        block = settings.constructed(cls, given, len(inputs))
        if isinstance(block, Loop):
            require_loopable(block)
        return block

    def _setting(self, name: str, value: Any, hint: Any) -> Any:
        if hint == Array:
            return self.get_array(value)
        if hint is Diagram:
            return from_record(value, self.get_array, self.file, self.depth + 1)
        return settings.checked(name, value, hint)

    @contextmanager
    def _attempt(self, place: str) -> Iterator[None]:
        """Note a fault at this place, and go on."""
        try:
            with blaming(self.file, place):
                yield
        except DataError as error:
            self.faults.append(error)
            if len(self.faults) >= MOST_FAULTS:
                raise self._all_faults("There may be more faults.") from None

    def _all_faults(self, *more: str) -> DataError:
        if len(self.faults) == 1:
            return self.faults[0]
        return DataError("\n".join([*map(str, self.faults), *more]), file=self.file)


def reads_its_loop(node: Node, result: Result) -> bool:
    [source] = node.inputs
    if source is None or not isinstance(source.block, Loop):
        return False
    output = source.block.body.outputs.get(result.output)
    return output is not None and output.shape == node.shape


def require_keys(record: Record, known: Collection[str]) -> None:
    for key in record:
        if key not in known:
            raise ValueError(f'"{key}" has no meaning here.{choices(key, known)}')


def objects(value: Any, key: str) -> list[Record]:
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise ValueError(f'"{key}" must be a list of objects, as in [{{...}}, {{...}}]')
    return value


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"expected text, not {value!r:.40}")
    return value


@contextmanager
def blaming(file: str, place: str) -> Iterator[None]:
    """Turn an error into a DataError that names the file and the place in it.

    Whatever is wrong in a record shows up as a missing key or as a value of the wrong type. So the
    readers need not test each value before they use it.
    """
    try:
        yield
    except DataError:
        raise
    except Error as error:
        problem = f"{file}, {place}: {sentence(error.problem)}"
        raise DataError(problem, remedy=error.remedy, file=file) from None
    except KeyError as error:
        raise DataError(f"{file}, {place}: {sentence(f'{error} is missing')}", file=file) from None
    except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError) as error:
        raise DataError(f"{file}, {place}: {sentence(str(error))}", file=file) from None


def sentence(words: str) -> str:
    """The words with a full stop, and without their middle if they are very long."""
    if len(words) > LONGEST_FAULT:
        half = LONGEST_FAULT // 2
        words = f"{words[:half]} ... {words[-half:]}"
    return words if words.endswith((".", "?")) else f"{words}."


def version_of(index: Any, format: str, file: str) -> int:
    """The version in a file's heading, which must be one that this release can read."""
    if not isinstance(index, dict) or index.get("format") != format:
        raise DataError(f"{file} is not a {format}.", file=file)
    version = index["version"]
    if type(version) is not int or version < 1:
        raise ValueError("its version must be a whole number above 0")
    if version > VERSION:
        problem = f"{file} has format version {version}, and this release reads up to {VERSION}."
        raise DataError(problem, remedy="Upgrade causal-blocks.", file=file)
    return version
