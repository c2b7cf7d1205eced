"""An FMU's file: its variables, and its binary for this machine, which is built if need be."""

import io
from importlib.util import find_spec
from math import prod
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any, NamedTuple, Self
from zipfile import ZipFile

import numpy as np

from cbd.blocks import Array, Shape
from cbd.core.errors import DataError
from cbd.formats.compiler import HOW_TO_INSTALL, find_compiler, shared_library
from cbd.formats.unpacking import most_unpacked
from cbd.lazy import hashlib

MOST_DESCRIPTION_BYTES = 10**8
MOST_NUMBERS = 10**7
USUAL_RATIO = 10  # by which even the largest FMU may have been packed
BUILT: dict[
    bytes, bytes
] = {}  # the binaries that this process has compiled, by their FMUs' digests
BUILDING = Lock()  # the members of a sweep wait for one of them to compile
NO_NUMBERS = ("String", "Binary", "Clock")
# OpenModelica's sources need these, but say so only in their own makefiles.
OPENMODELICA = ["-DOMC_MINIMAL_RUNTIME=1", "-DOMC_FMI_RUNTIME=1", "-DCMINPACK_NO_DLL"]


class Variable(NamedTuple):
    name: str
    reference: int
    type: str  # as in the names of the functions that get and set it
    shape: Shape
    start: Array
    tunable: bool

    @property
    def size(self) -> int:
        return prod(self.shape)


