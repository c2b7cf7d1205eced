"""Train a network. With no DATA it learns its classic example."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from cbd.cli.console import drafts, execute
from cbd.formats.model import save_model
from cbd.models.saving.networks import ESTIMATORS, MEMORIES
from cbd.models.scripts import demo, memories, training, weights
from cbd.models.scripts.options import (
    add_common,
    at_least_one,
    class_weights,
    grid,
    refuse,
    seed,
    setting,
    sizes,
)
from cbd.models.scripts.settings import SETTINGS

FOR_TABLES = ["target", "keep", "skip_missing", "task", "no_scale", "set"]
FOR_TABLES += [name for name in SETTINGS if name not in ("rule", "shape")]


def train(options: Namespace) -> None:
    network = options.network
    refuse(options, FOR_TABLES if network in MEMORIES else [], network)
    refuse(options, [] if network == "hopfield" else ["synchronous", "hold_input"], network)
    refuse(options, [] if network == "mlp" else ["starts"], network)
    refuse(options, [] if options.data else ["ignore", "keep", "header"], "the classic example")
    asked = options.data, options.output, options.rule, options.shape, options.plot, options.weights
    with drafts(options, options.data):
        if network == "autoassociator" and not any(asked):
            return demo.show_training(options)
        model = (memories if network in MEMORIES else training).train(options)
        if options.weights:
            weights.write(model, options.weights)
        if options.output:
            save_model(model, options.output)
        else:
            print("To keep the model, add -o MODEL.")


def main(argv: Sequence[str] | None = None) -> int:
    parser = ArgumentParser(description=__doc__, usage="%(prog)s NETWORK [DATA] -o MODEL [options]")
    add, names = parser.add_argument, [*MEMORIES, *ESTIMATORS]
    listed = ", ".join(names)
    add("network", nargs="?", choices=names, default=names[0], metavar="NETWORK", help=listed)
    add("data", nargs="*", metavar="DATA", help="a table; for a memory, also letters or images")
    add("-o", "--output", metavar="MODEL", help="the model file to write")
    add_common(parser)
    add("--keep", metavar="COLUMNS", help="inputs to use although they look like ids or free text")
    add("--task", choices=["classification", "regression", "patterns"], help="default: by target")
    add("--no-scale", action="store_const", const=True, help="use the values as they are")
    add("--seed", type=seed, default=0, metavar="N", help="for all random choices; default: 0")

    add = parser.add_argument_group("settings, for the networks that have them").add_argument
    add("--epochs", type=int, metavar="N", help="passes over the data; default: by its size")
    add("--rate", type=float, metavar="X", help="the learning rate")
    add("--hidden", type=sizes, metavar="N,N", help="mlp: the hidden layers' sizes")
    add("--units", type=int, metavar="N", help="competitive, rbf: units; lvq: units for each class")
    add("--shape", type=grid, metavar="ROWSxCOLUMNS", help="of a map, or of a pattern's picture")
    add("--rule", help="memories: hebb, pseudoinverse; som: online, batch; rbf: solve, lms")
    add("--radius", type=float, metavar="X", help="som: the neighbourhood's radius at the start")
    add("--validation", type=float, metavar="SHARE", help="mlp: rows to set aside and watch")
    add("--early-stopping", action="store_const", const=True, help="mlp: stop when that cost rises")
    add("--patience", type=int, metavar="N", help="mlp: epochs to wait for it to fall; default: 10")
    add("--class-weight", type=class_weights, metavar="WEIGHTS", help="mlp: balanced, or a=3,b=1")
    add("--starts", type=at_least_one, metavar="N", help="mlp: tries to avoid a local minimum")
    add("--synchronous", action="store_const", const=True, help="hopfield: move all units at once")
    add("--hold-input", action="store_const", const=True, help="hopfield: keep the probe on")
    add("--set", type=setting, action="append", metavar="NAME=VALUE", help="any other setting")
    return execute(parser, train, argv)
