"""From a command's FILE and its --set options to a diagram."""

import ast
import runpy
import sys
import traceback
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from cbd import blocks
from cbd.blocks import Array
from cbd.diagram import Diagram
from cbd.errors import DataError
from cbd.files import load
from cbd.graph import Node, choices


def open_diagram(options: Namespace) -> Diagram:
    if Path(options.file).suffix.lower() == ".py":
        d = from_python(options.file, options.diagram)
    else:
        d = load(options.file, options.diagram, library=options.library)
    d.method = options.method or d.method
    for setting in options.set:
        name, text = split(setting, "--set")
        set_value(d, name, text)
    return d


def from_python(file: str, name: str | None) -> Diagram:
    """Run the user's own program, as `python` would but not as "__main__", and take its diagram."""
    Path(file).stat()
    sys.path.insert(0, str(Path(file).resolve().parent))
    try:
        with redirect_stdout(sys.stderr):
            variables = runpy.run_path(file)
    except Exception as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        place = f", line {lines[-1]}" if lines else ""
        raise DataError(f"{file}{place}: {type(error).__name__}: {error}") from None
    found = {key: d for key, d in variables.items() if isinstance(d, Diagram)}
    used = {group.kind for d in found.values() for group in d.groups.values()}
    if name:
        picked = {d for key, d in found.items() if name in (key, d.name)}
    else:
        picked = {d for d in found.values() if d.name not in used}
    if not found:
        raise DataError(f"{file} defines no diagram at its top level.")
    if len(picked) != 1:
        raise DataError(f"say which diagram of {file} with --diagram.{choices(name or '', found)}")
    return picked.pop()


def split(setting: str, option: str) -> tuple[str, str]:
    name, sign, text = setting.rpartition("=")
    if not sign:
        raise DataError(f'{option} takes NAME=VALUE, not "{setting}".')
    return name.strip(), text.strip()


def numbers(name: str, text: str) -> Array:
    try:
        return np.array(ast.literal_eval(text), dtype=np.float64)
    except (ValueError, TypeError, SyntaxError, OverflowError, MemoryError, RecursionError):
        raise DataError(
            f'the value of "{name}" must be a number or a list, not "{text}".'
        ) from None


def settable(d: Diagram, name: str) -> Node:
    kinds = blocks.Given | blocks.State | blocks.Input
    known = {path: node for path, node in d.names.items() if isinstance(node.block, kinds)}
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
            node.inputs[1] = d.constant(value).node
    else:
        node.block = (
            blocks.Constant if isinstance(node.block, blocks.Constant) else blocks.Parameter
        )(value)
    d.derived.clear()
