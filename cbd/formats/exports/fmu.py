"""A diagram as an FMI 2.0 co-simulation unit: the exported C, its description, and a binary."""

import io
import logging
import platform
import sys
from collections.abc import Sequence
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from uuid import NAMESPACE_OID, uuid5
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from zipfile import ZIP_DEFLATED, ZipFile

from cbd.blocks import Delay, Integrator, Tick, TimeStep
from cbd.build.diagram import Diagram, Method
from cbd.core.errors import DiagramError
from cbd.core.node import Node
from cbd.core.schedule import Needs, ancestors
from cbd.formats.compiler import HOW_TO_INSTALL, find_compiler, shared_library
from cbd.formats.exports import standalone
from cbd.formats.exports.c import CModel, template, values_of, wrapped
from cbd.rewrite.cones import descendants
from cbd.rewrite.periods import has_period

MOST_DEPENDENCIES = 10**6  # past this they are left out, which the standard takes to mean "all"
LONGEST_OPTIMISED = 3000  # statements; optimising takes quadratic time


class Variable(NamedTuple):
    """One number that a master can get or set."""

    name: str
    causality: str
    place: str  # in the model's struct
    node: Node  # in the user's diagram
    start: float | None = None


def write(
    diagram: Diagram, name: str, dt: float, method: Method, is_chosen: bool, binary: bool
) -> bytes:
    """Unless the user chose `dt`, the FMU ticks at its master's steps if it can."""
    if not diagram.outputs:
        raise DiagramError(f'"{diagram.name}" has no outputs, so an FMU of it could show nothing.')
    model = CModel(standalone(diagram, dt, method), name, dt, diagram)
    follows = not is_chosen and can_follow(diagram)
    variables = variables_of(diagram, model)
    late = late_outputs(diagram, method)
    outputs = [x for x in variables if x.causality == "output"]
    source = model.text()
    guid = f"{{{uuid5(NAMESPACE_OID, f'{source} {follows}')}}}"
    source += template("fmi.c").substitute(
        name=model.name,
        guid=guid,
        outputs=len(outputs),
        inputs=sum(x.causality == "input" for x in variables),
        variables=len(variables),
        offsets=wrapped(f"offsetof({model.name}_model, {x.place})" for x in variables),
        late=wrapped(str(int(x.node in late)) for x in outputs),
        any_late=int(bool(late)),
        follows=int(follows),
        is_chosen=int(is_chosen),
        integrates=int(model.program.integrates),
        ends=int(any(getattr(node.block, "ends", False) for node in diagram.nodes)),
    )
    with ZipFile(content := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("modelDescription.xml", description(model, variables, guid, follows))
        archive.writestr(f"sources/{model.name}.c", source)
        if binary and (library := compiled(source)):
            for path in binary_paths(model.name):
                archive.writestr(path, library)
    return content.getvalue()


def note(text: str) -> None:
    logging.getLogger("cbd").warning("Note: %s", text)


def can_follow(diagram: Diagram) -> bool:
    """Whether dt may change. Not if a block counts ticks to tell the time, as for a period."""
    steps = descendants(diagram, [x for x in diagram.nodes if isinstance(x.block, TimeStep)])
    for node in diagram.nodes:
        counts = node in steps and any(isinstance(x.block, Tick) for x in node.inputs)
        if counts or has_period(node):
            note(f"{node} needs a fixed dt, so the FMU ticks every 1. To change that, give dt.")
            return False
    return True


def variables_of(diagram: Diagram, model: CModel) -> list[Variable]:
    """In the order of their value references: outputs, inputs, parameters."""
    variables = []
    for causality, nodes, section in [
        ("output", diagram.outputs, model.outputs),
        ("input", diagram.inputs, model.inputs),
        ("parameter", diagram.parameters, model.parameters),
    ]:
        columns = iter(section.columns())
        for key in section:
            node = nodes.get(key) or model.program.parameters[key]  # or it is the solver's
            starts: Sequence[float | None]
            if causality == "parameter":
                starts = values_of(node)
            else:
                starts = [0.0 if causality == "input" else None] * prod(node.shape)
            for start, (name, place) in zip(starts, columns, strict=False):
                variables.append(Variable(name, causality, place, node, start))
    return variables


def read_in_step(node: Node) -> Sequence[Node]:
    """The inputs that act on a block's output at once. For a state, those are only its limits."""
    return node.inputs if node.block.feedthrough else node.inputs[2:]


def read_at_start(node: Node) -> Sequence[Node]:
    return node.inputs if node.block.feedthrough else node.inputs[1:]


def late_outputs(diagram: Diagram, method: Method) -> set[Node]:
    """Those that combine this tick's inputs with earlier ones, as a derivator does.

    A master gets the outputs of a tick before it sets that tick's inputs. To take the last inputs
    for the new ones would hide every change from these outputs, so they keep the last tick's value.
    """
    inputs = set(diagram.inputs.values())
    driven = descendants(diagram, inputs)
    late = set()
    for name, output in diagram.outputs.items():
        sources = ancestors([output], read_in_step)
        if not sources & inputs:
            continue
        has_delay = any(type(node.block) is Delay for node in sources & driven)
        has_lag = any(map(is_lag, sources & driven))
        if has_delay or (has_lag and method == "euler"):  # where a lag is a Delay in effect
            late.add(output)
        elif has_lag:
            note(
                f'"{name}" combines an input with a lag of it, as a filtered derivative does. A '
                "master misses that action unless its steps are much shorter than the lag."
            )
    return late


def is_lag(node: Node) -> bool:
    """An integrator that feeds itself, and so may catch up with an input within one step."""
    return isinstance(node.block, Integrator) and node in ancestors(node.inputs[:1], read_in_step)


def compiled(source: str) -> bytes | None:
    compiler = find_compiler()
    if compiler is None:
        note(f"there is no C compiler, so the FMU has sources and no binary. {HOW_TO_INSTALL}")
        return None
    level = "-O2" if source.count(";") < LONGEST_OPTIMISED else "-O0"
    options = ["-std=c99", level, "-fvisibility=hidden", "-DFMI2_OVERRIDE_FUNCTION_PREFIX"]
    with TemporaryDirectory() as folder:
        Path(folder, "unit.c").write_text(source, "utf-8")
        return shared_library(compiler, Path(folder), [*options, "unit.c"])


def binary_paths(name: str) -> list[str]:
    """FMI 2.0.5 names an ARM folder after the processor, but FMPy looks only in the older one."""
    systems = {"win32": ("win", "windows", "dll"), "darwin": ("darwin", "darwin", "dylib")}
    short, system, suffix = systems.get(sys.platform, ("linux", "linux", "so"))
    folders = [short + ("64" if sys.maxsize > 2**32 else "32")]
    if platform.machine().lower() in ("arm64", "aarch64"):
        folders.append(f"aarch64-{system}")
    return [f"binaries/{folder}/{name}.{suffix}" for folder in folders]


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
