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
MOST_WORK = 200_000  # blocks, ports and characters of settings, each counted at every use


class Builder:
    """What the classes of one diagram share while they are built."""

    def __init__(self, library: Library, supplied: Mapping[str, Supplied]) -> None:
        self.library = library
        self.supplied = supplied
        self.faults: dict[str, None] = {}  # each once, however often its class is used
        self.within: list[Class] = []
        self.work = 0

    def build(self, drawn: Class, arguments: Mapping[str, Any]) -> Diagram:
        if drawn in self.within:
            ring = [*self.within[self.within.index(drawn) :], drawn]
            raise DataError(f"a class cannot contain itself: {' > '.join(x.kind for x in ring)}.")
        if len(self.within) == DEEPEST:
            raise DataError(f"classes are nested over {DEEPEST} deep.")
        self.work += len(drawn.faults) + sum(map(len, drawn.wires.values()))
        for shape in (drawn, *drawn.parts):
            self.work += 1 + len(shape.inputs) + len(shape.outputs)
            self.work += sum(len(text) or 1 for text in shape.settings.values())
        self.within.append(drawn)
        try:
            return Instance(self, drawn, arguments).d
        finally:
            self.within.pop()


class Instance:
    """One use of a class."""

    def __init__(self, builder: Builder, drawn: Class, arguments: Mapping[str, Any]) -> None:
        self.builder = builder
        self.drawn = drawn
        self.d = Diagram(drawn.title or drawn.kind, method="euler")
        self.d.is_block = drawn.is_block
        self.parameters: dict[str, Any] = {}
        self.placed: dict[Part, Placed] = {}
        self.numbers: dict[str, Iterator[int]] = {}  # for names that are taken
        self.inputs: dict[str, Node] = {}
        for fault in drawn.faults:
            self.fault(fault)
        with self.attempt(drawn.line, "its cbd-method"):
            self.d.method = require_method(cast(Method, drawn.method))
        for port in drawn.inputs:
            with self.attempt(drawn.line, "an input"):
                shape = primitives.read_shape(drawn.shapes[port]) if port in drawn.shapes else ()
                self.inputs[port] = self.d.input(port, shape).node
        for name in drawn.settings:
            with self.attempt(drawn.line, "its parameters"):
                self.declare(name, arguments)
        for part in sorted(drawn.parts, key=lambda part: not part.name):  # given names come first
            if builder.work > MOST_WORK:
                break
            with self.attempt(part.line, part):
                self.placed[part] = self.place(part)
        if builder.work > MOST_WORK:
            raise DataError(f"{builder.within[0]} expands past the limit of {MOST_WORK:,} pieces.")
        for part in drawn.parts:
            with self.attempt(part.line, part):
                self.connect(part)
        for port in drawn.outputs:
            with self.attempt(drawn.line, "an output"):
                node = self.driver(Port(None, port, drives=False))
                self.d.output(port, Signal(self.d, node) if node else 0)
        if len(builder.within) == 1:
            self.record_collectors()

    def fault(self, text: str) -> None:
        self.builder.faults[" ".join(f"{self.drawn}: {text}".split())] = None

    @contextmanager
    def attempt(self, line: int, subject: object) -> Iterator[None]:
        """An error in here is a fault of `subject`, and new blocks come from `line` of the file."""
        first = self.d.size
        try:
            with self.d.coming_from(Origin(str(self.drawn.file), line)):
                yield
        except (DataError, DiagramError) as error:
            if self.builder.work > MOST_WORK:
                raise
            self.fault(f"{subject}: {error}")
        self.builder.work += self.d.size - first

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
        try:
            value = evaluate(text, parameters, self.d)
        except DataError as error:
            if key in blocks.WORDS:
                return text
            raise DataError(f'cannot use {key}="{text:.60}": {error}.') from None
        return text if key in blocks.WORDS and isinstance(value, Signal) else value

    def place(self, part: Part) -> Placed:
        d = self.d
        library = self.builder.library
        name = self.free_name(part)
        inner = self.builder.supplied.get(part.kind) or library.find(part.kind, self.drawn.file)
        if not inner and blocks.is_collector(part):
            return place_block(d, name, blocks.collector(part))
        if not inner and part.kind.startswith(primitives.PREFIX):
            return place_primitive(d, name, primitives.block_of(part))
        if not inner and part.kind not in blocks.COURSE:
            raise DataError(f"there is no such class.{library.advice(part.kind)}")
        given = {key: self.setting(key, x, self.parameters) for key, x in part.settings.items()}
        signals = {key: x for key, x in given.items() if isinstance(x, Signal)}
        if isinstance(inner, Class):
            require_known(given, inner.settings)
            signals = {parameter_name(inner, key): x for key, x in signals.items()}
            placed = place_class(d, name, self.builder.build(inner, given), list(signals))
        elif isinstance(inner, Diagram):
            require_known(given, inner.parameters)
            signals = {key: d.signal_of(x) for key, x in given.items()}
            placed = place_class(d, name, inner, list(signals))
        elif inner:
            placed = place_block(d, name, blocks.from_function(part, given, inner))
        elif part.kind == "ConstantBlock" and given.keys() == signals.keys() == {"value"}:
            node = signals["value"].node  # a parameter needs no second block of the same name
            if part.name not in ("", node.name):
                node = d.place(Wire(), [node], name)
            d.set_role([node], "drawn")
            return Placed({}, {"OUT1": node})
        else:
            placed = place_block(d, name, blocks.from_course(part, given))
        for key, signal in signals.items():
            if key in placed.inputs:
                d.wire(signal.node, *placed.inputs.pop(key))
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
        """A part that could not be placed still has its drawn ports checked."""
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


def parameter_name(drawn: Class, name: str) -> str:
    return f"{name} (parameter)" if name in drawn.inputs else name


def require_known(given: Mapping[str, Any], parameters: Mapping[str, Any]) -> None:
    for name in given:
        if name not in parameters:
            raise DataError(f'its class has no parameter "{name}".{choices(name, parameters)}')
