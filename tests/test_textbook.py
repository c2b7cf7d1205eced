"""Worked examples from the textbooks, each run through a diagram.

The examples are those of:

- Fausett, Fundamentals of Neural Networks (1994)
- Hagan, Demuth, Beale and De Jesus, Neural Network Design. Their digits are as in the
  demonstrations at github.com/amir-jafari/nndesign-demo (MIT licence)
- Haykin, Neural Networks, 2nd edition
- Mazur, A Step by Step Backpropagation Example (2015)
- UCLA's course notes, web.cs.ucla.edu/~rosen/161/notes/hopfield2.html
- OpenGenus's article on commonly used neural networks

The results were recomputed apart from this project, to more digits than are printed. Most were not
compared with the printed page. A textbook's own variant of a rule is built here as a small diagram.
"""

import numpy as np
import pytest

import cbd
from cbd import models
from cbd.models import (
    adaline,
    competitive,
    hebb,
    heteroassociator,
    hopfield,
    instar,
    mlp,
    outstar,
    perceptron,
)

BIPOLAR = [[1, 1], [1, -1], [-1, 1], [-1, -1]]
BINARY = [[1, 1], [1, 0], [0, 1], [0, 0]]
AND = [1, -1, -1, -1]
OR = [1, 1, 1, -1]
# Hagan's fruit, by shape, texture and weight.
ORANGE = [1, -1, -1]
APPLE = [1, 1, -1]


def assert_close(result, expected):
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-9)


def history(d, x, t, epochs=1, **parameters):
    """[W | b] of the first unit after each step."""
    inputs = {"x": np.tile(x, (epochs, 1)), "t": np.tile(t, epochs)[:, None]}
    trace = cbd.simulate(d, inputs=inputs, parameters=parameters, record=["W", "b"])
    w, b = (np.concatenate([trace[name][1:], [trace.final[name]]]) for name in "Wb")
    return np.hstack([w[:, 0], b])


def joined(model):
    """[W | b] of an estimator with one unit."""
    return np.append(model.weights_, model.bias_)


def unit(x, t, epochs, change):
    """One unit whose weights move from 0 by change(net, t) * x. Its weights after each step."""
    d = cbd.Diagram()
    sample = d.input("x", len(x[0]))
    w = d.delay("w", np.zeros(len(x[0])))
    w.next = d.output("w", w + change(w @ sample, d.input("t")) * sample)
    return cbd.simulate(d, inputs={"x": np.tile(x, (epochs, 1)), "t": np.tile(t, epochs)})["w"]


def with_ones(x):
    return np.column_stack([x, np.ones(len(x))])


def test_hebb_learns_and():
    """Fausett, chapter 2."""
    steps = history(hebb.training([[0, 0]], [0]), BIPOLAR, AND)
    assert steps.tolist() == [[1, 1, 1], [0, 2, 0], [1, 1, -1], [2, 2, -2]]
    model = models.HebbClassifier().fit(BIPOLAR, AND)
    assert joined(model).tolist() == [2, 2, -2]
    assert model.predict(BIPOLAR).tolist() == AND


def test_hebb_cannot_learn_and_from_binary_inputs():
    """Fausett, chapter 2."""
    model = models.HebbClassifier().fit(BINARY, AND)
    assert joined(model).tolist() == [0, 0, -2]
    assert model.predict(BINARY).tolist() == [-1, -1, -1, -1]


def test_perceptron_on_bipolar_inputs():
    """Fausett, chapter 2."""
    model = models.Perceptron(shuffle=False).fit(BIPOLAR, AND)
    assert joined(model).tolist() == [1, 1, -1]
    assert len(model.errors_) == 2  # the last epoch has no mistake
    steps = history(perceptron.training([[0, 0]], [0]), BIPOLAR, AND, epochs=2)
    assert steps[3::4].tolist() == [[1, 1, -1], [1, 1, -1]]


def test_perceptron_with_an_undecided_band():
    """Fausett, chapter 2: the output is 0 within 0.2 of the threshold."""
    steps = unit(with_ones(BINARY), AND, 10, lambda net, t: (cbd.hardlimit(net, 0, 0.2) != t) * t)
    after_each_epoch = [
        [0, 0, -1],
        [0, 0, -2],
        [0, 1, -2],
        [0, 1, -3],
        [1, 1, -3],
        [1, 2, -3],
        [1, 2, -4],
        [2, 2, -4],
        [2, 3, -4],
        [2, 3, -4],
    ]
    assert steps[3::4].tolist() == after_each_epoch


