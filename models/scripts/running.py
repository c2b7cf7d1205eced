"""Running a trained network on the rows of a table."""

from argparse import Namespace

import numpy as np

from cbd import Array
from cbd.formats.model import Model
from cbd.formats.tables import Table, some, write_table
from cbd.formats.vocabularies import (
    cells_of,
    new_words,
    read_as_in_training,
    read_gap_code,
    read_placeholders,
    rows_of,
)
from cbd.models.saving.assembly import add_filling
from cbd.models.scripts import columns, kinds, targets
from cbd.models.scripts.answers import Answers
from cbd.models.scripts.dataset import without_blank_rows
from cbd.models.scripts.printing import Column, say_notes, show
from cbd.models.scripts.reading import read
from cbd.models.scripts.scaling import without_empty_columns

MOST_PROBABILITIES = 5  # columns of them on the terminal


def run(model: Model, options: Namespace) -> Array:
    """Answer each row, and return the inputs."""
    facts = model.facts
    vocabularies = facts.get("words") or [[]] * len(facts["features"])
    whole = read(options, first_words=vocabularies[0])
    inputs, outputs = columns.match(whole, facts, options)
    ids = columns.carried(whole, facts, inputs + outputs, options)
    read_as_in_training(whole, inputs, vocabularies, facts)
    if not facts["classes"]:
        read_gaps_in_targets(whole, outputs, facts.get("target gap codes", []))
    table = whole.without_missing(inputs) if options.skip_missing else whole
    if facts.get("gaps") == "ignored":
        table = without_blank_rows(table, inputs)

    x = rows_of(table, inputs, vocabularies)
    table.notes += new_words(table, inputs, vocabularies, x)
    if np.isnan(x).any():
        x = handle_gaps(table, inputs, x, model)
    if "low" not in model.arrays:  # a model saved from Python has no record of its rows
        model.arrays["low"] = np.nanmin(without_empty_columns(x), axis=0)
        model.arrays["high"] = np.nanmax(without_empty_columns(x), axis=0)
    note_outliers(table, inputs, x, model)
    t = targets.where_known(table, outputs, facts["targets"], facts["classes"])
    if facts["classes"] and (t == -1).any():
        place = table.locate(int((t == -1).argmax()), outputs[0])
        table.notes.append(f"{place}: a class that training never saw counts as wrong.")
    say_notes(table.notes)

    answers = Answers(model, x, options.backend)
    if options.output:
        write(options.output, whole, ids, table, answers)
    else:
        display(table, ids, answers, numbered=len(whole) > 1)
    is_seen = answers.are_training_rows(t)
    answers.report("Score on the rows that it was trained on" if is_seen else "Score", t)
    if options.plot:
        from cbd.models.scripts.plots import plot_answers

        plot_answers(options.plot, answers, t, names=kinds.row_names(table, ids))
    return x


def read_gaps_in_targets(table: Table, outputs: list[int], codes: list[float | None]) -> None:
    for column in outputs:
        read_placeholders(table, column)
    for column, code in zip(outputs, codes, strict=False):  # the table may have no targets
        if code is not None:
            read_gap_code(table, column, code)


def handle_gaps(table: Table, inputs: list[int], x: Array, model: Model) -> Array:
    """Rows with gaps as the model can take them, with a note. The model may gain a filling box."""
    facts = model.facts
    pixels = facts["coding"] != "linear" and not any(facts.get("words", []))
    if model.network == "heteroassociator" and pixels:
        table.notes.append(f"{table.path}: read missing values as unknown pixels.")
        return np.nan_to_num(x, nan=0.5 if facts["coding"] == "binary" else 0)
    if not facts.get("gaps"):
        if "usual" not in model.arrays:
            return table.numbers(inputs)  # which refuses the first gap, and says where it is
        add_filling(model)
    gaps = np.isnan(x)
    where = some([facts["features"][i] for i in np.flatnonzero(gaps.any(0))])
    lines = [table.lines[row] for row in np.flatnonzero(gaps.any(1)).tolist()]
    table.notes.append(
        f"{table.path}: {facts['gaps']} the gaps in {where}, "
        f"in {'rows' if len(lines) > 1 else 'row'} {some(lines)}."
    )
    return x


def note_outliers(table: Table, inputs: list[int], x: Array, model: Model) -> None:
    """A value far from any in training is often in the wrong column, or the wrong unit."""
    low = model.arrays["low"]
    high = model.arrays["high"]
    width = high - low
    is_far = ((x < low - width) | (x > high + width)) & (width > 0)
    if is_far.any():
        row, i = np.argwhere(is_far)[0]
        table.notes.append(
            f"{table.locate(row, inputs[i])}: {x[row, i]:g} is far outside training's "
            f"{low[i]:g} to {high[i]:g}. Check the columns' order and units."
        )


def id_columns(table: Table, ids: list[int]) -> list[Column]:
    return [(table.title(column), cells_of(table, column)) for column in ids]


def display(table: Table, ids: list[int], answers: Answers, numbered: bool) -> None:
    """Print the answers as a table."""
    shown: list[Column] = [("line", table.lines)] if numbered else []
    shown += id_columns(table, ids[:1]) + answers.columns()
    probabilities = answers.probabilities()
    if len(probabilities) <= MOST_PROBABILITIES:
        shown += [(name, [f"{p:.3f}" for p in values]) for name, values in probabilities]
    show(shown)


def write(path: str, whole: Table, ids: list[int], answered: Table, answers: Answers) -> None:
    """A row for each of the `whole` table's. One that was skipped has only its ids."""
    header, values = zip(*answers.columns(), *answers.probabilities(), strict=True)
    by_line = dict(zip(answered.lines, zip(*values, strict=True), strict=True))
    blank = [""] * len(header)
    carried = id_columns(whole, ids)
    titles = [f"{title} (id)" if title in header else title for title, _ in carried]

    def cells_in(row: int) -> list[object]:
        row_ids = [cells[row] for _, cells in carried]
        return [*row_ids, *by_line.get(whole.lines[row], blank)]

    write_table(path, [*titles, *header], map(cells_in, range(len(whole))))
