"""Philippe Kunzle's "Causal Block Diagram of an Auto Associative Network", wire by wire.

The letters A and B are his. The damage done to them is ours, and the expected numbers were
computed apart from this project.
"""

from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest

import cbd
from cbd.models import autoassociator, kunzle
from cbd.models.kunzle import P1, P2, PROBE, A, B


def learn(x, y, backend="auto"):
    inputs = kunzle.pixel_inputs("x", x) | kunzle.pixel_inputs("y", y)
    trace = cbd.simulate(kunzle.training(len(x)), inputs=inputs, backend=backend)
    return kunzle.weights_of(trace, len(x))


def recall(weights, probes, backend="auto"):
    """The net inputs and the outputs, wire by wire."""
    nets = [f"neuron {i}/net" for i in range(1, len(weights) + 1)]
    inputs = kunzle.pixel_inputs("I", probes)
    trace = cbd.simulate(kunzle.recall(weights), inputs=inputs, record=nets, backend=backend)
    return np.column_stack([trace[net] for net in nets]), kunzle.images_of(trace, len(weights))


def store(patterns, rule, backend="auto"):
    d = autoassociator.training(len(patterns[0]), rule)
    return cbd.simulate(d, inputs={"p": patterns}, backend=backend).final["W"]


def test_the_four_pixel_example(backend):
    weights = learn(P1, P2, backend)
    assert weights.tolist() == [[2, 0, 0, 0], [0, 2, -2, -2], [0, -2, 2, 2], [0, -2, 2, 2]]
    net, image = recall(weights, PROBE, backend)
    assert (net.tolist(), image.tolist()) == ([[2, 2, -2, -2]], [P1])


def test_the_diagrams_are_as_he_describes_them():
    training, recalling = kunzle.training(), kunzle.recall(np.ones((4, 4)))
    assert list(training.inputs) == ["x1", "x2", "x3", "x4", "y1", "y2", "y3", "y4"]
    assert Counter(node.block.kind for node in training.nodes) == {
        "Input": 8, "Product": 20, "Adder": 10,
    }  # fmt: skip
    assert [node.role for node in training.outputs.values()] == ["weight"] * 10
    assert Counter(node.block.kind for node in recalling.nodes) == {
        "Input": 4, "Constant": 16, "Product": 16, "Adder": 4, "HardLimit": 4,
    }  # fmt: skip
    assert list(recalling.outputs) == ["O1", "O2", "O3", "O4"]
    assert "neuron 1/12" in recalling.names
    assert {"neuron 1/1_11", "neuron 11/11_1"} < set(kunzle.recall(np.eye(11)).names)


@pytest.mark.parametrize("pixels", [1, 4, 9, 12, 21])
def test_wires_and_arrays_agree(pixels, backend):
    random = np.random.default_rng(pixels)
    x, y = random.choice([-1, 1], (2, pixels))
    weights = learn(x, y, backend)
    assert (weights == np.outer(x, x) + np.outer(y, y)).all()
    assert (weights == store([x, y], "hebb", backend)).all()
    probes = random.choice([-1, 0, 1], (30, pixels))
    arrays = cbd.simulate(autoassociator.recall(weights), inputs={"p": probes}, backend=backend)
    net, images = recall(weights, probes, backend)
    assert (arrays["net"] == net).all()
    assert (arrays["recalled"] == images).all()


@pytest.mark.parametrize("count", [5, 29, 45])
def test_the_pseudoinverse_rule_even_with_repeated_patterns(count, backend):
    patterns = np.random.default_rng(count).choice([-1, 1], (count, 30), p=[0.8, 0.2])
    patterns[3], patterns[4] = patterns[0], -patterns[1]
    truth = patterns.T @ np.linalg.pinv(patterns.T)
    np.testing.assert_allclose(store(patterns, "pseudoinverse", backend), truth, atol=1e-10)


def test_a_tie_does_not_depend_on_rounding(backend):
    patterns = np.random.default_rng(3).choice([-1, 1], (3, 7))
    gram = patterns @ patterns.T
    whole = np.rint(np.linalg.det(gram) * patterns.T @ np.linalg.inv(gram) @ patterns)
    probes = np.array(list(product([-1, 0, 1], repeat=7)))
    d = autoassociator.recall(store(patterns, "pseudoinverse", backend))
    trace = cbd.simulate(d, inputs={"p": probes}, backend=backend)
    assert (trace["net"][probes @ whole == 0] < 0).any()
    assert (trace["recalled"] == np.where(probes @ whole >= 0, 1, -1)).all()