def test_perceptron_tells_apples_from_oranges():
    """Hagan, chapter 4."""
    d = perceptron.training([[0.5, -1, -0.5]], [0.5])
    after_each_step = [
        [-0.5, 0, 0.5, -0.5],
        [0.5, 1, -0.5, 0.5],
        [-0.5, 2, 0.5, -0.5],
        [-0.5, 2, 0.5, -0.5],
        [-0.5, 2, 0.5, -0.5],
        [-0.5, 2, 0.5, -0.5],
    ]
    assert_close(history(d, [ORANGE, APPLE], [-1, 1], epochs=3), after_each_step)


@pytest.mark.parametrize(
    "x, t, first_epoch, after_200_epochs, least_squares",
    [
        pytest.param(
            BINARY,
            AND,
            [
                [0.17, 0.17, 0.17],
                [0.036, 0.17, 0.036],
                [0.036, 0.0494, -0.0846],
                [0.036, 0.0494, -0.17614],
            ],
            [0.9444431287471, 0.9999987716335, -1.499998622155],
            [1, 1, -1.5],
            id="and, binary",
        ),
        pytest.param(
            BIPOLAR,
            AND,
            [
                [0.17, 0.17, 0.17],
                [0.053, 0.287, 0.053],
                [0.1817, 0.1583, -0.0757],
                [0.24013, 0.21673, -0.13413],
            ],
            [0.4705882352941, 0.4411764705882, -0.5],
            [0.5, 0.5, -0.5],
            id="and, bipolar",
        ),
        pytest.param(
            BIPOLAR,
            OR,
            [
                [0.17, 0.17, 0.17],
                [0.253, 0.087, 0.253],
                [0.1617, 0.1783, 0.3443],
                [0.26213, 0.27873, 0.24387],
            ],
            [0.5294117647059, 0.5588235294118, 0.5],
            [0.5, 0.5, 0.5],
            id="or, bipolar",
        ),
    ],
)
def test_adaline(x, t, first_epoch, after_200_epochs, least_squares):
    """Fausett, chapter 2, gives the least-squares weights. LMS at a fixed rate only nears them."""
    d = adaline.training([[0.1, 0.1]], [0.1])
    assert_close(history(d, x, t, rate=0.1), first_epoch)
    model = models.AdalineClassifier(
        learning_rate=0.1, epochs=200, shuffle=False, initial_weights=[0.1, 0.1], initial_bias=0.1
    )
    assert_close(joined(model.fit(x, t)), after_200_epochs)
    # Doubled, so that they are taken for plain numbers and not for patterns.
    solved = models.HeteroAssociator(rule="pseudoinverse").fit(2 * with_ones(x), 2 * np.array(t))
    assert_close(solved.weights_[0], least_squares)


def test_lms_without_a_bias():
    """Hagan, chapter 10. His rule doubles his rate of 0.2."""
    steps = unit([ORANGE, APPLE], [-1, 1], 50, lambda net, t: 0.4 * (t - net))
    assert_close(steps[:3], [[-0.4, 0.4, 0.4], [0.16, 0.96, -0.16], [0.016, 1.104, -0.016]])
    assert_close(steps[-1], [0, 1, 0])


def test_heteroassociator():
    """Fausett, chapter 3."""
    patterns = [[1, 0, 0, 0], [1, 1, 0, 0], [0, 0, 0, 1], [0, 0, 1, 1]]
    targets = [[1, 0], [1, 0], [0, 1], [0, 1]]
    trace = cbd.simulate(heteroassociator.training(4, 2), inputs={"p": patterns, "t": targets})
    w = trace.final["W"]
    assert w.tolist() == [[2, 1, 0, 0], [0, 0, 1, 2]]
    net = cbd.simulate(heteroassociator.recall(w), inputs={"p": [[0, 1, 0, 0], [0, 1, 1, 0]]})[
        "net"
    ]
    assert (net > 0).tolist() == [[1, 0], [1, 1]]

    model = models.HeteroAssociator().fit(patterns, targets)  # which stores them as -1 and +1
    assert model.weights_.tolist() == [[4, 2, -2, -4], [-4, -2, 2, 4]]
    assert model.predict(patterns).tolist() == targets


