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


def test_textbook_letters(textbook, backend):
    expected = textbook["kunzle_letters_store"]["expected"]
    weights = learn(A, B, backend)
    net, images = recall(weights, [A, B], backend)
    assert weights.tolist() == expected["W"]
    assert net.tolist() == [expected["net_A"], expected["net_B"]]
    assert images.tolist() == [expected["out_A"], expected["out_B"]]
    for name, case in textbook["kunzle_letters_occluded"]["expected"].items():
        net, [image] = recall(weights, case["x"], backend)
        assert net.tolist() == [case["net"]]
        assert (image.tolist() == {"A": A, "B": B}[name[0]]) == case["recalled"]


@pytest.mark.parametrize("diagonal", ["kept", "zeroed"])
def test_textbook_every_damage_of_up_to_three_pixels(diagonal, textbook, backend):
    expected = textbook[f"kunzle_letters_exhaustive_diagonal_{diagonal}"]["expected"]
    weights = learn(A, B) * (1 - np.eye(15) * (diagonal == "zeroed"))
    for kind, letter, size in product(expected, "AB", "123"):
        own, other = (np.array(A), B) if letter == "A" else (np.array(B), A)
        damaged = {"flip": -own, "erase_to_0": 0, "erase_to_minus1": -1}[kind]
        hits = [np.isin(range(15), chosen) for chosen in combinations(range(15), int(size))]
        net, images = recall(weights, np.where(hits, damaged, own), backend)
        tie, right, swapped = (net == 0).any(1), (images == own).all(1), (images == other).all(1)
        assert expected[kind][letter][size] == {
            "total": len(hits),
            "correct": sum(right & ~tie),
            "other_letter": sum(swapped & ~tie),
            "spurious": sum(~right & ~swapped & ~tie),
            "has_zero_net": sum(tie),
            "correct_if_zero_is_plus": sum(right),
            "correct_if_zero_is_minus": sum((np.where(net == 0, -1, images) == own).all(1)),
        }


def test_textbook_four_pixels(textbook, backend):
    expected = textbook["kunzle_4pixel_proposed"]["expected"]
    weights = learn(P1, P2, backend)
    assert weights.tolist() == expected["W"]
    net, _ = recall(weights, [case["x"] for case in expected["all_16_inputs"]], backend)
    assert net.tolist() == [case["net"] for case in expected["all_16_inputs"]]

    tied = textbook["kunzle_4pixel_tie_dependent"]
    weights = learn(tied["inputs"]["p1"], tied["inputs"]["p2"], backend)
    [net], [image] = recall(weights, tied["inputs"]["probe"], backend)
    assert [weights.tolist(), net.tolist(), image.tolist()] == [
        tied["expected"][key] for key in ("W", "net", "output_zero_is_plus")
    ]
