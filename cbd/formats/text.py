"""Our own format: versioned JSON with one block a line, so that it reads and diffs well."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from cbd.blocks import Array
from cbd.build.diagram import Diagram
from cbd.core.errors import DataError
from cbd.formats.atomic import replacing
from cbd.formats.migration import migrate
from cbd.formats.records import VERSION, blaming, from_record, to_record, version_of
from cbd.formats.settings import WORDS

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
    values = array.astype(object)
    special = ~np.isfinite(array)
    values[special] = [str(x) for x in array[special]]
    return values.tolist()


def from_lists(value: Any) -> Array:
    array = np.array(value, dtype=object)
    for item in array.flat:
        if type(item) not in (int, float) and item not in WORDS:
            raise ValueError(f"a value holds numbers in rows of equal length, not {item!r:.40}")
    return array.astype(np.float64)


def laid_out(value: Any, indent: str = "") -> str:
    """JSON, with a line for each block, each group and each row of a matrix."""
    inner = indent + "  "
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        return "[\n" + ",\n".join(inner + laid_out(item, inner) for item in value) + f"\n{indent}]"
    if isinstance(value, dict):
        tall = "blocks" in value and "method" in value  # a diagram
        pairs = [
            f"{laid_out(key)}: {laid_out(x, inner if tall else indent)}" for key, x in value.items()
        ]
        if tall:
            return "{\n" + ",\n".join(inner + pair for pair in pairs) + f"\n{indent}}}"
        return "{" + ", ".join(pairs) + "}"
    return json.dumps(value, ensure_ascii=False)


def load_json(path: str | os.PathLike[str]) -> Diagram:
    file = os.fspath(path)
    require_size(Path(path).stat().st_size, path)
    try:
        record = json.loads(Path(path).read_bytes(), object_pairs_hook=without_repeats)
    except RecursionError:
        raise DataError(f"{file} is nested too deeply to be a diagram.", file=file) from None
    except ValueError as error:
        raise DataError(f"{file} is not valid JSON: {error}.", file=file) from None
    with blaming(file, "its heading"):
        version = version_of(record, FORMAT, file)
    if version < VERSION:
        with blaming(file, "the diagram"):
            migrate(record, from_lists)
    return from_record(record, from_lists, file)


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError(f"a key is given twice among {list(record)[:8]}")
    return record