LETTER_WEIGHTS = [
    [ 2,  2,  0,  2, -2,  2,  2,  2,  0,  2, -2,  2,  2,  0,  0],
    [ 2,  2,  0,  2, -2,  2,  2,  2,  0,  2, -2,  2,  2,  0,  0],
    [ 0,  0,  2,  0,  0,  0,  0,  0,  2,  0,  0,  0,  0, -2,  2],
    [ 2,  2,  0,  2, -2,  2,  2,  2,  0,  2, -2,  2,  2,  0,  0],
    [-2, -2,  0, -2,  2, -2, -2, -2,  0, -2,  2, -2, -2,  0,  0],
    [ 2,  2,  0,  2, -2,  2,  2,  2,  0,  2, -2,  2,  2,  0,  0],
    [ 2,  2,  0,  2, -2,  2,  2,  2,  0,  2, -2,  2,  2,  0,  0],
    [ 2,  2,  0,  2, -2,  2,  2,  2,  0,  2, -2,  2,  2,  0,  0],
    [ 0,  0,  2,  0,  0,  0,  0,  0,  2,  0,  0,  0,  0, -2,  2],
    [ 2,  2,  0,  2, -2,  2,  2,  2,  0,  2, -2,  2,  2,  0,  0],
    [-2, -2,  0, -2,  2, -2, -2, -2,  0, -2,  2, -2, -2,  0,  0],
    [ 2,  2,  0,  2, -2,  2,  2,  2,  0,  2, -2,  2,  2,  0,  0],
    [ 2,  2,  0,  2, -2,  2,  2,  2,  0,  2, -2,  2,  2,  0,  0],
    [ 0,  0, -2,  0,  0,  0,  0,  0, -2,  0,  0,  0,  0,  2, -2],
    [ 0,  0,  2,  0,  0,  0,  0,  0,  2,  0,  0,  0,  0, -2,  2],
]  # fmt: skip


def test_the_letters_recall_themselves(backend):
    weights = learn(A, B, backend)
    assert weights.tolist() == LETTER_WEIGHTS
    net, images = recall(weights, [A, B], backend)
    assert net.tolist() == [
        [22, 22, 8, 22, -22, 22, 22, 22, 8, 22, -22, 22, 22, -8, 8],
        [22, 22, -8, 22, -22, 22, 22, 22, -8, 22, -22, 22, 22, 8, -8],
    ]
    assert images.tolist() == [A, B]


@pytest.mark.parametrize(
    "letter, hidden_rows, fill, expected_net, recalled",
    [
        (A, 2, 0, [14, 14, 4, 14, -14, 14, 14, 14, 4, 14, -14, 14, 14, -4, 4], True),
        (A, 2, -1, [10, 10, 4, 10, -10, 10, 10, 10, 4, 10, -10, 10, 10, -4, 4], True),
        (A, 3, 0, [10, 10, 2, 10, -10, 10, 10, 10, 2, 10, -10, 10, 10, -2, 2], True),
        (A, 3, -1, [2, 2, 0, 2, -2, 2, 2, 2, 0, 2, -2, 2, 2, 0, 0], False),
        (B, 2, 0, [14, 14, -4, 14, -14, 14, 14, 14, -4, 14, -14, 14, 14, 4, -4], True),
        (B, 2, -1, [10, 10, -4, 10, -10, 10, 10, 10, -4, 10, -10, 10, 10, 4, -4], True),
        (B, 3, 0, [10, 10, -2, 10, -10, 10, 10, 10, -2, 10, -10, 10, 10, 2, -2], True),
        (B, 3, -1, [2, 2, -4, 2, -2, 2, 2, 2, -4, 2, -2, 2, 2, 4, -4], True),
    ],
)
def test_occluded_letters(letter, hidden_rows, fill, expected_net, recalled, backend):
    """The lower rows are made unknown (0), or off (-1)."""
    probe = np.reshape(letter, (5, 3))
    probe[-hidden_rows:] = fill
    [net], [image] = recall(LETTER_WEIGHTS, probe.ravel(), backend)
    assert net.tolist() == expected_net
    assert (image.tolist() == letter) == recalled


