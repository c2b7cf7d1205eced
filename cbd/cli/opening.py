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

import numpy as np

from cbd import blocks
from cbd.blocks import Array
from cbd.build.diagram import Diagram
from cbd.build.naming import aliases
from cbd.cli.console import check_outputs
from cbd.core.block import as_array
from cbd.core.errors import DataError, choices
from cbd.core.node import Node
from cbd.formats.files import load


def open_diagram(options: Namespace) -> Diagram:
    if options.dt is not None and not 0 < options.dt < np.inf:
        raise DataError(f"--dt must be a time above 0, not {options.dt}.")
    outputs = [options.output, options.plot]
    check_outputs(outputs, [options.file, options.inputs, *options.library])
    if is_python(options.file):
        d = from_python(options.file, options.diagram)
        imported = [vars(m).get("__file__") for m in sys.modules.values() if ismodule(m)]
        check_outputs(outputs, imported)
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
    """Run the user's own program, as `python` would but not as "__main__", and take its diagram."""
    Path(file).stat()
    if (folder := str(Path(file).resolve().parent)) not in sys.path:
        sys.path.insert(0, folder)
    arguments, sys.argv = sys.argv, [file]
    try:
        with redirect_stdout(sys.stderr), chdir("."):  # to come back, if the program moves
            variables = runpy.run_path(file)
    except (Exception, SystemExit) as error:
        raise DataError(blame(file, error) or f"{file}: {error}") from None
    finally:
        sys.argv = arguments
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


def blame(file: str, error: BaseException) -> str | None:
    """An error at the last line of the user's program that it passed through, if it did."""
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    text = ", ".join([f"{type(error).__name__}: {error}", *getattr(error, "__notes__", [])])
    return f"{file}, line {lines[-1]}: {text}" if lines else None


def blaming_user(command: Callable[[Namespace], None]) -> Callable[[Namespace], None]:
    """A `@cbd.function` may fail long after its file was read."""

    def action(options: Namespace) -> None:
        try:
            command(options)
        except Exception as error:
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
    node, value = settable(d, name), numbers(name, text)
    if value.shape != (node.shape or ()):
        raise DataError(f'"{name}" has shape {node.shape}, but "{text}" has shape {value.shape}.')
    if isinstance(node.block, blocks.State):
        with d.on_behalf_of(node):
            d.rewire(node, 1, d.constant(value).node)
    elif isinstance(node.block, blocks.Constant):
        d.replace(node, blocks.Constant(value))
    else:
        d.replace(node, blocks.Parameter(value))