def test_autoassociator():
    """Fausett, chapter 3."""
    stored = [1, 1, 1, -1]
    probes = [[1, 1, 1, -1], [-1, 1, 1, -1], [0, 1, 1, -1], [0, 0, 1, -1], [-1, -1, 1, -1]]
    nets = [[4, 4, 4, -4], [2, 2, 2, -2], [3, 3, 3, -3], [2, 2, 2, -2], [0, 0, 0, 0]]
    with_no_diagonal = [[3, 3, 3, -3], [3, 1, 1, -1], [3, 2, 2, -2], [2, 2, 1, -1], [1, 1, -1, 1]]

    model = models.AutoAssociator().fit([stored])
    assert model.weights_.tolist() == [[1, 1, 1, -1], [1, 1, 1, -1], [1, 1, 1, -1], [-1, -1, -1, 1]]
    assert cbd.simulate(model.recall_diagram_, inputs={"p": probes})["net"].tolist() == nets
    settling = models.Hopfield().fit([stored]).settling_diagram_
    for probe, net in zip(probes, with_no_diagonal, strict=True):
        assert cbd.simulate(settling, 1, inputs={"p": probe})["net"][0].tolist() == net


def test_the_pseudoinverse_is_exact_where_hebbs_rule_is_not():
    """Hagan, chapter 7."""
    fruit = np.array([ORANGE, APPLE])
    model = models.HeteroAssociator(rule="pseudoinverse").fit(fruit, [-1, 1])
    assert_close(model.weights_, [[0, 1, 0]])
    assert_close(model.predict(fruit), [-1, 1])
    pseudoinverse = model.fit(fruit, 2 * np.eye(2)).weights_ / 2
    assert_close(pseudoinverse, [[0.25, -0.5, -0.25], [0.25, 0.5, -0.25]])

    normalised = fruit / np.sqrt(3)
    model = models.HeteroAssociator(rule="hebb").fit(normalised, [-1, 1])
    assert_close(model.weights_, [[0, 1.154700538379, 0]])
    net = cbd.simulate(model.recall_diagram_, inputs={"p": normalised})["net"]
    assert_close(net.T, [[-0.6666666666667, 0.6666666666667]])


DIGITS = """
    .###.  .##..  ####.
    #...#  ..#..  ....#
    #...#  ..#..  ....#
    #...#  ..#..  .###.
    #...#  ..#..  .#...
    .###.  ..#..  .####
"""
ONLY_THE_ONE = """
    .###.  .##..  .###.
    ....#  ..#..  ....#
    ....#  ..#..  ....#
    ..#..  ..#..  ..#..
    .....  ..#..  .....
    .###.  ..#..  .###.
"""
ALL_BUT_THE_TWO = """
    .###.  .##..  .###.
    #...#  ..#..  ....#
    #...#  ..#..  ....#
    #...#  ..#..  ..#..
    #...#  ..#..  .....
    .###.  ..#..  .###.
"""


def images(drawing):
    """Three pictures side by side, as an array of -1 and +1 by picture, row and column."""
    rows = drawing.split()
    marks = np.array([[list(row) for row in rows[i::3]] for i in range(3)])
    return np.where(marks == "#", 1, -1)


@pytest.mark.parametrize(
    "rule, hidden_rows, fill, recalled",
    [
        ("hebb", 3, 0, DIGITS),
        ("hebb", 3, -1, ONLY_THE_ONE),
        ("hebb", 4, 0, DIGITS),
        ("hebb", 4, -1, ONLY_THE_ONE),
        ("pseudoinverse", 3, 0, DIGITS),
        ("pseudoinverse", 3, -1, ALL_BUT_THE_TWO),
        ("pseudoinverse", 4, 0, DIGITS),
        ("pseudoinverse", 4, -1, ONLY_THE_ONE),
    ],
    ids=lambda value: "" if "#" in str(value) else None,
)
def test_occluded_digits(rule, hidden_rows, fill, recalled):
    """Hagan, chapter 7. The lower rows are made unknown (0), or off (-1)."""
    model = models.AutoAssociator(rule=rule).fit(images(DIGITS).reshape(3, 30))
    probes = images(DIGITS)
    probes[:, -hidden_rows:] = fill
    assert model.predict(probes.reshape(3, 30)).tolist() == images(recalled).reshape(3, 30).tolist()


