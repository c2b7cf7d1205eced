"""Storing and recalling users' pixel patterns."""

from argparse import Namespace
from math import isqrt

import numpy as np

import cbd
from cbd.console import count
from cbd.formats.model import Model
from cbd.formats.patterns import Patterns, pictures, read_patterns
from cbd.formats.tables import write_table
from cbd.models import autoassociator

MOST_PIXELS = 10_000  # W then takes 800 MB
MOST_PICTURES, MOST_LINES = 12, 200
CODINGS = {"binary": "0/1", "bipolar": "-1/+1"}


def read(options: Namespace, coding: str | None = None) -> Patterns:
    sources = options.data
    if all(word.strip(" ,[]") in ("1", "+1", "-1", "0", "?") for word in sources):
        sources = [" ".join(sources)]  # one pattern, typed with no quotes around it
    patterns = read_patterns(sources, coding, options.ignore, options.header)
    for note in patterns.notes:
        print("Note:", note)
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
    columns = max(i for i in range(1, isqrt(size) + 1) if size % i == 0)
    return given or patterns.shape or ((size // columns, columns) if columns > 1 else (1, size))


def train(patterns: Patterns, options: Namespace) -> Model:
    pixels, coding = patterns.pixels, patterns.coding
    total, size = pixels.shape
    if size > MOST_PIXELS:
        raise cbd.DataError(
            f"the patterns have {size:,} pixels, and a memory has a weight for each pair. "
            f"Scale them down to at most {MOST_PIXELS:,}."
        )
    shape = picture_shape(patterns, options.shape)
    print(f"Storing {count(total, 'pattern')} of {count(size, 'pixel')}, as {CODINGS[coding]}.")
    if total <= MOST_PICTURES:
        print("", pictures(list(pixels), patterns.names, shape), "", sep="\n")

    for rule in [options.rule] if options.rule else autoassociator.RULES:
        training = autoassociator.training(size, rule)
        trace = cbd.simulate(training, inputs={"p": pixels}, backend=options.backend)
        recall = autoassociator.recall(trace.final["W"], binary=coding == "binary")
        images = cbd.simulate(recall, inputs={"p": coded(pixels, coding)}, backend=options.backend)
        stable = np.sum((images["recalled"] == coded(pixels, coding)).all(axis=1))
        used = stable == total or options.rule or rule == autoassociator.RULES[-1]
        verdict = "Rule:" if used else "Tried"
        print(f"{verdict} {rule}, under which {stable} of {total} patterns recall themselves.")
        if used:
            break
    if stable < total and rule == "hebb":
        print("The patterns overlap too much for it. --rule pseudoinverse stores them all.")
    if rule == "pseudoinverse" and np.trace(trace.final["W"]) > size / 2:
        print("Note: with more than half as many patterns as pixels, few errors are corrected.")
    print(f"Trained in {trace.backend} code.")
    if options.draw:
        cbd.draw(training, options.draw)
    facts = {"rule": rule, "coding": coding, "shape": shape, "names": patterns.names}
    return Model(
        "autoassociator", recall, facts | {"columns": patterns.columns}, {"stored": pixels}
    )


def lined_up(probes: Patterns, model: Model) -> cbd.Array:
    """The probes' pixels in the model's order."""
    size, (rows, columns) = model.arrays["stored"].shape[1], model.facts["shape"]
    if probes.pixels.shape[1] != size or probes.shape not in (None, (rows, columns)):
        given = "{}x{}".format(*probes.shape) if probes.shape else probes.pixels.shape[1]
        remedy = " Leave out extra columns with --ignore." * (probes.pixels.shape[1] > size)
        if probes.pixels.shape[1] == size:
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
    return probes.pixels[:, [places[name] for name in names]]


def run(model: Model, options: Namespace) -> None:
    coding, shape, stored = model.facts["coding"], model.facts["shape"], model.arrays["stored"]
    probes = read(options, coding)
    pixels = lined_up(probes, model)
    inputs = {"p": coded(pixels, coding)}
    trace = cbd.simulate(model.diagram, inputs=inputs, backend=options.backend)
    images = np.where(trace["recalled"] > 0, 1, -1)
    overlaps = images @ stored.T
    matches = [
        model.facts["names"][o.argmax()] if o.max() == len(stored.T) else "" for o in overlaps
    ]

    if options.draw:
        last = {"p": inputs["p"][-1:]}
        cbd.draw(model.diagram, options.draw, cbd.simulate(model.diagram, inputs=last, record=True))
    if options.output:
        header = model.facts["columns"] or [f"pixel{i}" for i in range(1, len(stored.T) + 1)]
        rows = ([*image, match] for image, match in zip(trace["recalled"], matches, strict=True))
        write_table(options.output, [*header, "reached"], rows)

    for i, name in enumerate(
        probes.names if len(images) <= MOST_LINES or not options.output else []
    ):
        print(f"Input {name}: {verdict(overlaps[i], model.facts['names'], len(stored.T))}.")
        if len(images) <= MOST_PICTURES:
            print("", pictures([pixels[i], images[i]], ["input", "recalled"], shape), "", sep="\n")
    reached = sum(map(bool, matches))
    print(f"{reached} of {len(images)} reached a stored pattern, in {trace.backend} code.")


def verdict(overlaps: cbd.Array, names: list[str], size: int) -> str:
    best, worst = overlaps.argmax(), overlaps.argmin()
    if overlaps[best] == size:
        return f"reached stored pattern {names[best]}"
    if overlaps[worst] == -size:
        return f"reached none of the stored patterns, but the negative of {names[worst]}"
    wrong = count(int(size - overlaps[best]) // 2, "pixel")
    return f"reached none of the stored patterns; the nearest, {names[best]}, differs in {wrong}"
