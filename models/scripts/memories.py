"""Storing and recalling pixel patterns, with the auto-associator or a Hopfield network."""

from argparse import Namespace

import numpy as np

import cbd
from cbd.cli.console import count
from cbd.formats.model import Model
from cbd.formats.patterns import MAX_PIXELS, Patterns, pictures, read_patterns
from cbd.formats.tables import write_table
from cbd.models import autoassociator, hopfield
from cbd.models.saving.assembly import squarest
from cbd.models.scripts import classics, pages
from cbd.models.scripts.options import ADVICE, refuse
from cbd.models.scripts.printing import MOST_LINES, Column, say_notes
from cbd.models.scripts.weights import input_names, show_if_small

MOST_PICTURES = 12
CODINGS = {"binary": "0/1", "bipolar": "-1/+1"}


def read(options: Namespace, coding: str | None = None, size: int | None = None) -> Patterns:
    sources = options.data
    if all(word.strip(" ,[]") in ("1", "+1", "-1", "0", "?") for word in sources):
        sources = [" ".join(sources)]  # one pattern, typed with no quotes around it
    patterns = read_patterns(
        sources, coding, options.ignore, options.header, size=size, advice=ADVICE
    )
    say_notes(patterns.notes)
    return patterns


def coded(pixels: cbd.Array, coding: str) -> cbd.Array:
    """-1, 0 and +1 as the user writes them. In 0/1 patterns, an unknown pixel lies halfway."""
    return (pixels + 1) / 2 if coding == "binary" else pixels


def picture_shape(patterns: Patterns, given: tuple[int, int] | None) -> tuple[int, int]:
    size = patterns.pixels.shape[1]
    if given and given[0] * given[1] != size:
        raise cbd.DataError(
            f"--shape {given[0]}x{given[1]} does not fit patterns of {size} pixels."
        )
    return given or patterns.shape or squarest(size)


def recall_diagram(weights: cbd.Array, coding: str, options: Namespace) -> cbd.Diagram:
    if options.network == "autoassociator":
        return autoassociator.recall(weights, binary=coding == "binary")
    order = np.random.default_rng(options.seed).permutation(len(weights))
    settling = hopfield.settling(
        weights, None if options.synchronous else order, hold_input=bool(options.hold_input)
    )
    return hopfield.recall(settling, recode=coding == "binary")


def count_stable(diagram: cbd.Diagram, patterns: cbd.Array, options: Namespace) -> int:
    """How many of the patterns the recall diagram gives back unchanged."""
    trace = cbd.simulate(diagram, inputs={"p": patterns}, backend=options.backend)
    return int(np.count_nonzero((trace["recalled"] == patterns).all(axis=1)))


def train(options: Namespace) -> Model:
    """Store the patterns, by the first rule under which they all recall themselves."""
    network = hopfield if options.network == "hopfield" else autoassociator
    rules = autoassociator.rules_to_try(options.rule or "auto")
    patterns = read(options) if options.data else classics.patterns(options.network)
    pixels = patterns.pixels
    coding = patterns.coding
    total, size = pixels.shape
    if size > MAX_PIXELS:
        raise cbd.DataError(
            f"the patterns have {size:,} pixels, and a memory has a weight for each pair. "
            f"Scale them down to at most {MAX_PIXELS:,}."
        )
    shape = picture_shape(patterns, options.shape)
    print(f"Storing {count(total, 'pattern')} of {count(size, 'pixel')}, as {CODINGS[coding]}.")
    if total <= MOST_PICTURES:
        print("", pictures(list(pixels), patterns.names, shape), "", sep="\n")

    for rule in rules:
        training = network.training(size, rule)
        trace = cbd.simulate(training, inputs={"p": pixels}, backend=options.backend)
        diagram = recall_diagram(trace.final["W"], coding, options)
        stable = count_stable(diagram, coded(pixels, coding), options)
        is_kept = stable == total or rule == rules[-1]
        heading = "Rule:" if is_kept else "Tried"
        print(f"{heading} {rule}, under which {stable} of {total} patterns recall themselves.")
        if is_kept:
            break
    if stable < total and rule == "hebb":
        print("The patterns overlap too much for it. --rule pseudoinverse stores them all.")
    if rule == "pseudoinverse" and total > size / 2:
        print("Note: with more than half as many patterns as pixels, few errors are corrected.")
    print(f"Trained in {trace.backend} code.")
    if options.draw:
        pages.draw_storing(options.draw, training, pixels, shape)
    facts = {"rule": rule, "coding": coding, "shape": shape, "names": patterns.names}
    model = Model(
        options.network, diagram, facts | {"columns": patterns.columns}, {"stored": pixels}
    )
    show_if_small(model)
    if options.plot:
        from cbd.models.plots.memories import with_noise
        from cbd.models.scripts.plots import plot_recall

        noisy = with_noise(pixels, options.seed)
        names = [f"noisy {name}" for name in patterns.names]
        plot_recall(options.plot, model, noisy, names, recall(model, noisy, options)[1])
    return model