def test_hopfield():
    """Fausett, chapter 3: units of 0 and 1, with the probe held as an input."""
    stored = [1, 1, 1, 0]
    probe = [0, 0, 1, 0]
    model = models.Hopfield(units="binary", hold_input=True, order=[0, 3, 2, 1]).fit([stored])
    assert model.weights_.tolist() == [[0, 1, 1, -1], [1, 0, 1, -1], [1, 1, 0, -1], [-1, -1, -1, 0]]
    assert model.predict([probe]).tolist() == [stored]

    trace = cbd.simulate(model.settling_diagram_, 9, inputs={"p": probe}, stop="done")
    row = 0  # the trace has a row for each change, and the textbook one for each visit
    for visited, net, state, energy in [
        (0, 1, [1, 0, 1, 0], -2),
        (3, -2, [1, 0, 1, 0], -2),
        (2, 2, [1, 0, 1, 0], -2),
        (1, 2, [1, 1, 1, 0], -4),
    ]:
        assert trace["net"][row, visited] == net
        if trace["state"][row].tolist() != state:
            row += 1
        assert trace["state"][row].tolist() == state
        assert trace["energy"][row] == energy
    assert row == trace.steps - 1


def test_the_order_of_visits_decides_what_hopfield_recalls():
    """UCLA's notes."""
    w = models.Hopfield(rule="hebb").fit([[0, 1, 1, 0, 1], [1, 0, 1, 0, 1]]).weights_
    assert w.tolist() == [
        [0, -2, 0, 0, 0],
        [-2, 0, 0, 0, 0],
        [0, 0, 0, -2, 2],
        [0, 0, -2, 0, -2],
        [0, 0, 2, -2, 0],
    ]
    for order, recalled in [
        ([1, 3, 2, 4, 0], [1, 0, 1, 0, 1]),
        ([2, 0, 4, 1, 3], [0, 1, 1, 0, 1]),
    ]:
        d = hopfield.recall(hopfield.settling(w, order, binary=True))
        assert cbd.simulate(d, inputs={"p": [[1, 1, 1, 1, 1]]})["recalled"].tolist() == [recalled]


def test_fixed_weight_networks():
    """Hagan, chapter 3: a perceptron, a Hamming network and a Hopfield one all see an orange."""
    probe = [-1, -1, -1]
    d = perceptron.recall([[0, 1, 0]], [0])
    assert cbd.simulate(d, inputs={"x": [ORANGE, APPLE, probe]})["winner"].tolist() == [0, 1, 0]

    d = cbd.Diagram()
    p = d.input("p", 3)
    a = d.output("hamming", d.delay("a", [ORANGE, APPLE] @ p + 3))
    a.next = cbd.relu([[1, -0.5], [-0.5, 1]] @ a)
    s = d.delay("s", p)
    net = np.diag([0.2, 1.2, 0.2]) @ s + np.array([0.9, 0, -0.9])
    s.next = d.output("hopfield", cbd.clip(net, -1, 1))
    trace = cbd.simulate(d, 3, inputs={"p": probe})
    assert_close(trace["hamming"], [[4, 2], [3, 0], [3, 0]])
    assert_close(trace["hopfield"], [[0.7, -1, -1], [1, -1, -1], [1, -1, -1]])


def test_the_winner_moves_toward_the_sample():
    trace = cbd.simulate(competitive.training([[0, 0]]), inputs={"x": [[1, 0]]})
    assert trace.final["W"].tolist() == [[0.5, 0]]


