"""A model's weights, read from its diagram, as tables with a row for each unit."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import indent

import numpy as np

import cbd
from cbd import Array
from cbd.formats.model import Model
from cbd.formats.tables import write_table
from cbd.models.saving.networks import MEMORIES
from cbd.models.saving.preparation import OneHot
from cbd.models.scripts.printing import aligned

MOST_SHOWN = 12  # units in a layer, and inputs to one


@dataclass
class Layer:
    name: str
    units: list[str]
    inputs: list[str]
    weights: Array  # a row for each unit, and a column for each input
    bias: Array | None = None


def constants(d: cbd.Diagram) -> Iterator[tuple[str, Array]]:
    """Every Constant by its path, with those inside loops."""
    for node in d.nodes:
        if isinstance(node.block, cbd.Constant):
            yield node.path, np.asarray(node.block.value)
        elif isinstance(node.block, cbd.blocks.Loop):
            yield from constants(node.block.body)


def input_names(model: Model) -> list[str]:
    """What the first layer's inputs stand for."""
    if model.network not in MEMORIES:
        return OneHot.from_facts(model.facts).names(model.facts)
    pixels = model.arrays["stored"].shape[1]
    return model.facts["columns"] or [f"pixel{i + 1}" for i in range(pixels)]


def output_names(model: Model, units: int) -> list[str]:
    """What the last layer's units stand for."""
    if model.network in MEMORIES:
        return input_names(model)
    classes = model.facts["classes"]
    if model.network == "lvq" and "prototype_classes" in model.arrays:
        return [classes[int(number)] for number in model.arrays["prototype_classes"]]
    if model.network == "lvq":
        return [str(unit) for unit in range(units)]
    if len(classes) == 2 and units == 1:
        return [f"{model.facts['targets'][0]}={classes[1]}"]
    return list(classes or model.facts["targets"])


def layers_of(model: Model) -> list[Layer]:
    """From the first layer to the last. Units that are points are given in the table's units."""
    inputs = input_names(model)
    if model.facts.get("task") == "clustering":
        points = model.arrays["prototypes"]
        return [Layer("prototypes", [str(unit) for unit in range(len(points))], inputs, points)]
    if model.network == "lvq" and "prototypes" in model.arrays:
        points = model.arrays["prototypes"]
        return [Layer("prototypes", output_names(model, len(points)), inputs, points)]

    found = dict(constants(model.diagram))
    paths = [path for path in found if path.rpartition("/")[2] in ("W", "centres")]
    layers = []
    for number, path in enumerate(paths, 1):
        weights = found[path].T if model.network == "mlp" else found[path]
        if number == len(paths):
            name = "output"
            units = output_names(model, len(weights))
        else:
            name = "centres" if path.endswith("centres") else f"hidden {number}"
            units = [f"h{number}.{unit + 1}" for unit in range(len(weights))]
        layers.append(Layer(name, units, inputs, weights, found.get(path.removesuffix("W") + "b")))
        inputs = units
    return layers


def scales_of(model: Model, box: str, columns: list[str]) -> list[Layer]:
    """The constants of the box "scaling" or "unscaling", if the model has it."""
    found = dict(constants(model.diagram))
    if f"{box}/centre" not in found:
        return []
    rows = np.array([found[f"{box}/centre"], found[f"{box}/spread"]])
    return [Layer(box, ["centre", "spread"], columns, rows)]


def show_if_small(model: Model) -> None:
    """Print the weights, if they fit on the terminal."""
    layers = layers_of(model)
    if any(max(layer.weights.shape) > MOST_SHOWN for layer in layers):
        return
    if layers[0].name == "prototypes":
        print("The units' weights, in the table's units:")
    elif "scaling" in model.diagram.groups:
        print("The weights, which act on the scaled inputs:")
    else:
        print("The weights:")
    for layer in layers:
        bias = [] if layer.bias is None else [("bias", layer.bias)]
        columns = zip(layer.inputs, layer.weights.T, strict=True)
        print(indent(aligned([(layer.name, layer.units), *bias, *columns], digits=4), "  "))


def write(model: Model, path: str) -> None:
    """One table for all the layers. A cell is blank where a unit has no such input."""
    layers = layers_of(model)
    if layers[0].name != "prototypes":
        before = scales_of(model, "scaling", input_names(model))
        layers = before + layers + scales_of(model, "unscaling", model.facts.get("targets", []))

    # Two inputs may share a name, so a column is known by its name and its turn among those.
    keys = [numbered(layer.inputs) for layer in layers]
    columns = list(dict.fromkeys(key for layer in keys for key in layer))
    has_bias = any(layer.bias is not None for layer in layers)

    def rows() -> Iterator[list[object]]:
        for layer, inputs in zip(layers, keys, strict=True):
            for i, unit in enumerate(layer.units):
                cells = dict(zip(inputs, layer.weights[i].tolist(), strict=True))
                row = [layer.name, unit, *(cells.get(column, "") for column in columns)]
                if has_bias:
                    row.insert(2, "" if layer.bias is None else layer.bias[i])
                yield row

    header = ["layer", "unit", "bias"] if has_bias else ["layer", "unit"]
    write_table(path, header + [name for name, _ in columns], rows())


def numbered(names: list[str]) -> list[tuple[str, int]]:
    """Each name, and how often it has come so far."""
    seen: Counter[str] = Counter()
    pairs = []
    for name in names:
        seen[name] += 1
        pairs.append((name, seen[name]))
    return pairs
