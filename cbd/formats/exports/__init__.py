"""Diagrams as files that stand alone. Each module has `write(diagram, name, dt, method)`."""

from cbd import blocks
from cbd.backends.preparation import Request
from cbd.backends.program import Program, program_for
from cbd.blocks.stateful import refuse_stateful
from cbd.build.diagram import Diagram, Method
from cbd.core.errors import DiagramError
from cbd.core.node import Node


def standalone(diagram: Diagram, dt: float, method: Method) -> Program:
    """The program that the back ends would run, if it needs nothing but itself."""
    refuse_stateful(diagram.nodes, "it cannot be exported")
    program = program_for(diagram, Request(method, standalone=True), dt)
    for node in program.blocks():
        if isinstance(node.block, blocks.Noise):
            problem = f"{node} needs NumPy's generator to be exported."
            raise DiagramError(problem, remedy="Make it an input.", block=node.owner.path)
    return program


def calls_python(node: Node) -> DiagramError:
    problem = f"{node} calls Python, so it cannot be exported."
    return DiagramError(problem, remedy="Use @cbd.block.", block=node.owner.path)