def test_competitive():
    """Fausett, example 4.4. The rate starts at 0.6, and is halved after each epoch."""
    x = [[1, 1, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0], [0, 0, 1, 1]]
    start = [[0.2, 0.6, 0.5, 0.9], [0.8, 0.4, 0.7, 0.3]]
    distances = [[1.86, 0.98], [0.66, 2.2768], [1.8656, 0.6768], [0.7056, 2.724288]]
    after_epoch = {
        1: [[0.032, 0.096, 0.68, 0.984], [0.968, 0.304, 0.112, 0.048]],
        2: [[0.01568, 0.04704, 0.6332, 0.99216], [0.98432, 0.35896, 0.05488, 0.02352]],
        100: [
            [0.008327046305593, 0.02498113891678, 0.5823016022777, 0.9958364768472],
            [0.9916729536944, 0.4135348745695, 0.02914466206958, 0.01249056945839],
        ],
    }

    d = competitive.training(start)
    rates = {"rate": 0.6, "final rate": 0.6}
    trace = cbd.simulate(d, inputs={"x": x}, parameters=rates, record=["winner", "distances"])
    assert trace["winner"].tolist() == [1, 0, 1, 0]
    assert_close(trace["distances"], distances)
    for model in [
        models.Competitive(n_units=2, initial_weights=start),
        models.SOM(shape=(1, 2), neighbourhood="bubble", radius=0.5, initial_weights=start),
    ]:
        for epoch in range(1, 101):
            rate = 0.6 * 0.5 ** (epoch - 1)
            model.set_params(learning_rate=rate, final_learning_rate=rate).partial_fit(x)
            if epoch in after_epoch:
                assert_close(model.weights_, after_epoch[epoch])


def test_lvq_starts_on_each_classes_first_sample():
    """OpenGenus."""
    x = [[1, 0, 0, 1], [1, 1, 1, 1]]
    assert models.LVQ(prototypes_per_class=1).partial_fit(x, [1, 2]).weights_.tolist() == x


def test_lvq():
    """Fausett, chapter 4. The last sample repels a prototype of the other class."""
    model = models.LVQ(prototypes_per_class=1, learning_rate=0.1, final_learning_rate=0.1)
    model.partial_fit([[1, 1, 0, 0], [0, 0, 0, 1]], [1, 2])
    for x, label, weights in [
        ([0, 0, 1, 1], 2, [[1, 1, 0, 0], [0, 0, 0.1, 1]]),
        ([1, 0, 0, 0], 1, [[1, 0.9, 0, 0], [0, 0, 0.1, 1]]),
        ([0, 1, 1, 0], 2, [[1.1, 0.89, -0.1, 0], [0, 0, 0.1, 1]]),
    ]:
        assert_close(model.partial_fit([x], [label]).weights_, weights)


CORNERS = [[1, 1], [0, 1], [0, 0], [1, 0]]
XOR = [0, 1, 0, 1]


def test_rbf_with_a_centre_on_each_sample():
    """OpenGenus gives the method, and no numbers."""
    model = models.RBFRegressor(centres="samples", sigma=1, ridge=0, bias=False).fit(CORNERS, XOR)
    weights = [-3.035868276285, 3.423323895285, -3.035868276285, 3.423323895285]
    assert_close(model.weights_[0], weights)
    assert_close(model.predict(CORNERS), XOR)


def test_rbf_with_two_centres():
    """Haykin, chapter 5. His Gaussian is exp(-r^2)."""
    model = models.RBFRegressor(centres=[[1, 1], [0, 0]], sigma=np.sqrt(0.5), ridge=0)
    model.fit(CORNERS, XOR)
    assert_close(joined(model), [-2.502650301077, -2.502650301077, 2.841347188416])
    assert_close(model.predict(CORNERS), XOR)

    hidden = [
        [1, 0.1353352832366, 1],
        [0.3678794411714, 0.3678794411714, 1],
        [0.1353352832366, 1, 1],
        [0.3678794411714, 0.3678794411714, 1],
    ]
    inputs = {"x": CORNERS, "t": np.c_[XOR], "count": 4}
    trace = cbd.simulate(model.training_diagram_, 1, inputs=inputs, record="H")
    assert_close(trace["H"][0], hidden)

    model.set_params(sigma=1).fit(CORNERS, XOR)
    assert_close(joined(model), [-6.45919217157, -6.45919217157, 8.835396178066])


def test_one_step_of_backpropagation():
    """Hagan, chapter 11."""
    model = models.MLPRegressor(
        hidden_layer_sizes=2,
        activation="sigmoid",
        solver="sgd",
        momentum=0,
        alpha=0,
        epochs=1,
        learning_rate=0.2,  # twice his, since his cost has no factor of a half
        initial_weights=[[[-0.27, -0.41]], [[0.09], [-0.17]]],
        initial_bias=[[-0.48, -0.13], 0.48],
    )
    model.fit([[1]], [1.707106781187])
    assert_close(np.sqrt(2 * model.errors_[0]), 1.260824753097)
    assert_close(model.weights_[0][0], [-0.2650549067692, -0.419972199035])
    assert_close(model.bias_[0], [-0.4750549067692, -0.139972199035])
    assert_close(model.weights_[1][:, 0], [0.1708998874801, -0.07715599649973])
    assert_close(model.bias_[1], [0.7321649506194])


