"""Diagrams as files that stand alone. `cbd.export` calls `write` in the module for the suffix.

    latex/    the equations, from the user's own diagram
    python    the Python back end's step function, in the template python.txt
    c         the native back end's loops, printed as C in the template model.c
                  c_ticks makes the diagram plainer first; c_blocks gives each block a statement
    fmu       that C and fmi.c, compiled and zipped
                  fmu_timing prepares the diagram for a master; fmu_description writes the XML

Code is written from the program that a run would use, so it has the same solver and numbers.
"""

from importlib.resources import files
from string import Template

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


def template(name: str) -> Template:
    """One of this package's files, with a $name for each part to fill in."""
    return Template(files("cbd.formats.exports").joinpath(name).read_text("utf-8"))
