"""What the scripts say of a network: scores, probabilities, weights and local minima."""

import csv
from pathlib import Path

import numpy as np
import pytest
from test_scripts import rows_of
from test_scripts_tables import figure
from test_scripts_words import column, fields, save

from cbd.models.saving.networks import ESTIMATORS, MEMORIES
from cbd.models.scripts import run, train


def coin_flips():
    rng = np.random.default_rng(0)
    inputs = {f"x{i}": rng.normal(size=100) for i in range(20)}
    save("t.csv", inputs | {"side": rng.permutation(["heads"] * 60 + ["tails"] * 40)})


def test_coin_flips_do_not_pass_for_learning(call):
    coin_flips()
    printed = call(train, "mlp", "t.csv", "-o", "m", "--plot", "p.svg")
    assert figure(printed, "held-out") < 75
    assert printed.count("Always guessing the commonest class, heads, gets 60.0%") == 2
    assert "held-out" in Path("p.svg").read_text("utf-8")
    assert "on the rows that it was trained on" in call(run, "m", "t.csv")
    Path("some.csv").write_text("\n".join(Path("t.csv").read_text().splitlines()[:5]))
    assert "Score:" in call(run, "m", "some.csv")


@pytest.mark.parametrize("shares", [[0.25, 0.75], [0.5, 0.125, 0.375]])
def test_probabilities_are_the_classes_shares_where_inputs_tell_nothing(shares, call):
    kinds = np.repeat(list("abc")[: len(shares)], np.multiply(shares, 32).astype(int))
    save("t.csv", {"x": [2] * 32, "kind": kinds})
    assert "same inputs but other targets" in call(train, "mlp", "t.csv", "-o", "m")
    call(run, "m", "2", "-o", "out.csv")
    header, row = rows_of("out.csv")
    assert header == ["prediction", "P(a)", "P(b)", "P(c)"][: len(shares) + 1]
    np.testing.assert_allclose(np.array(row[1:], float), shares, atol=0.01)


def test_each_unit_of_a_pattern_has_its_probability(call):
    Path("gates.csv").write_text("a,b,and,or\n1,1,1,1\n1,0,0,1\n0,1,0,1\n0,0,0,0\n")
    call(train, "mlp", "gates.csv", "--target", "3-4", "-o", "m")
    call(run, "m", "1,0", "-o", "out.csv")
    header, row = rows_of("out.csv")
    assert header == ["and", "or", "P(and)", "P(or)"]
    np.testing.assert_allclose(np.array(row, float), [0, 1, 0, 1], atol=0.01)


def test_the_hebb_net_prints_the_textbooks_weights(call):
    lines = [line.split() for line in call(train, "hebb", "--weights", "w.csv").splitlines()]
    assert ["and=1", "-2", "2", "2"] in lines
    assert rows_of("w.csv") == [
        ["layer", "unit", "bias", "x1", "x2"],
        ["output", "and=1", "-2", "2", "2"],
    ]


@pytest.mark.parametrize("network", [*MEMORIES, *ESTIMATORS])
def test_every_network_writes_its_weights(network, call):
    call(train, network, "-o", "m", "--weights", "trained.csv")
    call(run, "m", "--weights", "loaded.csv")
    header, *rows = rows_of("trained.csv")
    assert rows_of("loaded.csv") == [header, *rows]
    assert {len(row) for row in rows} == {len(header)}
    assert rows[-1][0] in ("output", "prototypes", "unscaling")


def test_the_weights_file_is_enough_to_compute_an_answer(call):
    save("t.csv", fields(40))
    options = ["--hidden", "4,3", "--set", "activation=tanh", "--epochs", "5"]
    call(train, "mlp", "t.csv", *options, "-o", "m", "--weights", "w.csv")
    call(run, "m", "sand,True,6", "-o", "out.csv")

    with Path("w.csv").open(encoding="utf-8-sig") as file:
        centre, spread, *units, mean, unit = csv.DictReader(file)
    row = {"soil=clay": 0, "soil=loam": 0, "soil=sand": 1, "watered=True": 1, "rain": 6}
    values = {name: (x - float(centre[name])) / float(spread[name]) for name, x in row.items()}
    for each in units:
        net = float(each["bias"]) + sum(float(each[k] or 0) * x for k, x in values.items())
        values[each["unit"]] = np.tanh(net)
    [answer] = column("out.csv", "prediction")
    assert float(answer) == pytest.approx(net * float(unit["harvest"]) + float(mean["harvest"]))


