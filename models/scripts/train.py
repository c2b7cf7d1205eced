"""The command train-nn."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from cbd.cli.console import drafts, execute
from cbd.formats.model import save_model
from cbd.models.saving.networks import ESTIMATORS, MEMORIES
from cbd.models.scripts import demo, memories, training, weights
from cbd.models.scripts.options import (
    SWITCH,
    add_backend_option,
    add_output_options,
    add_table_options,
    at_least_one,
    class_weights,
    grid,
    new_parser,
    refuse,
    seed,
    setting,
    sizes,
)
from cbd.models.scripts.settings import SETTINGS

DESCRIPTION = """\
Train a neural network on DATA, and save it as MODEL. With no DATA, the network
learns a small textbook example. Choose NETWORK by what it is to do:

  predict a class or a number      mlp (a good first try), rbf, adaline
  predict a class                  perceptron, hebb, lvq, instar
  find clusters, with no target    som, competitive
  repair a damaged pixel pattern   hopfield, autoassociator
  recall one pattern from another  heteroassociator, outstar

Unless you give --target, the network predicts the column that is called
target, label, class or outcome, or else the last column."""
EXAMPLES = """\
examples:
  %(prog)s mlp -o xor.model --plot xor.png
  %(prog)s mlp penguins.csv --target species -o penguins.model
  %(prog)s som flowers.csv --shape 8x12 --plot map.png"""
FOR_TABLES = ["target", "keep", "gap_code", "skip_missing", "task", "no_scale", "set"]
FOR_TABLES += [name for name in SETTINGS if name not in ("rule", "shape")]


def train(options: Namespace) -> None:
    network = options.network
    if network in MEMORIES:
        refuse(options, FOR_TABLES, network)
    if network != "hopfield":
        refuse(options, ["synchronous", "hold_input"], network)
    if network != "mlp":
        refuse(options, ["starts"], network)
    if not options.data:
        refuse(options, ["ignore", "keep", "gap_code", "header"], "the classic example")
    asked = options.data, options.output, options.rule, options.shape, options.plot, options.weights
    with drafts(options, options.data):
        if network == "autoassociator" and not any(asked):
            return demo.show_training(options)
        model = memories.train(options) if network in MEMORIES else training.train(options)
        if options.weights:
            weights.write(model, options.weights)
        if options.output:
            save_model(model, options.output)
        else:
            print("To keep the model, add -o MODEL.")


def main(argv: Sequence[str] | None = None) -> int:
    parser = new_parser("NETWORK [DATA] -o MODEL [options]", DESCRIPTION, EXAMPLES)
    parser.add_argument(
        "network",
        nargs="?",
        choices=[*MEMORIES, *ESTIMATORS],
        default="autoassociator",
        metavar="NETWORK",
        help="one of the networks above",
    )
    parser.add_argument(
        "data",
        nargs="*",
        metavar="DATA",
        help="a table, such as a CSV file or a workbook, with a row for each example; "
        "autoassociator and hopfield also take typed letters or images",
    )
    add_backend_option(parser, "native")
    add_output_options(parser, "MODEL", "save the trained network, for run-nn to use")

    add = add_table_options(parser)
    add(
        "--keep",
        metavar="COLUMNS",
        help="use these columns as they are, though they look like ids or free text, or hold a "
        "number such as -999 that looks like a missing value",
    )
    add(
        "--gap-code",
        type=float,
        action="append",
        metavar="NUMBER",
        help="a number, such as 99, that stands for a missing value; may be repeated",
    )
    add(
        "--task",
        choices=["classification", "regression", "patterns"],
        help="whether the target holds classes, numbers, or columns that are each on or off "
        "(default: guessed)",
    )
    add("--no-scale", **SWITCH, help="do not bring the columns to a common scale")
    add_training_options(parser)
    return execute(parser, train, argv)


def add_training_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("training, for the networks that have the setting").add_argument
    add(
        "--epochs",
        type=int,
        metavar="N",
        help="passes over the rows (default: fewer for more rows)",
    )
    add(
        "--rate",
        type=float,
        metavar="X",
        help="the learning rate: how far a step moves the weights",
    )
    add("--seed", type=seed, default=0, metavar="N", help="another seed makes other random choices")
    add(
        "--units",
        type=int,
        metavar="N",
        help="the number of clusters (competitive), of centres (rbf), or of prototypes for each "
        "class (lvq)",
    )
    add(
        "--shape",
        type=grid,
        metavar="ROWSxCOLUMNS",
        help="the size of a som's grid, or of a pixel pattern's picture, such as 9x7",
    )
    add(
        "--rule",
        help="the learning rule: hebb or pseudoinverse (the associators, hopfield); online or "
        "batch (som); solve or lms (rbf)",
    )
    add("--radius", type=float, metavar="X", help="how far a som's winner first pulls other units")
    add(
        "--set",
        type=setting,
        action="append",
        metavar="NAME=VALUE",
        help="any other setting of the network, such as activation=tanh; may be repeated",
    )

    add = parser.add_argument_group("mlp only").add_argument
    add("--hidden", type=sizes, metavar="N,N", help="the units in each hidden layer, such as 16,8")
    add(
        "--validation",
        type=float,
        metavar="FRACTION",
        help="set this fraction of the rows aside, and measure the error on them after each epoch",
    )
    add("--early-stopping", **SWITCH, help="stop when that error no longer falls")
    add("--patience", type=int, metavar="N", help="epochs to wait for it to fall (default: 10)")
    add(
        "--class-weight",
        type=class_weights,
        metavar="WEIGHTS",
        help="make rare classes count more: balanced, or weights such as yes=3,no=1",
    )
    add(
        "--starts",
        type=at_least_one,
        metavar="N",
        help="random starts to try if training gets stuck on under 50 rows (default: 20)",
    )

    add = parser.add_argument_group("hopfield only").add_argument
    add("--synchronous", **SWITCH, help="update all the units at once, not one at a time")
    add("--hold-input", **SWITCH, help="keep the input on while the network settles")
