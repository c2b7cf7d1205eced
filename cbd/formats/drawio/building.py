"""From a class to a Diagram, noting each fault and going on to find the rest."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from typing import Any, TypeAlias, cast

from cbd.blocks import Wire
from cbd.build.diagram import Diagram, Method, require_method
from cbd.build.signals import Signal
from cbd.core.errors import DataError, DiagramError, choices
from cbd.core.node import Node, Origin
from cbd.formats.drawio import blocks, primitives
from cbd.formats.drawio.classes import DEEPEST, Class, Part, Port
from cbd.formats.drawio.expressions import evaluate
from cbd.formats.drawio.library import Library
from cbd.formats.drawio.placing import Placed, place_block, place_class, place_primitive

Supplied: TypeAlias = Diagram | Callable[..., Any]
MOST_PIECES = 200_000  # blocks, ports, arrows and the size of settings, counted at every use
MOST_FAULTS = 100  # also counted at every use, since finding a fault takes time too


class LimitError(Exception):
    """Ends the whole build, where a DataError is the fault of one part."""


class Builder:
    """What the classes of one diagram share while they are built."""

    def __init__(self, library: Library, supplied: Mapping[str, Supplied]) -> None:
        self.library = library
        self.supplied = supplied
        self.faults: list[str] = []
        self.within: list[Class] = []  # the classes that are being built, from the outside in
        self.pieces = 0

    def build_top(self, drawn: Class) -> Diagram:
        """The whole diagram, or else a DataError that lists each fault once."""
        try:
            d = self.build(drawn, {})
        except LimitError as error:
            self.faults.append(str(error))
        if self.faults:
            raise DataError("\n".join(dict.fromkeys(self.faults)))
        return d

    def build(self, drawn: Class, arguments: Mapping[str, Any]) -> Diagram:
        """One use of a class, with these values for its parameters."""
        if drawn in self.within:
            ring = [*self.within[self.within.index(drawn) :], drawn]
            raise DataError(f"a class cannot contain itself: {' > '.join(x.kind for x in ring)}.")
        if len(self.within) == DEEPEST:
            raise DataError(f"classes are nested over {DEEPEST} deep.")
        self.within.append(drawn)
        try:
            self.count(drawn_pieces(drawn))
            return Instance(self, drawn).build(arguments)
        finally:
            self.within.pop()

    def count(self, pieces: int) -> None:
        """A few classes that each use the next twice would otherwise fill the memory."""
        self.pieces += pieces
        if self.pieces > MOST_PIECES:
            raise LimitError(f"{self.within[0]} expands past the limit of {MOST_PIECES:,} pieces.")

    def fault(self, text: str) -> None:
        if len(self.faults) == MOST_FAULTS:
            raise LimitError("There may be more faults.")
        self.faults.append(" ".join(text.split()))


class Instance:
    """One use of a class."""

    def __init__(self, builder: Builder, drawn: Class) -> None:
        self.builder = builder
        self.drawn = drawn
        self.d = Diagram(drawn.title or drawn.kind, method="euler")
        self.d.is_block = drawn.is_block
        self.parameters: dict[str, Any] = {}
        self.placed: dict[Part, Placed] = {}
        self.numbers: dict[str, Iterator[int]] = {}  # for names that are taken
        self.inputs: dict[str, Node] = {}

    def build(self, arguments: Mapping[str, Any]) -> Diagram:
        drawn = self.drawn
        for fault in drawn.faults:
            self.fault(fault)
        with self.attempt(drawn.line, "its cbd-method"):
            self.d.method = require_method(cast(Method, drawn.method))
        for port in drawn.inputs:
            with self.attempt(drawn.line, "an input"):
                self.add_input(port)
        for name in drawn.settings:
            with self.attempt(drawn.line, "its parameters"):
                self.declare(name, arguments)
        for part in sorted(drawn.parts, key=lambda part: not part.name):  # given names come first
            with self.attempt(part.line, part):
                self.add_part(part)
        for part in drawn.parts:
            with self.attempt(part.line, part):
                self.connect(part)
        for port in drawn.outputs:
            with self.attempt(drawn.line, "an output"):
                self.add_output(port)
        if drawn is self.builder.within[0]:
            self.record_collectors()
        return self.d

    def fault(self, text: str) -> None:
        self.builder.fault(f"{self.drawn}: {text}")

    @contextmanager
    def attempt(self, line: int, subject: object) -> Iterator[None]:
        """Note an error as a fault of `subject`, and go on. New blocks come from that `line`."""
        size = self.d.size
        try:
            with self.d.coming_from(Origin(str(self.drawn.file), line)):
                yield
        except (DataError, DiagramError) as error:
            self.fault(f"{subject}: {error}")
        self.builder.count(self.d.size - size)

    def add_input(self, name: str) -> None:
        shapes = self.drawn.shapes
        shape = primitives.read_shape(shapes[name]) if name in shapes else ()
        self.inputs[name] = self.d.input(name, shape).node

    def add_output(self, name: str) -> None:
        """After a fault it is 0, so that the class around this one can still be checked."""
        node = self.driver(Port(None, name, drives=False))
        self.d.output(name, Signal(self.d, node) if node else 0)

    def declare(self, name: str, arguments: Mapping[str, Any]) -> None:
        """A number becomes a Parameter. If a signal is given for it, that will be wired in."""
        self.parameters[name] = 0.0  # so that a bad default is one fault, not one at every use
        if name in arguments:
            value = 0.0 if isinstance(arguments[name], Signal) else arguments[name]
        else:
            value = self.setting(name, self.drawn.settings[name], {})
        is_number = isinstance(value, float)
        label = parameter_name(self.drawn, name)
        self.parameters[name] = self.d.parameter(label, value) if is_number else value

    def setting(self, key: str, text: str, parameters: Mapping[str, Any]) -> Any:
        """The value of one setting. A Logging block's message needs no quotes."""
        try:
            value = evaluate(text, parameters, self.d)
        except DataError as error:
            if key in blocks.WORDS:
                return text
            raise DataError(f'cannot use {key}="{text:.60}": {error}.') from None
        if key in blocks.WORDS and isinstance(value, Signal):
            return text
        if isinstance(value, list) and not text.lstrip().startswith("["):  # a parameter's list
            self.builder.count(entries(value))
        return value

    def add_part(self, part: Part) -> None:
        placed = self.place(part, self.free_name(part))
        self.placed[part] = placed
        # An Adder or a Split may have a thousand ports that are not drawn.
        self.builder.count(len(placed.inputs.keys() - part.inputs.keys()))
        self.builder.count(len(placed.outputs.keys() - part.outputs.keys()))

    def place(self, part: Part, name: str) -> Placed:
        """Look its class up: among those supplied, those drawn, and then the ready-made ones."""
        library = self.builder.library
        inner = self.builder.supplied.get(part.kind) or library.find(part.kind, self.drawn.file)
        if inner:
            return self.place_users(part, name, inner)
        if blocks.is_collector(part):
            return place_block(self.d, name, blocks.collector(part))
        if part.kind.startswith(primitives.PREFIX):
            return place_primitive(self.d, name, primitives.block_of(part))
        if part.kind in blocks.COURSE:
            return self.place_course(part, name)
        raise DataError(f"there is no such class.{library.advice(part.kind)}")

    def place_users(self, part: Part, name: str, inner: Class | Supplied) -> Placed:
        """Place a class that the user drew, or a diagram or a function that the user supplied."""
        given, signals = self.settings_of(part)
        if isinstance(inner, Class):
            require_known(given, inner.settings)
            signals = {parameter_name(inner, key): x for key, x in signals.items()}
            placed = place_class(self.d, name, self.builder.build(inner, given), list(signals))
        elif isinstance(inner, Diagram):
            require_known(given, inner.parameters)
            signals = {key: self.d.signal_of(x) for key, x in given.items()}
            placed = place_class(self.d, name, inner, list(signals))
        else:
            placed = place_block(self.d, name, blocks.from_function(part, given, inner))
        return self.wire_settings(placed, signals)

    def place_course(self, part: Part, name: str) -> Placed:
        given, signals = self.settings_of(part)
        if part.kind == "ConstantBlock" and given.keys() == signals.keys() == {"value"}:
            node = signals["value"].node  # a parameter needs no second block of the same name
            if part.name not in ("", node.name):
                node = self.d.place(Wire(), [node], name)
            self.d.set_role([node], "drawn")
            return Placed({}, {"OUT1": node})
        placed = place_block(self.d, name, blocks.from_course(part, given))
        return self.wire_settings(placed, signals)

    def settings_of(self, part: Part) -> tuple[dict[str, Any], dict[str, Signal]]:
        """All its settings, and those among them that depend on a parameter or on DELTA_T."""
        given = {key: self.setting(key, x, self.parameters) for key, x in part.settings.items()}
        signals = {key: x for key, x in given.items() if isinstance(x, Signal)}
        return given, signals

    def wire_settings(self, placed: Placed, signals: Mapping[str, Signal]) -> Placed:
        """A setting that is a signal has become an input, which no arrow will drive."""
        for key, signal in signals.items():
            if key in placed.inputs:
                self.d.wire(signal.node, *placed.inputs.pop(key))
        return placed

    def free_name(self, part: Part) -> str:
        """The student's name, with a number if it is another block's or another signal's."""
        name = part.name
        drivers = self.drawn.wires.get(Port(None, name, drives=False), {})
        may_share = part.keeps_name or any(port.part is part for port in drivers)
        outputs = {} if may_share else self.drawn.outputs
        while name and (name in self.d.names or name in self.d.groups or name in outputs):
            name = f"{part.name} ({next(self.numbers.setdefault(part.name, count(2)))})"
        return name

    def connect(self, part: Part) -> None:
        """Wire a part's inputs. If it could not be placed, its drawn ports are still checked."""
        placed = self.placed.get(part)
        for name in part.inputs | dict.fromkeys(placed.inputs if placed else ()):
            port = Port(part, name, drives=False)
            if placed and name not in placed.inputs:
                if port in self.drawn.wires:
                    self.fault(f'{part} has no input "{name}".{choices(name, placed.inputs)}')
            elif (node := self.driver(port)) and placed:
                self.d.wire(node, *placed.inputs[name])

    def driver(self, port: Port) -> Node | None:
        """The node that drives `port`, unless there is a fault here or at the other end."""
        sources = list(self.drawn.wires.get(port, ()))
        if not sources:
            self.fault(f"{port} is not connected.")
        elif len(sources) > 1:
            self.fault(f"{port} is driven by both {sources[0]} and {sources[1]}. Remove one arrow.")
        else:
            part, name, _ = sources[0]
            if part is None:
                return self.inputs.get(name)
            if placed := self.placed.get(part):
                if name in placed.outputs:
                    return placed.outputs[name]
                self.fault(f'{part} has no output "{name}".{choices(name, placed.outputs)}')
        return None

    def record_collectors(self) -> None:
        for name, node in blocks.recorded(self.d).items():
            with self.attempt(self.drawn.line, f'the sink "{name}"'):
                self.d.output(name, Signal(self.d, node))


def drawn_pieces(drawn: Class) -> int:
    """What one use of a class counts towards MOST_PIECES, before any block is made."""
    pieces = sum(map(len, drawn.wires.values()))
    for shape in (drawn, *drawn.parts):
        pieces += 1 + len(shape.inputs) + len(shape.outputs)
        pieces += sum(len(text) or 1 for text in shape.settings.values())
    return pieces


def entries(table: list[Any]) -> int:
    """How many numbers and inner lists it holds, at any depth."""
    return len(table) + sum(entries(row) for row in table if isinstance(row, list))


def parameter_name(drawn: Class, name: str) -> str:
    """A parameter and an input may have one name in a drawing, but not in a Diagram."""
    return f"{name} (parameter)" if name in drawn.inputs else name


def require_known(given: Mapping[str, Any], parameters: Mapping[str, Any]) -> None:
    for name in given:
        if name not in parameters:
            raise DataError(f'its class has no parameter "{name}".{choices(name, parameters)}')