def lined_up(probes: Patterns, model: Model) -> cbd.Array:
    """The probes' pixels in the model's order."""
    size = model.arrays["stored"].shape[1]
    rows, columns = model.facts["shape"]
    if probes.pixels.shape[1] != size or probes.shape not in (None, (rows, columns)):
        given = "{}x{}".format(*probes.shape) if probes.shape else probes.pixels.shape[1]
        remedy = ""
        if probes.pixels.shape[1] > size:
            remedy = " Leave out extra columns with --ignore."
        elif probes.pixels.shape[1] == size:
            remedy = f" If that is the right shape, train with --shape {given}."
        raise cbd.DataError(
            f"the model's patterns have {size} pixels ({rows}x{columns}), "
            f"but these have {given}.{remedy}"
        )
    names = model.facts["columns"]
    if not names or not probes.columns or names == probes.columns:
        return probes.pixels
    places = {name: i for i, name in enumerate(probes.columns)}
    if missing := [name for name in names if name not in places]:
        raise cbd.DataError(
            f'the model was trained with a column "{missing[0]}", which is missing.'
        )
    if len(set(names)) < len(names):
        raise cbd.DataError("some columns share a name, so all must come in training's order.")
    return probes.pixels[:, [places[name] for name in names]]


def recall(model: Model, pixels: cbd.Array, options: Namespace) -> tuple[cbd.Trace, cbd.Array]:
    """The run, and what it recalled as -1/+1."""
    inputs = {"p": coded(pixels, model.facts["coding"])}
    trace = cbd.simulate(model.diagram, inputs=inputs, backend=options.backend)
    return trace, np.where(trace["recalled"] > 0, 1.0, -1.0)


def run(model: Model, options: Namespace) -> cbd.Array:
    """Recall from each pattern, and return the inputs."""
    refuse(options, ["target", "skip_missing"], model.network)
    coding = model.facts["coding"]
    names = model.facts["names"]
    size = model.arrays["stored"].shape[1]
    probes = read(options, coding, size)
    pixels = lined_up(probes, model)
    trace, images = recall(model, pixels, options)
    overlaps = images @ model.arrays["stored"].T
    cycling = trace.get("two-cycle", np.zeros(len(images)))
    matches = [
        names[overlap.argmax()] if overlap.max() == size and not cycle else ""
        for overlap, cycle in zip(overlaps, cycling, strict=True)
    ]

    if options.output:
        write(options.output, model, trace, matches, probes.names)
    if len(images) <= MOST_LINES or not options.output:
        for i, name in enumerate(probes.names):
            cycle = "never settles, but swings between two states"
            print(f"Input {name}: {cycle if cycling[i] else verdict(overlaps[i], names, size)}.")
            if len(images) <= MOST_PICTURES:
                pair = pictures([pixels[i], images[i]], ["input", "recalled"], model.facts["shape"])
                print("", pair, "", sep="\n")
    reached = sum(map(bool, matches))
    print(f"{reached} of {len(images)} reached a stored pattern, in {trace.backend} code.")
    if cycling.any():
        print(f"{cycling.sum():g} ended in a two-cycle. Without --synchronous, all would settle.")
    if options.plot:
        from cbd.models.scripts.plots import plot_recall

        plot_recall(options.plot, model, pixels, probes.names, images)
    return coded(pixels, coding)


def write(path: str, model: Model, trace: cbd.Trace, matches: list[str], names: list[str]) -> None:
    """The recalled pixels, what they match and, if the inputs have `names` of their own, those."""
    columns: list[Column] = list(zip(input_names(model), trace["recalled"].T, strict=True))
    columns.append(("reached", matches))
    columns += [(name, trace[name]) for name in ("energy", "two-cycle") if name in trace]
    if names != [str(number + 1) for number in range(len(names))]:
        columns.append(("input", names))
    header, values = zip(*columns, strict=True)
    write_table(path, header, zip(*values, strict=True))


def verdict(overlaps: cbd.Array, names: list[str], size: int) -> str:
    """What a recalled pattern is, from its dot product with each stored one."""
    best = overlaps.argmax()
    worst = overlaps.argmin()
    if overlaps[best] == size:
        return f"reached stored pattern {names[best]}"
    if overlaps[worst] == -size:
        return f"reached none of the stored patterns, but the negative of {names[worst]}"
    wrong = count(int(size - overlaps[best]) // 2, "pixel")
    return f"reached none of the stored patterns; the nearest, {names[best]}, differs in {wrong}"
