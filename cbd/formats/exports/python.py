"""The Python back end's own step function, with what it calls and a small class to drive it."""

import ast
import inspect
import re
from importlib.resources import files
from string import Template

from cbd import blocks
from cbd.backends.choice import python_code
from cbd.blocks import numerics
from cbd.build.diagram import Diagram, Method
from cbd.core.node import Node
from cbd.formats.exports import calls_python, standalone

CLOCKS = {
    "Time": "[time]",
    "Tick": "[float(self.tick)]",
    "Age": "[float(self.tick)]",
    "TimeStep": "DT",
    "Span": "DT * self.started",
    "OnTick": "1.0",
}


def write(diagram: Diagram, name: str, dt: float, method: Method) -> str:
    program = standalone(diagram, dt, method)
    code = python_code(program)
    for node in code.writer.called.values():
        raise calls_python(node)
    function = code.source
    places = {node: i for i, node in enumerate(program.delays)}
    report = program.report
    reported = report and [places[node] for node in (report.time, report.arrived, report.ended)]
    return Template(files("cbd.formats.exports").joinpath("python.txt").read_text()).substitute(
        title=ascii(f"{diagram.name}, as generated from its block diagram. See Model below."),
        runtime=needed_by(function),
        function=function,
        dt=repr(dt),
        parameters=listed([f"{n!a}: {literal(x)}" for n, x in program.parameters.items()]),
        constants=listed([literal(x) for x in program.sources if is_constant(x)]),
        inputs=ascii({name: node.shape for name, node in program.named_inputs.items()}),
        outputs=ascii(list(program.records)),
        states=len(program.delays),
        sources=listed([source(node, program.sources) for node in program.sources], 3),
        report=ascii(reported),
    )


def listed(items: list[str], depth: int = 1) -> str:
    lines = "".join(f"\n{'    ' * depth}{item}," for item in items)
    return lines and f"{lines}\n{'    ' * (depth - 1)}"


def is_constant(node: Node) -> bool:
    return isinstance(node.block, blocks.Constant)


def literal(node: Node) -> str:
    assert isinstance(node.block, blocks.Given)
    text = repr(node.block.value.tolist())
    return f"np.array({text})" if node.shape else text


def source(node: Node, sources: list[Node]) -> str:
    if is_constant(node):
        return f"CONSTANTS[{list(filter(is_constant, sources)).index(node)}]"
    if isinstance(node.block, blocks.Parameter):
        return f"self.parameters[{node.path!a}]"
    return (
        f"[inputs[{node.path!a}]]"
        if isinstance(node.block, blocks.Input)
        else CLOCKS[node.block.kind]
    )


def needed_by(code: str) -> str:
    """The imports of `numerics`, and those of its definitions that some code uses."""
    text = inspect.getsource(numerics)
    kept = []
    used = set(re.findall(r"\w+", code))
    for statement in reversed(ast.parse(text).body[1:]):
        segment = ast.get_source_segment(text, statement) or ""
        defines = set(
            re.findall(
                r"\w+",
                segment.partition("(" if hasattr(statement, "name") else "=")[0].partition(":")[0],
            )
        )
        if isinstance(statement, ast.Import | ast.ImportFrom):
            kept.append(segment)
        elif (defines - {"def", "class"}) & used:
            kept.append(f"\n\n{segment}\n\n" if hasattr(statement, "name") else segment)
            used |= set(re.findall(r"\w+", segment))
    return re.sub(r"\n{4,}", "\n\n\n", "\n".join(reversed(kept))).strip()
