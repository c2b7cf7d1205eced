"""A diagram's JSON file. It has one block a line, so that it is easy to read and to compare."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from cbd.blocks import Array
from cbd.build.diagram import Diagram
from cbd.build.shapes import MOST_AXES
from cbd.core.errors import DataError
from cbd.formats.atomic import replacing
from cbd.formats.migration import migrate
from cbd.formats.records import VERSION, blaming, from_record, to_record, version_of
from cbd.formats.settings import NOT_FINITE

FORMAT = "causal-blocks diagram"
LARGEST = 100 * 10**6  # bytes


def save_json(diagram: Diagram, path: str | os.PathLike[str]) -> None:
    record = {"format": FORMAT, "version": VERSION} | to_record(diagram, as_lists)
    data = (laid_out(record) + "\n").encode(errors="backslashreplace")
    require_size(len(data), path)
    with replacing(path) as stream:
        stream.write(data)


def require_size(size: int, path: str | os.PathLike[str]) -> None:
    if size > LARGEST:
        problem = f"{path}: a diagram's JSON may have {LARGEST:,} bytes, not {size:,}."
        raise DataError(problem, file=os.fspath(path))


def as_lists(array: Array) -> Any:
    """An array as nested lists, with infinities and NaN as words."""
    values = array.astype(object)
    special = ~np.isfinite(array)
    values[special] = [str(x) for x in array[special]]
    return values.tolist()


def from_lists(value: Any) -> Array:
    array = np.array(value, dtype=object)
    if array.ndim > MOST_AXES:
        raise ValueError(f"a value has at most {MOST_AXES} axes")
    for item in array.flat:
        if type(item) not in (int, float) and item not in NOT_FINITE:
            raise ValueError(f"a value holds numbers in rows of equal length, not {item!r:.40}")
    return array.astype(np.float64)


def laid_out(value: Any, indent: str = "") -> str:
    """JSON, with a line for each block, each group and each row of a matrix."""
    inner = indent + "  "
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        items = ",\n".join(inner + laid_out(item, inner) for item in value)
        return f"[\n{items}\n{indent}]"
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    if "blocks" in value and "method" in value:  # a diagram has a line for each key
        pairs = ",\n".join(f"{inner}{laid_out(k)}: {laid_out(x, inner)}" for k, x in value.items())
        return f"{{\n{pairs}\n{indent}}}"
    pairs = ", ".join(f"{laid_out(k)}: {laid_out(x, indent)}" for k, x in value.items())
    return f"{{{pairs}}}"


def load_json(path: str | os.PathLike[str]) -> Diagram:
    file = os.fspath(path)
    require_size(Path(path).stat().st_size, path)
    record = parse_json(Path(path).read_bytes(), file)
    with blaming(file, "its heading"):
        version = version_of(record, FORMAT, file)
    if version < VERSION:
        with blaming(file, "the diagram"):
            migrate(record, from_lists)
    return from_record(record, from_lists, file)


def parse_json(data: bytes, file: str) -> Any:
    try:
        return json.loads(data, object_pairs_hook=without_repeats)
    except RecursionError:
        raise DataError(f"{file} is nested too deeply to be a diagram.", file=file) from None
    except MemoryError:
        raise DataError(f"{file} does not fit in the memory.", file=file) from None
    except ValueError as error:
        raise DataError(f"{file} is not valid JSON: {error}.", file=file) from None


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object as a dict. Python's own reader would keep only the last of a repeated key."""
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r:.40} is given twice")
    return record