def test_two_hidden_units_solve_xor_or_say_why_not(call):
    stuck = 0
    for seed in range(4):
        printed = call(train, "mlp", "--hidden", "2", "--seed", seed, "--starts", "1")
        assert ("local minimum" in printed) == (figure(printed, "training rows") < 100)
        stuck += "local minimum" in printed
    assert stuck
    assert figure(call(train, "mlp", "--hidden", "2"), "training rows") == 100
    assert "local minimum" not in call(train, "mlp", "--hidden", "2", "--epochs", "3")


def test_early_stopping_and_the_validation_curve(call):
    coin_flips()
    options = ["--early-stopping", "--validation", "0.3", "--patience", "4"]
    printed = call(train, "mlp", "t.csv", *options, "--plot", "p.svg")
    best = figure(printed, "set aside for validation")
    assert f"for {best + 4:g} epochs" in printed
    assert "validation" in Path("p.svg").read_text("utf-8")
    assert "only with --early-stopping" in call(train, "mlp", "--patience", "4", status=1)


def test_a_plain_plot_has_a_validation_curve_and_leaves_the_model_alone(call):
    save("t.csv", fields(60))
    call(train, "mlp", "t.csv", "--epochs", "5", "-o", "plain")
    call(train, "mlp", "t.csv", "--epochs", "5", "-o", "plotted", "--plot", "p.svg")
    assert "validation" in Path("p.svg").read_text("utf-8")
    assert Path("plain").read_bytes() == Path("plotted").read_bytes()


def test_noise_gets_the_stronger_decay_whatever_the_seed(call):
    rng = np.random.default_rng(0)
    save("t.csv", {name: rng.normal(size=80) for name in "abcd"} | {"t": ["no", "yes"] * 40})
    for seed in range(4):
        assert "alpha=0.1" in call(train, "mlp", "t.csv", "--seed", seed, "--epochs", "200")


@pytest.mark.parametrize("weights, share", [("balanced", 0.5), ("rare=9", 0.75), ("usual=3", 0.1)])
def test_class_weights_move_the_probabilities(weights, share, call):
    save("t.csv", {"x": [2] * 32, "kind": ["rare"] * 8 + ["usual"] * 24})
    call(train, "mlp", "t.csv", "--class-weight", weights, "-o", "m")
    call(run, "m", "2", "-o", "out.csv")
    assert float(column("out.csv", "P(rare)")[0]) == pytest.approx(share, abs=0.01)
    assert "no class 'odd'" in call(train, "mlp", "t.csv", "--class-weight", "odd=2", status=1)


@pytest.mark.parametrize(
    "text, weights",
    [
        ("a,b,t\n1,-1,1\n", [["1", "1", "-1"]]),
        ("a,b,t\n1,-1,-1\n", [["-1", "-1", "1"]]),
        ("a,b,t,u\n1,-1,1,-1\n", [["1", "1", "-1"], ["-1", "-1", "1"]]),
    ],
)
def test_a_hebb_net_learns_one_pattern(text, weights, call):
    Path("t.csv").write_text(text)
    printed = call(
        train, "hebb", "t.csv", "--target", f"3-{2 + len(weights)}", "--weights", "w.csv"
    )
    assert figure(printed, "training row") == 100
    assert [row[2:] for row in rows_of("w.csv")[1:]] == weights


def test_a_map_with_no_neighbourhood_and_a_random_start(call):
    Path("t.csv").write_text("1,1,0,0\n0,0,0,1\n1,0,0,0\n0,0,1,1\n")
    options = ["--shape", "1x2", "--radius", "0", "--set", "init=random"]
    call(train, "som", "t.csv", *options, "-o", "m")
    call(run, "m", "t.csv", "-o", "out.csv")
    a, b, c, d = column("out.csv", "winner")
    assert a == c != b == d


@pytest.mark.parametrize("row", ["0,1", "0,?"])
def test_the_picture_of_an_answer_shows_the_layers(row, call):
    call(train, "mlp", "--epochs", "1", "-o", "m")
    call(run, "m", row, "--draw", "d.svg")
    assert Path("d.svg").read_text("utf-8").count(">W<") == 2


def test_a_score_with_nothing_held_out_says_so(call):
    coin_flips()
    Path("few.csv").write_text("\n".join(Path("t.csv").read_text().splitlines()[:40]))
    assert "too few rows to hold any out" in call(train, "adaline", "few.csv")
    assert "too few rows" not in call(train, "adaline", "t.csv")
    assert "--starts does not apply" in call(train, "mlp", "t.csv", "--starts", "3", status=1)


def test_a_perceptron_that_does_not_converge_says_so(call):
    Path("xor.csv").write_text("0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    assert "did not converge" in call(train, "perceptron", "xor.csv")
    assert "did not converge" not in call(train, "perceptron")
