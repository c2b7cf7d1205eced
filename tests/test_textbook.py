"""The worked examples of ../shared/data/textbook.json, each through a diagram.

A textbook's own variant of a rule is built here as a small diagram.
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


class Case:
    def __init__(self, record):
        self.record, self.start = record, record.get("initial_weights")
        self.settings = record["parameters"]

    def __getattr__(self, name):
        return np.array(self.record["inputs"][name], dtype=float)

    def holds(self, **results):
        for name, result in results.items():
            expected, tolerance = self.record["expected"][name], self.record["tolerance"]
            np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance, err_msg=name)


@pytest.fixture
def case(textbook):
    return lambda name: Case(textbook[name])


def history(d, x, t, epochs=1, **parameters):
    """[W | b] of the first unit after each step."""
    inputs = {"x": np.tile(x, (epochs, 1)), "t": np.tile(t, epochs)[:, None]}
    trace = cbd.simulate(d, inputs=inputs, parameters=parameters, record=["W", "b"])
    w, b = (np.concatenate([trace[name][1:], [trace.final[name]]]) for name in "Wb")
    return np.hstack([w[:, 0], b])


def joined(model):
    return np.append(model.weights_, model.bias_)


def unit(x, t, start, change):
    """One unit whose weights move by change(net, t) * x. Its weights after each step."""
    d = cbd.Diagram()
    w, sample = d.delay("w", start), d.input("x", len(start))
    w.next = d.output("w", w + change(w @ sample, d.input("t")) * sample)
    return cbd.simulate(d, inputs={"x": x, "t": t})["w"]


def with_ones(x):
    return np.column_stack([x, np.ones(len(x))])


@pytest.mark.parametrize(
    "name", ["opengenus_hebb_erratum", "fausett_hebb_and", "fausett_hebb_and_binary_fails"]
)
def test_hebb(name, case):
    c = case(name)
    model = models.HebbClassifier().fit(c.X, c.T)
    results = {
        "w_b": joined(model),
        "outputs": model.predict(c.X),
        "w_b_each_step": history(hebb.training([[0, 0]], [0]), c.X, c.T),
    }
    c.holds(**{key: value for key, value in results.items() if key in c.record["expected"]})


def test_perceptron(case):
    c = case("fausett_perceptron_and_bipolar")
    model = models.Perceptron(shuffle=False).fit(c.X, c.T)
    c.holds(w_b=joined(model), epochs_including_clean_one=len(model.errors_))
    c.holds(w_b_each_epoch=history(perceptron.training([[0, 0]], [0]), c.X, c.T, 2)[3::4])

    c = case("fausett_perceptron_and_binary")
    x, t = np.tile(with_ones(c.X), (10, 1)), np.tile(c.T, 10)
    steps = unit(x, t, np.zeros(3), lambda net, t: (cbd.hardlimit(net, 0, 0.2) != t) * t)
    c.holds(w_b_each_epoch=steps[3::4])

    c = case("hagan_apple_orange_perceptron")
    d = perceptron.training([c.start[:3]], c.start[3:])
    c.holds(w_b_each_step=history(d, c.X, 2 * c.T - 1, 3))


@pytest.mark.parametrize("name", ["and_binary", "and_bipolar", "or_bipolar"])
def test_adaline(name, case):
    c = case(f"fausett_adaline_{name}")
    start = {"initial_weights": c.start[:2], "initial_bias": c.start[2]}
    model = models.AdalineClassifier(learning_rate=0.1, epochs=200, shuffle=False, **start)
    c.holds(lms_after_200_epochs=joined(model.fit(c.X, c.T)))
    d = adaline.training([c.start[:2]], c.start[2:])
    c.holds(lms_first_epoch_each_step=history(d, c.X, c.T, rate=0.1))
    solved = models.HeteroAssociator(rule="pseudoinverse").fit(with_ones(c.X) * 2, c.T * 2)
    c.holds(least_squares_w_b=solved.weights_[0])


def test_lms_without_a_bias(case):
    c = case("hagan_apple_orange_lms")
    steps = unit(np.tile(c.X, (50, 1)), np.tile(c.T, 50), c.start, lambda net, t: 0.4 * (t - net))
    c.holds(first_3_steps=steps[:3], final=steps[-1])


def test_associators(case):
    c = case("fausett_heteroassociator")
    w = cbd.simulate(heteroassociator.training(4, 2), inputs={"p": c.S, "t": c.T}).final["W"]
    net = cbd.simulate(heteroassociator.recall(w), inputs={"p": [*c.S, *c.probes]})["net"]
    model = models.HeteroAssociator().fit(c.S, c.T)
    c.holds(W=w, probe_outputs=net[4:] > 0, W_bipolar=model.weights_, outputs=model.predict(c.S))

    c = case("fausett_autoassociator")
    model = models.AutoAssociator().fit([c.s])
    nets = cbd.simulate(model.recall_diagram_, inputs={"p": c.probes})["net"]
    settling = models.Hopfield().fit([c.s]).settling_diagram_
    hollow = [cbd.simulate(settling, 1, inputs={"p": probe})["net"][0] for probe in c.probes]
    c.holds(W=model.weights_, nets=nets, nets_zero_diagonal=hollow)

    c = case("hagan_pseudoinverse")
    model = models.HeteroAssociator(rule="pseudoinverse").fit(c.X, c.T)
    c.holds(W=model.weights_, outputs=[model.predict(c.X)])
    c.holds(
        P_plus=models.HeteroAssociator(rule="pseudoinverse").fit(c.X, 2 * np.eye(2)).weights_ / 2
    )
    model = models.HeteroAssociator(rule="hebb").fit(c.X / 3**0.5, c.T)
    net = cbd.simulate(model.recall_diagram_, inputs={"p": c.X / 3**0.5})["net"]
    c.holds(hebb_W=model.weights_, hebb_outputs=net.T)


def test_occluded_digits(case):
    c = case("hagan_digits_occluded")
    checked = 0
    for name, expected in c.record["expected"].items():
        if "_bottom_" in name:
            rule, _, rows, _, _, fill = name.split("_")
            probes = np.where(np.arange(30) % 6 >= 6 - int(rows), float(fill), c.digits_0_1_2)
            recalled = models.AutoAssociator(rule=rule).fit(c.digits_0_1_2).predict(probes)
            assert recalled.tolist() == expected["outputs"], name
            checked += 1
    assert checked >= 4


def test_hopfield(case):
    c = case("fausett_hopfield")
    model = models.Hopfield(units="binary", hold_input=True, order=c.settings["order"])
    c.holds(final=model.fit([c.stored]).predict([c.probe])[0], W=model.weights_)
    trace = cbd.simulate(model.settling_diagram_, 9, inputs={"p": c.probe}, stop="done")
    row = 0  # the trace has a row for each change, and the textbook one for each visit
    for visit in c.record["expected"]["steps"]:
        assert trace["net"][row, visit["unit"]] == visit["net"]
        row += trace["state"][row].tolist() != visit["state"]
        assert (trace["state"][row].tolist(), trace["energy"][row]) == (
            visit["state"],
            visit["energy"],
        )
    assert row == trace.steps - 1

    c = case("ucla_hopfield_order")
    w = models.Hopfield(rule="hebb").fit(c.stored).weights_
    for order, key in [("order", "final"), ("other_order", "final_other_order")]:
        d = hopfield.recall(hopfield.settling(w, c.settings[order][:5], binary=True))
        c.holds(W=w, **{key: cbd.simulate(d, inputs={"p": [c.probe]})["recalled"][0]})


def test_fixed_weight_networks(case):
    c = case("hagan_apple_orange_recall")
    line, hamming, loop = (c.start[name] for name in ("perceptron", "hamming", "hopfield"))
    d = perceptron.recall([line["W"]], [line["b"]])
    on = cbd.simulate(d, inputs={"x": [c.orange, c.apple, c.probe]})["winner"]
    d = cbd.Diagram()
    p = d.input("p", 3)
    a = d.output("hamming", d.delay("a", hamming["W1"] @ p + hamming["b"]))
    a.next = cbd.relu(hamming["W2"] @ a)
    s = d.delay("s", p)
    s.next = d.output("hopfield", cbd.clip(loop["W"] @ s + loop["b"], -1, 1))
    c.holds(perceptron_orange_apple_probe=2 * on - 1, **cbd.simulate(d, 3, inputs={"p": c.probe}))


def test_competitive(case):
    c = case("som_seed_sign_erratum")
    c.holds(w=cbd.simulate(competitive.training([c.start]), inputs={"x": [c.x]}).final["W"][0])

    c = case("fausett_kohonen")
    rates = {"rate": 0.6, "final rate": 0.6}
    d, watched = competitive.training(c.start), ["winner", "distances"]
    trace = cbd.simulate(d, inputs={"x": c.X}, parameters=rates, record=watched)
    c.holds(winners_epoch1=trace["winner"], squared_distances_epoch1=trace["distances"])
    for model in [
        models.Competitive(n_units=2, initial_weights=c.start),
        models.SOM(shape=(1, 2), neighbourhood="bubble", radius=0.5, initial_weights=c.start),
    ]:
        after = [
            model.set_params(learning_rate=r, final_learning_rate=r).partial_fit(c.X).weights_
            for r in 0.6 * 0.5 ** np.arange(100)
        ]
        c.holds(W_epoch1=after[0], W_epoch2=after[1], W_epoch100_halving=after[-1])


def test_lvq(case):
    settings = {"prototypes_per_class": 1, "learning_rate": 0.1, "final_learning_rate": 0.1}
    c = case("opengenus_lvq_init")
    c.holds(W_prototypes_as_columns=models.LVQ(**settings).partial_fit(c.X, c.labels).weights_.T)
    c = case("fausett_lvq")
    model = models.LVQ(**settings).partial_fit(c.start, [1, 2])
    c.holds(
        W_each_step=[
            model.partial_fit([x], [t]).weights_ for x, t in zip(c.X, c.labels, strict=True)
        ]
    )


def test_rbf(case):
    c = case("opengenus_rbf_xor")
    model = models.RBFRegressor(centres="samples", sigma=1, ridge=0, bias=False).fit(c.X, c.T)
    c.holds(w=model.weights_[0], outputs=model.predict(c.X))
    c = case("haykin_rbf_xor")
    model = models.RBFRegressor(centres=c.settings["centres"], sigma=0.5**0.5, ridge=0)
    c.holds(w_b=joined(model.fit(c.X, c.T)), outputs=model.predict(c.X))
    inputs = {"x": c.X, "t": c.T[:, None], "count": 4}
    c.holds(G=cbd.simulate(model.training_diagram_, 1, inputs=inputs, record="H")["H"][0])
    c.holds(w_b_if_sigma_is_1=joined(model.set_params(sigma=1).fit(c.X, c.T)))


def test_backpropagation(case):
    c = case("hagan_backprop_1_2_1")
    w = c.start
    model = models.MLPRegressor(
        hidden_layer_sizes=2, activation="sigmoid", solver="sgd", momentum=0, alpha=0, epochs=1,
        learning_rate=0.2,  # his cost has no factor of a half
        initial_weights=[[w["W1"]], np.c_[w["W2"]]], initial_bias=[w["b1"], w["b2"]],
    ).fit([[c.p]], [c.t])  # fmt: skip
    (w1, w2), (b1, b2) = model.weights_, model.bias_
    c.holds(W1=w1[0], b1=b1, W2=w2[:, 0], b2=b2[0], e=(2 * model.errors_[0]) ** 0.5)

    c = case("mazur_backprop")
    w = c.start
    d = cbd.Diagram("frozen biases")
    w1, w2 = d.delay("W1", w["W1"]), d.delay("W2", w["W2"])
    h = d.output("h", cbd.sigmoid(w1 @ c.x + w["b1"]))
    cost = d.output("E", ((d.output("o", cbd.sigmoid(w2 @ h + w["b2"])) - c.t) ** 2).sum() / 2)
    g1, g2 = cbd.gradient(cost, [w1, w2])
    w1.next, w2.next = w1 - 0.5 * g1, w2 - 0.5 * g2
    trace = cbd.simulate(d, 10_001)
    c.holds(h=trace["h"][0], o=trace["o"][0], E=trace["E"][0], **cbd.simulate(d, 1).final)
    c.holds(E_after_1=trace["E"][1], E_after_10000=trace["E"][-1])
    d = mlp.training([(np.transpose(w[f"W{i}"]), w[f"b{i}"]) for i in (1, 2)])
    inputs = {"x": [c.x], "t": [c.t], "count": 1}
    final = cbd.simulate(d, 1, inputs=inputs, parameters={"rate": 0.5}).final
    for i in (1, 2):
        np.testing.assert_allclose(
            final[f"layer {i}/b"], c.record["expected"]["if_biases_learn"][f"b{i}"]
        )
        c.holds(**{f"W{i}": final[f"layer {i}/W"].T})


def test_instar(case):
    c = case("hagan_instar")
    d = cbd.Diagram("the unit's own output is its activity")
    d.add("instar", instar.training([c.start]), c.p)
    active = d.output("a", 3 * d.input("p0") + d["instar/W"][0] @ c.p - 2 >= 0)
    d.connect(active[None], "instar.t")
    d.output("w", d["instar/W"].next[0])
    trace = cbd.simulate(d, inputs={"p0": c.p0})
    c.holds(a=trace["a"], w_each_step=trace["w"])


@pytest.mark.parametrize("rate", [1, 0.2])
def test_outstar(rate, case):
    c = case(f"hagan_outstar_rate_{rate}")
    d = cbd.Diagram("the pattern shown includes what is recalled")
    p = d.input("p")
    d.add("outstar", outstar.training(np.c_[c.start]), p[None], rate=rate, **{"final rate": rate})
    a = d.output("a", cbd.clip(d.input("p0", 3) + d["outstar/W"][:, 0] * p, -1, 1))
    d.connect(a, "outstar.t")
    d.output("w", d["outstar/W"].next[:, 0])
    trace = cbd.simulate(d, inputs={"p0": c.p0, "p": c.p})
    c.holds(a=trace["a"], w_each_step=trace["w"])