# By W's diagonal, the damage and the letter: `count_outcomes` for 1, 2 and 3 damaged pixels.
OUTCOMES = {
    "kept": {
        ("flipped", "A"): [(15, 0, 0, 0, 15, 15), (99, 0, 0, 6, 99, 99), (385, 4, 0, 66, 385, 385)],
        ("flipped", "B"): [(15, 0, 0, 0, 15, 15), (99, 0, 0, 6, 99, 99), (385, 4, 0, 66, 385, 385)],
        ("unknown", "A"): [
            (15, 0, 0, 0, 15, 15),
            (105, 0, 0, 0, 105, 105),
            (455, 0, 0, 0, 455, 455),
        ],
        ("unknown", "B"): [
            (15, 0, 0, 0, 15, 15),
            (105, 0, 0, 0, 105, 105),
            (455, 0, 0, 0, 455, 455),
        ],
        ("off", "A"): [(15, 0, 0, 0, 15, 15), (102, 0, 0, 3, 102, 102), (418, 1, 0, 36, 418, 418)],
        ("off", "B"): [(15, 0, 0, 0, 15, 15), (105, 0, 0, 0, 105, 105), (455, 0, 0, 0, 455, 455)],
    },
    "zeroed": {
        ("flipped", "A"): [(15, 0, 0, 0, 15, 15), (99, 0, 6, 0, 99, 99), (385, 4, 66, 0, 385, 385)],
        ("flipped", "B"): [(15, 0, 0, 0, 15, 15), (99, 0, 6, 0, 99, 99), (385, 4, 66, 0, 385, 385)],
        ("unknown", "A"): [
            (15, 0, 0, 0, 15, 15),
            (105, 0, 0, 0, 105, 105),
            (451, 0, 0, 4, 454, 452),
        ],
        ("unknown", "B"): [
            (15, 0, 0, 0, 15, 15),
            (105, 0, 0, 0, 105, 105),
            (451, 0, 0, 4, 452, 454),
        ],
        ("off", "A"): [(15, 0, 0, 0, 15, 15), (102, 0, 3, 0, 102, 102), (418, 1, 36, 0, 418, 418)],
        ("off", "B"): [(15, 0, 0, 0, 15, 15), (105, 0, 0, 0, 105, 105), (455, 0, 0, 0, 455, 455)],
    },
}


def count_outcomes(net, images, own, other):
    tie = (net == 0).any(axis=1)
    right = (images == own).all(axis=1)
    swapped = (images == other).all(axis=1)
    right_if_ties_were_off = (np.where(net == 0, -1, images) == own).all(axis=1)
    return (
        sum(right & ~tie),
        sum(swapped & ~tie),
        sum(~right & ~swapped & ~tie),  # neither letter
        sum(tie),
        sum(right),  # as a tie is on
        sum(right_if_ties_were_off),
    )


@pytest.mark.parametrize("diagonal", OUTCOMES)
def test_every_damage_of_up_to_three_pixels(diagonal, backend):
    weights = learn(A, B)
    if diagonal == "zeroed":
        np.fill_diagonal(weights, 0)
    for (damage, letter), outcomes in OUTCOMES[diagonal].items():
        own, other = (A, B) if letter == "A" else (B, A)
        damaged = {"flipped": -np.array(own), "unknown": 0, "off": -1}[damage]
        for size, expected in enumerate(outcomes, 1):
            hits = [np.isin(range(15), chosen) for chosen in combinations(range(15), size)]
            net, images = recall(weights, np.where(hits, damaged, own), backend)
            assert count_outcomes(net, images, own, other) == expected, (damage, letter, size)


def test_every_input_of_four_pixels(backend):
    nets = {
        (1, 1, 1, 1): [2, -2, 2, 2],
        (1, 1, 1, -1): [2, 2, -2, -2],
        (1, 1, -1, 1): [2, 2, -2, -2],
        (1, 1, -1, -1): [2, 6, -6, -6],
        (1, -1, 1, 1): [2, -6, 6, 6],
        (1, -1, 1, -1): [2, -2, 2, 2],
        (1, -1, -1, 1): [2, -2, 2, 2],
        (1, -1, -1, -1): [2, 2, -2, -2],
        (-1, 1, 1, 1): [-2, -2, 2, 2],
        (-1, 1, 1, -1): [-2, 2, -2, -2],
        (-1, 1, -1, 1): [-2, 2, -2, -2],
        (-1, 1, -1, -1): [-2, 6, -6, -6],
        (-1, -1, 1, 1): [-2, -6, 6, 6],
        (-1, -1, 1, -1): [-2, -2, 2, 2],
        (-1, -1, -1, 1): [-2, -2, 2, 2],
        (-1, -1, -1, -1): [-2, 2, -2, -2],
    }
    net, _ = recall(learn(P1, P2, backend), list(nets), backend)
    assert net.tolist() == list(nets.values())


def test_orthogonal_patterns_of_four_pixels_end_in_ties(backend):
    weights = learn([1, 1, -1, -1], [1, -1, 1, -1], backend)
    assert weights.tolist() == [[2, 0, 0, -2], [0, 2, -2, 0], [0, -2, 2, 0], [-2, 0, 0, 2]]
    [net], [image] = recall(weights, PROBE, backend)
    assert net.tolist() == [4, 0, 0, -4]
    assert image.tolist() == [1, 1, 1, -1]
