"""An FMU's file: its description, and its binary for this machine, which is built if need be."""

import io
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from textwrap import shorten
from threading import Lock
from typing import Any, Self
from zipfile import BadZipFile, ZipFile

from cbd.core.errors import DataError
from cbd.formats.compiler import HOW_TO_INSTALL, find_compiler, shared_library
from cbd.formats.fmu.limits import DESCRIPTION, MOST_BYTES, require_safe_archive
from cbd.formats.fmu.variables import Variables
from cbd.lazy import hashlib

BUILT: dict[bytes, bytes] = {}  # the binaries that this process compiled, by their FMUs' digests
BUILDING = Lock()  # the members of a sweep wait for one of them to compile
LONGEST_REASON = 200  # characters, since a reason may quote the file
# OpenModelica's sources need these, but say so only in their own makefiles.
OPENMODELICA = ["-DOMC_MINIMAL_RUNTIME=1", "-DOMC_FMI_RUNTIME=1", "-DCMINPACK_NO_DLL"]


def unusable(file: str, error: Exception) -> DataError:
    """An error of ours, of zipfile's or of FMPy's, as a short message."""
    reason = str(error)
    if isinstance(error, BadZipFile):
        reason = f"it is damaged, or is no ZIP file ({error})."
    elif isinstance(error, AttributeError | LookupError | NameError | TypeError):
        reason = f"its description lacks a part, or has a wrong one ({error!r})."
    reason = shorten(reason[: 2 * LONGEST_REASON], LONGEST_REASON)
    return DataError(f"{file} cannot be used as an FMU: {reason}", file=file)


class Archive:
    """The file is read once, so that a later change to it does not reach a loaded diagram."""

    def __init__(self, path: Path) -> None:
        if not find_spec("fmpy"):
            raise DataError(f"{path} is an FMU, which needs FMPy.", remedy="Run: pip install fmpy")
        if path.stat().st_size > MOST_BYTES:
            raise unusable(str(path), ValueError(f"it is over {MOST_BYTES:,} bytes."))
        self.name = path.name
        self.content = path.read_bytes()
        self.digest = hashlib.sha256(self.content).digest()
        try:
            self.read_description()
        except Exception as error:  # FMPy raises whatever its parser meets
            raise unusable(str(path), error) from None
        if self.binary not in self.files and not self.sources():
            raise self.no_binary("nor any sources", "Export it again on this kind of machine.")

    def __deepcopy__(self, memo: Any) -> Self:
        """It never changes, so runs share it."""
        return self

    @property
    def built(self) -> bytes | None:
        """The binary that was compiled from its sources, if one was."""
        return BUILT.get(self.digest)

    def read_description(self) -> None:
        import fmpy

        with ZipFile(io.BytesIO(self.content)) as archive:
            require_safe_archive(archive, len(self.content))
            self.files = set(archive.namelist())
        self.description = fmpy.read_model_description(io.BytesIO(self.content), validate=False)
        self.version = int(self.description.fmiVersion[0])
        if self.version == 1:
            raise ValueError("it is for FMI 1. Export it again for co-simulation, with FMI 2 or 3.")
        if self.description.coSimulation is None:
            raise ValueError("it has no solver of its own. Export it again for co-simulation.")
        identifier = self.description.coSimulation.modelIdentifier
        if not (identifier and identifier.isidentifier()):
            raise ValueError(f"its modelIdentifier {identifier!r} is no name in C.")
        folder = fmpy.platform if self.version == 2 else fmpy.platform_tuple
        self.binary = f"binaries/{folder}/{identifier}{fmpy.sharedLibraryExtension}"
        self.variables = Variables(self.description.modelVariables, self.version)

    def sources(self) -> list[Any]:
        """FMPy's record of each set of source files that is there."""
        configurations = self.description.buildConfigurations
        has_sources = any(name.startswith("sources/") for name in self.files)
        return configurations[0].sourceFileSets if configurations and has_sources else []

    def unpack(self, folder: Path, rebuild: bool = False) -> None:
        """Put into `folder` all that an instance needs, with a binary for this machine."""
        binaries = f"{PurePosixPath(self.binary).parent}/"
        self.extract(folder, (binaries, "resources/", DESCRIPTION))
        with BUILDING:
            if self.built is None and (rebuild or self.binary not in self.files):
                BUILT[self.digest] = self.build()
        if self.built:
            (folder / self.binary).parent.mkdir(parents=True, exist_ok=True)
            (folder / self.binary).write_bytes(self.built)

    def extract(self, folder: Path, prefixes: tuple[str, ...]) -> None:
        names = sorted(name for name in self.files if name.startswith(prefixes))
        try:
            with ZipFile(io.BytesIO(self.content)) as archive:
                archive.extractall(folder, names)
        except Exception as error:  # damage, a password and a bad name each raise their own
            raise unusable(self.name, error) from None

    def build(self) -> bytes:
        """Compile its sources. No makefile or script of its own is run."""
        compiler = find_compiler()
        if compiler is None:
            raise self.no_binary("and there is no C compiler for its sources", HOW_TO_INSTALL)
        with TemporaryDirectory() as folder:
            self.extract(Path(folder), ("sources/",))
            try:
                return shared_library(compiler, Path(folder, "sources"), self.compiler_arguments())
            except DataError as error:
                raise self.no_binary("and building one failed", error.problem) from None

    def compiler_arguments(self) -> list[str]:
        """Each name from the FMU has a prefix, so that none can be taken for an option."""
        import fmpy

        headers = Path(fmpy.__file__).parent / "c-code"
        arguments = ["-O1", "-w", "-I.", f"-I{headers}", "-ffp-contract=off"]
        arguments.append(f"-DFMI{self.version}_OVERRIDE_FUNCTION_PREFIX")
        if "OpenModelica" in (self.description.generationTool or ""):
            arguments += OPENMODELICA
        for files in self.sources():
            for macro in files.preprocessorDefinitions:
                arguments.append(f"-D{macro.name}={macro.value or 1}")
            arguments += [f"-I./{name}" for name in files.includeDirectories]
            for name in files.sourceFiles:
                if str(PurePosixPath(f"sources/{name}")) not in self.files:
                    raise DataError(f"It lists the source file {name!r:.80}, but does not hold it.")
                arguments.append(f"./{name}")
        return arguments

    def no_binary(self, and_yet: str, remedy: str) -> DataError:
        here = PurePosixPath(self.binary).parent.name
        paths = [PurePosixPath(name).parts for name in self.files]
        platforms = {parts[1] for parts in paths if len(parts) > 2 and parts[0] == "binaries"}
        others = ", ".join(sorted(platforms - {here}))
        only = f" (only for {others:.{LONGEST_REASON}})" if others else ""
        problem = f"{self.name} has no binary that runs on this {here} machine{only}, {and_yet}."
        return DataError(problem, remedy=remedy, file=self.name)
