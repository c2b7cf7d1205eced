"""An exported FMU's variables, and its modelDescription.xml."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from cbd.build.diagram import Diagram
from cbd.core.node import Node
from cbd.core.schedule import Needs, ancestors
from cbd.formats.exports.c import CModel, values_of
from cbd.formats.exports.fmu_timing import read_in_step

MOST_DEPENDENCIES = 10**6  # past this they are left out, which the standard takes to mean "all"


class Variable(NamedTuple):
    """One number that a master can get or set."""

    name: str
    causality: str
    place: str  # in the model's struct
    node: Node  # in the user's diagram
    start: float | None = None


def variables_of(diagram: Diagram, model: CModel) -> list[Variable]:
    """In the order of their value references: outputs, inputs, parameters."""
    variables = []
    for causality, nodes, section in [
        ("output", diagram.outputs, model.outputs),
        ("input", diagram.inputs, model.inputs),
        ("parameter", model.program.parameters | diagram.parameters, model.parameters),
    ]:
        section.require_size()
        for key, member in section.items():
            if key not in nodes:  # an output that only fmi.c reads
                continue
            starts = start_values(nodes[key], causality)
            for (name, place), start in zip(member.columns(key), starts, strict=True):
                variables.append(Variable(name, causality, place, nodes[key], start))
    return variables


def start_values(node: Node, causality: str) -> Sequence[float | None]:
    if causality == "parameter":
        return values_of(node)
    return [0.0 if causality == "input" else None] * prod(node.shape)


def read_at_start(node: Node) -> Sequence[Node]:
    return node.inputs if node.block.feedthrough else node.inputs[1:]


def description(model: CModel, variables: Sequence[Variable], guid: str, follows: bool) -> bytes:
    root = Element("fmiModelDescription", fmiVersion="2.0", guid=guid)
    root.set("modelName", legible(model.program.name))
    root.set("generationTool", "causal-blocks")
    kind = SubElement(root, "CoSimulation", modelIdentifier=model.name)
    kind.set("canHandleVariableCommunicationStepSize", "true")
    kind.set("canNotUseMemoryManagementFunctions", "true")
    SubElement(SubElement(kind, "SourceFiles"), "File", name=f"{model.name}.c")
    if not follows:
        SubElement(root, "DefaultExperiment", startTime="0", stepSize=repr(model.dt))
    list_variables(SubElement(root, "ModelVariables"), variables)
    structure = SubElement(root, "ModelStructure")
    list_unknowns(SubElement(structure, "Outputs"), variables, read_in_step, {"input"})
    settable = {"input", "parameter"}
    list_unknowns(SubElement(structure, "InitialUnknowns"), variables, read_at_start, settable)
    indent(root)
    text: bytes = tostring(root, "utf-8", xml_declaration=True)
    return text


def list_variables(parent: Element, variables: Sequence[Variable]) -> None:
    taken = {"time"}  # masters keep it for their own clock
    for reference, variable in enumerate(variables):
        name = legible(variable.name)
        while name in taken:
            name += f" ({variable.causality})"
        taken.add(name)
        element = SubElement(parent, "ScalarVariable", name=name, valueReference=str(reference))
        element.set("causality", variable.causality)
        element.set("variability", "tunable" if variable.causality == "parameter" else "continuous")
        real = SubElement(element, "Real")
        if variable.start is not None:
            real.set("start", repr(variable.start).replace("inf", "INF").replace("nan", "NaN"))


def list_unknowns(
    parent: Element, variables: Sequence[Variable], reads: Needs, known: set[str]
) -> None:
    """Each output, with the `known` kinds of variable that it depends on. Indices count from 1."""
    outputs = [x.node for x in variables if x.causality == "output"]
    knowns = [(i, x.node) for i, x in enumerate(variables, 1) if x.causality in known]
    dependencies = {}
    if len(outputs) * len(knowns) <= MOST_DEPENDENCIES:
        for output in dict.fromkeys(outputs):
            sources = ancestors([output], reads)
            dependencies[output] = " ".join(str(i) for i, node in knowns if node in sources)
    for index, output in enumerate(outputs, 1):
        unknown = SubElement(parent, "Unknown", index=str(index))
        if output in dependencies:
            unknown.set("dependencies", dependencies[output])


def legible(name: str) -> str:
    """XML cannot hold control characters."""
    return "".join(letter if letter.isprintable() else "?" for letter in name)