def test_backpropagation_with_and_without_frozen_biases():
    """Mazur, who leaves the biases as they are."""
    x = [0.05, 0.1]
    t = [0.01, 0.99]
    start1 = [[0.15, 0.2], [0.25, 0.3]]
    start2 = [[0.4, 0.45], [0.5, 0.55]]
    b1 = [0.35, 0.35]
    b2 = [0.6, 0.6]
    after1 = [[0.1497807161328, 0.1995614322655], [0.2497511436324, 0.2995022872647]]
    after2 = [[0.3589164797179, 0.4086661860762], [0.5113012702387, 0.561370121108]]

    d = cbd.Diagram("frozen biases")
    w1 = d.delay("W1", start1)
    w2 = d.delay("W2", start2)
    h = d.output("h", cbd.sigmoid(w1 @ x + b1))
    o = d.output("o", cbd.sigmoid(w2 @ h + b2))
    cost = d.output("E", ((o - t) ** 2).sum() / 2)
    g1, g2 = cbd.gradient(cost, [w1, w2])
    w1.next = w1 - 0.5 * g1
    w2.next = w2 - 0.5 * g2
    trace = cbd.simulate(d, 1)
    assert_close(trace["h"][0], [0.5932699921072, 0.5968843782598])
    assert_close(trace["o"][0], [0.7513650695523, 0.7729284653215])
    assert_close(trace.final["W1"], after1)
    assert_close(trace.final["W2"], after2)
    costs = cbd.simulate(d, 10_001)["E"]
    assert_close(costs[[0, 1, 10_000]], [0.29837110876, 0.2910277736936, 3.510187782979e-05])

    d = mlp.training([(np.transpose(start1), b1), (np.transpose(start2), b2)])
    inputs = {"x": [x], "t": [t], "count": 1}
    final = cbd.simulate(d, 1, inputs=inputs, parameters={"rate": 0.5}).final
    assert_close(final["layer 1/W"].T, after1)
    assert_close(final["layer 2/W"].T, after2)
    assert_close(final["layer 1/b"], [0.3456143226553, 0.3450228726474])
    assert_close(final["layer 2/b"], [0.5307507191857, 0.6190491182583])


def test_instar():
    """Hagan, associative learning. Once it has seen an orange, the measurements are enough."""
    d = cbd.Diagram("the unit's own output is its activity")
    measured = np.array(ORANGE)
    d.add("instar", instar.training([[0, 0, 0]]), measured)
    active = d.output("a", 3 * d.input("seen") + d["instar/W"][0] @ measured - 2 >= 0)
    d.connect(active[None], "instar.t")
    d.output("w", d["instar/W"].next[0])
    trace = cbd.simulate(d, inputs={"seen": [0, 1, 0]})
    assert trace["a"].tolist() == [0, 1, 1]
    assert trace["w"].tolist() == [[0, 0, 0], [1, -1, -1], [1, -1, -1]]


@pytest.mark.parametrize("rate, learned", [(1, [-1, -1, 1]), (0.2, [-0.2, -0.2, 0.2])])
def test_outstar(rate, learned):
    """Hagan, associative learning. A pineapple is seen three times, and measured the second."""
    nothing = [0, 0, 0]
    pineapple = [-1, -1, 1]
    d = cbd.Diagram("the pattern shown includes what is recalled")
    seen = d.input("seen")
    rates = {"rate": rate, "final rate": rate}
    d.add("outstar", outstar.training(np.zeros((3, 1))), seen[None], **rates)
    a = d.output("a", cbd.clip(d.input("measured", 3) + d["outstar/W"][:, 0] * seen, -1, 1))
    d.connect(a, "outstar.t")
    d.output("w", d["outstar/W"].next[:, 0])
    trace = cbd.simulate(d, inputs={"measured": [nothing, pineapple, nothing], "seen": [1, 1, 1]})
    assert_close(trace["a"], [nothing, pineapple, learned])
    assert_close(trace["w"], [nothing, learned, learned])