class Archive:
    """The file is read once, so that a later change to it does not reach a loaded diagram."""

    def __init__(self, path: Path) -> None:
        if not find_spec("fmpy"):
            raise DataError(f"{path} is an FMU, which needs FMPy.", remedy="Run: pip install fmpy")
        self.name = path.name
        self.content = path.read_bytes()
        self.digest = hashlib.sha256(self.content).digest()
        self.variables: dict[str, Variable] = {}
        self.inputs: dict[str, Variable] = {}
        self.outputs: list[str] = []
        self.parameters: dict[str, Variable] = {}
        try:
            self.read_description()
        except Exception as error:  # FMPy raises whatever its parser meets
            raise DataError(f"{path} cannot be used as an FMU: {error}", file=str(path)) from None
        if self.binary not in self.files and not self.sources():
            raise self.no_binary("nor any sources", "Export it again on this kind of machine.")

    def __deepcopy__(self, memo: Any) -> Self:
        """It never changes, so runs share it."""
        return self

    @property
    def built(self) -> bytes | None:
        return BUILT.get(self.digest)

    def read_description(self) -> None:
        import fmpy

        with ZipFile(io.BytesIO(self.content)) as archive:
            self.files = {file.filename: file.file_size for file in archive.infolist()}
        if "modelDescription.xml" not in self.files:
            raise ValueError("it has no modelDescription.xml.")
        if self.files["modelDescription.xml"] > MOST_DESCRIPTION_BYTES:
            raise ValueError(f"its description is over {MOST_DESCRIPTION_BYTES:,} bytes.")
        most = max(most_unpacked(len(self.content)), USUAL_RATIO * len(self.content))
        if sum(self.files.values()) > most:
            raise ValueError(f"it unpacks to over {most:,} bytes, too many for a file of its size.")
        self.description = fmpy.read_model_description(io.BytesIO(self.content), validate=False)
        self.version = int(self.description.fmiVersion[0])
        if self.version == 1 or self.description.coSimulation is None:
            raise ValueError("export it again for co-simulation, with FMI 2 or 3.")
        identifier = self.description.coSimulation.modelIdentifier
        if not identifier.isidentifier():
            raise ValueError(f"its modelIdentifier {identifier!r} is no name in C.")
        folder = fmpy.platform if self.version == 2 else fmpy.platform_tuple
        self.binary = f"binaries/{folder}/{identifier}{fmpy.sharedLibraryExtension}"
        self.read_variables()

    def read_variables(self) -> None:
        numeric = [x for x in self.description.modelVariables if x.type not in NO_NUMBERS]
        if sum(prod(x.shape or ()) for x in numeric) > MOST_NUMBERS:
            raise ValueError(f"its variables hold more than {MOST_NUMBERS:,} numbers.")
        for declared in numeric:
            variable = self.variables[declared.name] = self.variable(declared)
            if declared.alias:  # another name for a variable that is listed already
                continue
            is_set = declared.initial == "exact" and declared.variability != "constant"
            if declared.causality == "input":
                self.inputs[declared.name] = variable
            elif declared.causality == "parameter" and is_set:
                self.parameters[declared.name] = variable
            elif declared.causality in ("local", "output") and is_set:
                self.parameters[f"{declared.name}.start"] = variable
            if declared.causality == "output":
                self.outputs.append(declared.name)

    def variable(self, declared: Any) -> Variable:
        kind = declared.type
        if kind == "Enumeration":
            kind = "Integer" if self.version == 2 else "Int64"
        shape = declared.shape or ()
        words = (declared.start or "0").split()
        numbers = [float({"true": 1, "false": 0}.get(word, word)) for word in words]
        start = np.reshape(numbers, shape) if len(numbers) > 1 else np.full(shape, numbers[0])
        tunable = declared.variability == "tunable"
        return Variable(declared.name, declared.valueReference, kind, shape, start, tunable)

    def sources(self) -> list[Any]:
        """FMPy's record of each set of source files that is there."""
        configurations = self.description.buildConfigurations
        has_sources = any(name.startswith("sources/") for name in self.files)
        return configurations[0].sourceFileSets if configurations and has_sources else []

    def unpack(self, folder: Path, rebuild: bool = False) -> None:
        """Put into `folder` all that an instance needs, with a binary for this machine."""
        binaries = f"{PurePosixPath(self.binary).parent}/"
        self.extract(folder, (binaries, "resources/", "modelDescription.xml"))
        with BUILDING:
            if self.built is None and (rebuild or self.binary not in self.files):
                BUILT[self.digest] = self.build()
        if self.built:
            (folder / self.binary).parent.mkdir(parents=True, exist_ok=True)
            (folder / self.binary).write_bytes(self.built)

    def extract(self, folder: Path, prefixes: tuple[str, ...]) -> None:
        names = [name for name in self.files if name.startswith(prefixes)]
        try:
            with ZipFile(io.BytesIO(self.content)) as archive:
                archive.extractall(folder, names)
        except Exception as error:  # each way of packing, and a password, has its own
            raise DataError(f"{self.name} cannot be unpacked: {error}", file=self.name) from None

    def build(self) -> bytes:
        import fmpy

        compiler = find_compiler()
        if compiler is None:
            raise self.no_binary("and there is no C compiler for its sources", HOW_TO_INSTALL)
        headers = Path(fmpy.__file__).parent / "c-code"
        arguments = ["-O1", "-w", "-I.", f"-I{headers}", "-ffp-contract=off"]
        arguments.append(f"-DFMI{self.version}_OVERRIDE_FUNCTION_PREFIX")
        if "OpenModelica" in (self.description.generationTool or ""):
            arguments += OPENMODELICA
        for files in self.sources():
            for macro in files.preprocessorDefinitions:
                arguments.append(f"-D{macro.name}={macro.value or 1}")
            arguments += [f"-I./{name}" for name in files.includeDirectories]
            arguments += [f"./{name}" for name in files.sourceFiles]
        with TemporaryDirectory() as folder:
            self.extract(Path(folder), ("sources/",))
            try:
                return shared_library(compiler, Path(folder, "sources"), arguments)
            except DataError as error:
                raise self.no_binary("and building one failed", error.problem) from None

    def no_binary(self, and_yet: str, remedy: str) -> DataError:
        paths = [PurePosixPath(name).parts for name in self.files]
        others = {parts[1] for parts in paths if len(parts) > 2 and parts[0] == "binaries"}
        here = PurePosixPath(self.binary).parent.name
        only = f" (only for {', '.join(sorted(others - {here}))})" if others - {here} else ""
        problem = f"{self.name} has no binary that runs on this {here} machine{only}, {and_yet}."
        return DataError(problem, remedy=remedy, file=self.name)
