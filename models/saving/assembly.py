"""A network's recall diagram, wired between the boxes that prepare its inputs and its answer."""

from math import isqrt
from typing import Any

import cbd
from cbd import Array, Signal
from cbd.blocks import Finite
from cbd.formats.model import Model
from cbd.models.saving.preparation import Facts, Filling, Preparation, Scale


def table_model(
    network: str,
    estimator: Any,
    facts: Facts,
    inward: Preparation,
    outward: Scale | None = None,
    labels: Array | None = None,
) -> Model:
    """The model of a fitted estimator that answers the rows of a table.

    Parameters
    ----------
    network
        Its name on the command line, such as "mlp".
    estimator
        It was fitted to what `inward` makes of the rows.
    facts
        The task, the names of the columns and the classes, and whether "gaps" are "ignored".
    inward, outward
        The steps before the network, and the scale of its targets if they are no classes.
    labels
        For clusters, the number of each unit's class.
    """
    ignores_gaps = facts["gaps"] == "ignored"
    recall = estimator.gaps_diagram_ if ignores_gaps else estimator.recall_diagram_
    d = cbd.Diagram(recall.name)
    x = inward.blocks(d.input(next(iter(recall.inputs)), len(facts["features"])))
    if ignores_gaps:
        with d.group("gaps", is_block=True):
            known = x.through(Finite()).named("known")
            x = cbd.where(known, x, 0)
        d.add("network", recall, x=x, known=known)
    else:
        d.add("network", recall, x)
    outputs = {name: d[f"network.{name}"] for name in recall.outputs}

    if facts["task"] == "classification":
        if "winner" not in outputs:
            outputs["winner"] = outputs["net" if "net" in outputs else "y"].argmax()
    elif facts["task"] == "clustering":
        winner = outputs["winner"]
        weights = d["network/W"]
        with d.group("its prototype", is_block=True):
            outputs["prototype"] = inward.scale.inverse_blocks(weights[winner])
        if labels is not None:
            with d.group("its label", is_block=True):
                outputs["label"] = d.constant(labels, "labels")[winner]
    else:
        y = answer_of(outputs, facts["task"])
        outputs = {"y": outward.inverse_blocks(y) if outward else y}

    facts = facts | {"scaling": inward.scale.description}
    if hasattr(estimator, "predict_proba"):
        facts["probabilities"] = "y" if facts["task"] == "classification" else "probabilities"
        outputs[facts["probabilities"]] = d["network.y"]
    for name, signal in outputs.items():
        d.output(name, signal)

    arrays = prototypes_of(network, estimator, inward.scale)
    if network == "som":
        facts["topology"] = estimator.topology
        arrays["heights"] = estimator.u_matrix()
    return Model(network, d, facts, arrays)


def add_filling(model: Model) -> None:
    """Put a filling box in front of a model whose training had no gaps, and so needed none."""
    d = cbd.Diagram(model.diagram.name)
    [port] = model.diagram.inputs
    usual = model.arrays["usual"]
    d.add("model", model.diagram, Filling(usual).blocks(d.input(port, len(usual))))
    for name in model.diagram.outputs:
        d.output(name, d[f"model.{name}"])
    model.diagram = d
    model.facts["gaps"] = "filled"


def answer_of(outputs: dict[str, Signal], task: str) -> Signal:
    """The network's values or, for patterns, whether each of its units is on."""
    if "recalled" in outputs:
        return outputs["recalled"]
    if task == "regression":
        return outputs["y"]
    if "on" in outputs:
        return cbd.where(outputs["on"], 1, -1)
    return cbd.hardlimit(outputs["y"])


def prototypes_of(network: str, estimator: Any, scale: Scale) -> dict[str, Array]:
    """Where the units lie in the table's units, for a network whose units are points."""
    if network in ("competitive", "som"):
        return {"prototypes": scale.inverse(estimator.weights_)}
    if network == "rbf":
        return {"prototypes": scale.inverse(estimator.centres_)}
    if network == "lvq":
        classes = estimator.classes_.searchsorted(estimator.prototype_classes_)
        return {"prototypes": scale.inverse(estimator.weights_), "prototype_classes": classes}
    return {}


def squarest(pixels: int) -> tuple[int, int]:
    """The rows and columns of a pattern's picture, where nothing gives its shape."""
    columns = max(i for i in range(1, isqrt(pixels) + 1) if pixels % i == 0)
    return (pixels // columns, columns) if columns > 1 else (1, pixels)
