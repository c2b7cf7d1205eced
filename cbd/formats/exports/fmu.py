"""A diagram as an FMI 2.0 co-simulation unit: the exported C, compiled, with its description."""

import io
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import NAMESPACE_OID, uuid5
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from zipfile import ZIP_DEFLATED, ZipFile

from cbd.build.diagram import Diagram, Method
from cbd.core.errors import DiagramError
from cbd.formats.exports import standalone
from cbd.formats.exports.c import CModel, template, values_of, wrapped

PLATFORMS = {"win32": "win64/{}.dll", "darwin": "darwin64/{}.dylib"}


def write(diagram: Diagram, name: str, dt: float, method: Method) -> bytes:
    if not diagram.outputs:
        raise DiagramError(f'"{diagram.name}" has no outputs, so an FMU of it could show nothing.')
    model = CModel(standalone(diagram, dt, method), name, dt)
    source, outputs = model.text(), model.outputs.columns()
    columns = outputs + model.inputs.columns() + model.parameters.columns()
    guid = f"{{{uuid5(NAMESPACE_OID, source)}}}"
    source += template("fmi.c").substitute(
        name=model.name,
        guid=guid,
        outputs=len(outputs),
        variables=len(columns),
        offsets=wrapped(f"offsetof({model.name}_model, {place})" for _, place in columns),
        integrates=int(model.program.integrates),
        ends=sum(getattr(node.block, "ends", False) for node in diagram.nodes),
    )
    library = PLATFORMS.get(sys.platform, "linux64/{}.so").format(model.name)
    with ZipFile(content := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("modelDescription.xml", description(model, guid))
        archive.writestr(f"binaries/{library}", compiled(source))
        archive.writestr(f"documentation/{model.name}.c", source)
    return content.getvalue()


def compiled(source: str) -> bytes:
    named = shlex.split(os.environ.get("CC", ""))
    candidates = [named] if named else [["cc"], ["gcc"], ["clang"]]
    compiler = next((words for words in candidates if shutil.which(words[0])), None)
    if compiler is None:
        raise DiagramError(
            "an FMU needs a C compiler, and none was found. Install gcc (`apt install gcc` on "
            "Debian or Ubuntu, `xcode-select --install` on macOS, MSYS2 on Windows), or name one "
            "in CC."
        )
    with TemporaryDirectory() as folder:
        Path(folder, "unit.c").write_text(source)
        level = "-O2" if source.count(";") < 3000 else "-O0"  # optimising takes quadratic time
        options = ["-std=c99", level, "-shared", "-fPIC", "-fvisibility=hidden"]
        command = [*compiler, *options, "unit.c", "-o", "unit.bin", "-lm"]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if result.returncode:
            raise DiagramError(f"{compiler[0]} could not compile the FMU:\n{result.stderr[:2000]}")
        return Path(folder, "unit.bin").read_bytes()


def description(model: CModel, guid: str) -> bytes:
    root = Element("fmiModelDescription", fmiVersion="2.0", guid=guid)
    root.attrib |= {"modelName": legible(model.program.name), "generationTool": "causal-blocks"}
    abilities = ["canHandleVariableCommunicationStepSize", "canNotUseMemoryManagementFunctions"]
    SubElement(root, "CoSimulation", dict.fromkeys(abilities, "true"), modelIdentifier=model.name)
    SubElement(root, "DefaultExperiment", startTime="0", stepSize=repr(model.dt))

    defaults = [x for node in model.program.parameters.values() for x in values_of(node)]
    rows = [(name, "output", None) for name, _ in model.outputs.columns()]
    outputs, variables, names = len(rows), SubElement(root, "ModelVariables"), {"time"}
    starts = [*((name, "input", 0.0) for name, _ in model.inputs.columns())]
    starts += [
        (n, "parameter", x) for (n, _), x in zip(model.parameters.columns(), defaults, strict=True)
    ]
    for reference, (name, causality, start) in enumerate([*rows, *starts]):
        name = legible(name)
        while name in names:  # masters keep "time" for their own clock
            name += f" ({causality})"
        names.add(name)
        facts = {"name": name, "valueReference": str(reference), "causality": causality}
        facts["variability"] = "tunable" if causality == "parameter" else "continuous"
        value = (
            {}
            if start is None
            else {"start": repr(start).replace("inf", "INF").replace("nan", "NaN")}
        )
        SubElement(SubElement(variables, "ScalarVariable", facts), "Real", value)

    structure = SubElement(root, "ModelStructure")
    for kind in ("Outputs", "InitialUnknowns"):
        unknowns = SubElement(structure, kind)
        for index in range(1, outputs + 1):
            SubElement(unknowns, "Unknown", index=str(index))
    indent(root)
    text: bytes = tostring(root, "utf-8", xml_declaration=True)
    return text


def legible(name: str) -> str:
    """XML cannot hold control characters."""
    return "".join(letter if letter.isprintable() else "?" for letter in name)
