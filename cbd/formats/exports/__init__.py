"""Diagrams as files that stand alone. Each module has `write(diagram, name, dt, method)`."""

from cbd import blocks
from cbd.backends.preparation import Request
from cbd.backends.program import Program, program_for
from cbd.build.diagram import Diagram, Method
from cbd.core.errors import DiagramError


def standalone(diagram: Diagram, dt: float, method: Method) -> Program:
    """The program that the back ends would run, if it needs nothing but itself."""
    # Changing to the stiff method on the way is the driver's doing.
    program = program_for(diagram, Request("rk45" if method == "auto" else method), dt)
    for node in program.blocks():
        if isinstance(node.block, blocks.Function):
            raise DiagramError(f"{node} calls Python, so it cannot be exported. Use @cbd.block.")
        if isinstance(node.block, blocks.Noise):
            raise DiagramError(f"{node} needs NumPy's generator to be exported. Make it an input.")
    return program
