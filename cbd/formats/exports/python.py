"""The Python back end's own step function, with what it calls and a small class to drive it."""

import ast
import inspect
import re

from cbd import blocks
from cbd.backends.choice import python_code
from cbd.backends.program import Program
from cbd.blocks import numerics
from cbd.build.diagram import Diagram, Method
from cbd.core.node import Node
from cbd.formats.exports import calls_python, standalone, template

INDENT = "    "
# What python.txt's Model hands to the step function, for each kind of clock.
CLOCKS = {
    "Time": "[time]",
    "Tick": "[float(self.tick)]",
    "Age": "[float(self.tick)]",
    "TimeStep": "DT",
    "Span": "DT * self.started",
    "OnTick": "1.0",
}


def write(diagram: Diagram, name: str, dt: float, method: Method) -> str:
    """The module's text. Users' names go into it only through `ascii`, as string literals."""
    program = standalone(diagram, dt, method)
    code = python_code(program)
    for node in code.writer.called.values():
        raise calls_python(node)
    constants = [node for node in program.sources if isinstance(node.block, blocks.Constant)]
    numbers = {node: number for number, node in enumerate(constants)}
    parameters = [f"{key!a}: {literal(node)}" for key, node in program.parameters.items()]
    return template("python.txt").substitute(
        title=ascii(f"{diagram.name}, as generated from its block diagram. See Model below."),
        runtime=helpers_for(code.source),
        function=code.source,
        dt=repr(dt),
        parameters=listed(parameters),
        constants=listed([literal(node) for node in constants]),
        inputs=ascii({key: node.shape for key, node in program.named_inputs.items()}),
        outputs=ascii(list(program.records)),
        states=len(program.delays),
        sources=listed([source(node, numbers) for node in program.sources], depth=3),
        report=repr(report_places(program)),
    )


def listed(items: list[str], depth: int = 1) -> str:
    """What goes between two brackets: an item a line, indented `depth` times."""
    if not items:
        return ""
    lines = [f"{INDENT * depth}{item},\n" for item in items]
    return "\n" + "".join(lines) + INDENT * (depth - 1)


def literal(node: Node) -> str:
    assert isinstance(node.block, blocks.Given)
    text = repr(node.block.value.tolist())
    return f"np.array({text})" if node.shape else text


def source(node: Node, constants: dict[Node, int]) -> str:
    """The expression for the value of a block that has no inputs."""
    if node in constants:
        return f"CONSTANTS[{constants[node]}]"
    if isinstance(node.block, blocks.Parameter):
        return f"self.parameters[{node.path!a}]"
    if isinstance(node.block, blocks.Input):
        return f"[inputs[{node.path!a}]]"
    return CLOCKS[node.block.kind]


def report_places(program: Program) -> list[int] | None:
    """Where the solver's time, arrival and end lie among the states, if it reports them."""
    report = program.report
    if report is None:
        return None
    return [program.delays.index(node) for node in (report.time, report.arrived, report.ended)]


def helpers_for(code: str) -> str:
    """The imports of `numerics`, and those of its definitions that some code uses."""
    text = inspect.getsource(numerics)
    used = words_in(code)
    kept = []
    # From the end, since a definition uses only those above it.
    for statement in reversed(ast.parse(text).body):
        segment = ast.get_source_segment(text, statement) or ""
        if isinstance(statement, ast.Import | ast.ImportFrom):
            kept.append(segment)
        elif defined_by(statement) & used:
            stands_apart = isinstance(statement, ast.FunctionDef | ast.ClassDef)
            kept.append(f"\n\n{segment}\n\n" if stands_apart else segment)
            used |= words_in(segment)
    return re.sub(r"\n{4,}", "\n\n\n", "\n".join(reversed(kept))).strip()


def words_in(code: str) -> set[str]:
    return set(re.findall(r"\w+", code))


def defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}
