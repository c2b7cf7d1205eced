import numpy as np
import pytest
from test_blocks import CASES, prepared
from test_events import ball

import cbd
from cbd import models
from cbd.models import autoassociator, kunzle

SMALL = [case for case in CASES if sum(np.prod(shape) for shape in case.values[0]) < 1000]
XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]


@pytest.mark.parametrize("shapes, build, truth", SMALL)
def test_every_block(shapes, build, truth):
    d, _, _, values = prepared(shapes, build)
    wires = cbd.expand(d)
    trace = cbd.simulate(wires, 1, inputs=values)
    np.testing.assert_allclose(trace["y"][0], truth(*values.values()), rtol=1e-11, atol=1e-14)
    whole = any(isinstance(node.block, cbd.Solve) for node in d.nodes)
    assert whole or not any(node.shape for node in wires.nodes)


def test_the_array_network_expands_to_kunzles():
    weights = np.outer(kunzle.P1, kunzle.P1) + np.outer(kunzle.P2, kunzle.P2)

    def neurons(d):
        return {
            name: sorted(node.block.kind for node in d.nodes if node.group is group)
            for name, group in d.groups.items()
        }

    wires = cbd.expand(autoassociator.recall(weights))
    assert neurons(wires) == neurons(kunzle.recall(weights))
    assert wires.names["neuron 2/W[1,3]"].role == "weight"
    assert cbd.simulate(wires, inputs={"p": [kunzle.PROBE]})["recalled"].tolist() == [kunzle.P1]


@pytest.mark.parametrize(
    "model",
    [
        models.MLPClassifier(hidden_layer_sizes=2, activation="sigmoid", batch_size=1),
        models.Perceptron(),
        models.SOM(shape=(2, 2)),
        models.LVQ(prototypes_per_class=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_network_learns_the_same_wire_by_wire(model):
    d = model.set_params(epochs=1, random_state=0).fit(*XOR).training_diagram_
    random = np.random.default_rng(0)
    inputs = {name: random.integers(0, 2, (9, *node.shape)) for name, node in d.inputs.items()}
    inputs |= {"count": 1} if "count" in inputs else {}
    wires = cbd.expand(d)
    np.testing.assert_allclose(*(cbd.simulate(x, inputs=inputs)["error"] for x in (wires, d)))
    homes = [node.group for node in wires.nodes if node.role == "weight"]
    assert all(group.name.startswith("neuron") for group in homes)


def test_a_loops_body_expands_too():
    model = models.Hopfield().fit([kunzle.P1])
    wires = cbd.expand(model.recall_diagram_)
    [body] = [node.block.body for node in wires.nodes if isinstance(node.block, cbd.Loop)]
    assert "neuron 4" in body.groups
    assert cbd.simulate(wires, inputs={"p": [kunzle.PROBE]})["recalled"].tolist() == [kunzle.P1]


def test_what_follows_from_a_neurons_state_belongs_to_it():
    d = cbd.Diagram()
    w = d.constant(1 - np.eye(4), "W").as_weight()
    state = d.delay("state", initial=d.input("p", 4))
    net = d.delay("net", initial=w @ d["p"])
    wanted = cbd.hardlimit(net).named("wanted")
    state.next = wanted
    net.next = net + w @ (wanted - state)
    wires = cbd.expand(d)
    assert {"neuron 3/net[2]", "neuron 3/wanted[2]", "neuron 3/state[2]"} <= set(wires.names)


def test_a_search_is_one_group_and_keeps_its_name():
    d = cbd.Diagram()
    x = d.input("x", 50)
    d.output("y", x[x.argmin().named("winner")])
    wires = cbd.expand(d)
    assert list(wires.groups) == ["argmin of 50", "take 1 of 50"]
    trace = cbd.simulate(wires, inputs={"x": [abs(np.arange(50) - 7) + 2]}, record="winner")
    assert (trace["winner"], trace["y"]) == (7, 2)


def test_loops_events_and_noise():
    d = ball()
    v = d.unknown("v", np.zeros(2))
    v.equals = d.output("v", [[0, 0.5], [0.25, 0]] @ v + d.noise("n", 2) * d["height"])
    first, second = (cbd.simulate(x, until=5) for x in (d, cbd.expand(d)))
    np.testing.assert_allclose(first["v"], second["v"])
    assert first.events == second.events


def test_too_large_a_diagram_is_refused():
    with pytest.raises(cbd.DiagramError, match="the limit is"):
        cbd.expand(autoassociator.training(1024))


def test_notebooks_show_diagrams_and_traces():
    d = ball()
    d.output("<b>", d.time)
    assert "<svg" in d._repr_svg_()
    assert "<svg" in models.Perceptron().fit(*XOR)._repr_mimebundle_()["image/svg+xml"]
    assert "<th>&lt;b&gt;" in cbd.simulate(d, 2)._repr_html_()


def test_an_expanded_state_still_answers_to_its_arrays_name():
    d = cbd.Diagram()
    w = d.delay("W", np.zeros((2, 3)))
    w.next = 2 * w
    start = np.arange(6.0).reshape(2, 3)
    final = cbd.simulate(cbd.expand(d), 2, initial={"W": start}).final
    assert (final["W"] == 4 * start).all() and final["W[1,2]"] == 20
