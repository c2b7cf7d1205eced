"""From a command's FILE and its --set options to a diagram."""

import ast
import runpy
import sys
import traceback
from argparse import Namespace
from collections.abc import Callable
from contextlib import chdir, redirect_stdout
from inspect import ismodule
from pathlib import Path
from typing import Any

import numpy as np

from cbd import blocks
from cbd.blocks import Array
from cbd.blocks.stateful import Step
from cbd.build.diagram import Diagram
from cbd.build.naming import aliases
from cbd.cli.console import check_outputs
from cbd.cli.tracking import files_read
from cbd.core.block import as_array
from cbd.core.errors import DataError, choices
from cbd.core.node import Node
from cbd.formats.files import load


def open_diagram(options: Namespace) -> Diagram:
    """Load FILE and apply --method and --set, having checked that no output is also an input."""
    if options.dt is not None and not 0 < options.dt < np.inf:
        raise DataError(f"--dt must be a time above 0, not {options.dt}.")
    outputs = [options.output, options.plot]
    check_outputs(outputs, [options.file, options.inputs, *options.library])
    if is_python(options.file):
        with files_read() as files:
            d = from_python(options.file, options.diagram)
        imported = [vars(m).get("__file__") for m in sys.modules.values() if ismodule(m)]
        check_outputs(outputs, [*imported, *map(str, filter(Path.is_file, files))])
    else:
        d = load(options.file, options.diagram, library=options.library)
    apply_settings(d, options)
    return d


def apply_settings(d: Diagram, options: Namespace) -> None:
    d.method = options.method or d.method
    for setting in options.set:
        name, text = split(setting, "--set")
        set_value(d, name, text)


def is_python(file: str) -> bool:
    return Path(file).suffix.lower() == ".py"


def from_python(file: str, name: str | None, preferred: str | None = None) -> Diagram:
    """A Python file's diagram: `preferred` if it has that, or `name`, or else the outermost."""
    variables = run_program(file)
    found = {key: d for key, d in variables.items() if isinstance(d, Diagram)}
    if not found and "cbd.pycbd" in sys.modules:
        from cbd.pycbd.finding import choose_model

        if chosen := choose_model(variables, file, name, preferred):
            return chosen
    used = {group.kind for d in found.values() for group in d.groups.values()}
    if any(preferred in (key, d.name) for key, d in found.items()):
        name = preferred
    if name:
        picked = {d for key, d in found.items() if name in (key, d.name)}
    else:
        picked = {d for d in found.values() if d.name not in used}
    if not found:
        raise DataError(f"{file} defines no diagram at its top level.")
    if len(picked) != 1:
        raise DataError(f"say which diagram of {file} with --diagram.{choices(name or '', found)}")
    return picked.pop()


def run_program(file: str) -> dict[str, Any]:
    """Run a file as `python` would, but not as "__main__", and give its variables."""
    Path(file).stat()  # for the usual message, if it is missing
    folder = str(Path(file).resolve().parent)
    if folder not in sys.path:
        sys.path.insert(0, folder)
    arguments = sys.argv
    sys.argv = [file]
    try:
        with redirect_stdout(sys.stderr), chdir("."):  # to come back, if the program moves
            return runpy.run_path(file)
    except (Exception, SystemExit) as error:
        raise DataError(blame(file, error) or f"{file}: {error}") from None
    finally:
        sys.argv = arguments


def blame(file: str, error: BaseException) -> str | None:
    """A message with the line of `file` that led to the error, or None if no line of it did."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == file]
    text = ", ".join([f"{type(error).__name__}: {error}", *getattr(error, "__notes__", [])])
    return f"{file}, line {lines[-1]}: {text}" if lines else None


def blaming_user(command: Callable[[Namespace], None]) -> Callable[[Namespace], None]:
    """Wrap a command, so that an error in the user's `@cbd.function` names its file and line."""

    def action(options: Namespace) -> None:
        try:
            command(options)
        except (Exception, SystemExit) as error:
            if message := blame(vars(options).get("file", ""), error):
                raise DataError(message) from None
            raise

    return action


def split(setting: str, option: str) -> tuple[str, str]:
    name, sign, text = setting.rpartition("=")
    if not sign:
        raise DataError(f'{option} takes NAME=VALUE, not "{setting}".')
    return name.strip(), text.strip()


def numbers(name: str, text: str) -> Array:
    try:
        return as_array(ast.literal_eval(text.replace("inf", "1e999")), name)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        raise DataError(
            f'the value of "{name}" must be a number or a list, not "{text}".'
        ) from None


def settable(d: Diagram, name: str) -> Node:
    """The parameter, constant, state or input of this name."""
    kinds = blocks.Given | blocks.State | blocks.Input
    named = d.names | aliases(d)
    known = {path: node for path, node in named.items() if isinstance(node.block, kinds)}
    if name not in known:
        raise DataError(f'"{d.name}" has nothing to set called "{name}".{choices(name, known)}')
    read = {*d.outputs.values(), *(source for source, _, _ in d.wires())}
    if known[name] not in read and isinstance(known[name].block, blocks.Given):
        alike = [path for path in known if path.endswith("/" + name)]
        raise DataError(
            f'"{name}" feeds no block, so setting it would do nothing.{choices(name, alike)}'
        )
    return known[name]


def set_value(d: Diagram, name: str, text: str) -> None:
    """Change the diagram itself, so that drawings and exports have the value too."""
    node = settable(d, name)
    value = numbers(name, text)
    if value.shape != (node.shape or ()):
        raise DataError(f'"{name}" has shape {node.shape}, but "{text}" has shape {value.shape}.')
    if isinstance(node.block, blocks.State):
        with d.on_behalf_of(node):
            d.rewire(node, 1, d.constant(value).node)
    elif isinstance(node.block, blocks.Constant):
        d.replace(node, blocks.Constant(value))
    else:
        d.replace(node, blocks.Parameter(value))


def runs_unasked(d: Diagram) -> bool:
    """Whether a command may try a run that the user did not ask for.

    Not if it needs inputs. Nor if it holds an FMU or a Python object, which could do anything.
    """
    return not d.inputs and not any(isinstance(node.block, Step) for node in d.nodes)
