"""The two scripts, for the networks that learn from tables."""

import re
from pathlib import Path

import numpy as np
import pytest
from sklearn import datasets
from test_scripts import rows_of

import cbd
from cbd.formats.model import load_model, save_model
from cbd.formats.tables import write_table
from cbd.models.saving.networks import ESTIMATORS
from cbd.models.scripts import run, train

PETS = "id,mass,legs,kind\n7,4,4,=cat\n8,5,4,=cat\n9,0.1,2,007\n10,0.2,2,007\n"


def figure(printed, words):
    """The last number on the line that has these words."""
    [line] = [line for line in printed.splitlines() if words in line]
    return float(re.findall(r"-?[\d.]*\d", line)[-1])


def save(path, x, y):
    write_table(path, [*(f"x{i}" for i in range(len(x.T))), "y"], zip(*x.T, y, strict=True))


@pytest.fixture
def pets(call):
    Path("pets.csv").write_text(PETS)
    call(train, "lvq", "pets.csv", "--ignore", "id", "--task", "classification", "-o", "m")


@pytest.mark.parametrize(
    "network, row, answer",
    [
        ("heteroassociator", "1,-1,?,-1", ["1", "-1"]),
        ("hebb", "1,1", ["1"]),
        ("perceptron", "-1,1", ["-1"]),
        ("adaline", "1 1", ["1"]),
        ("mlp", "0,1", ["1"]),
        ("rbf", "[1, 1]", ["0"]),
        ("lvq", "0,0,1,1", ["2"]),
        ("instar", "1,1,-1", ["apple"]),
        ("outstar", "0,0,1", ["-1", "-1", "1"]),
    ],
)
def test_the_classic_examples(network, row, answer, call):
    assert figure(call(train, network, "-o", "m"), "training rows") == 100
    call(run, "m", *row.split(), "-o", "out.csv")
    assert rows_of("out.csv")[1][: len(answer)] == answer


def test_the_classic_map_names_a_colour(call):
    assert "accuracy" not in call(train, "som", "-o", "m")
    call(run, "m", "250,10,0", "-o", "out.csv")
    assert [row[0] for row in rows_of("out.csv")] == ["resembles", "red"]


def test_the_competitive_layer_parts_fausetts_vectors(call):
    call(train, "competitive", "-o", "m")
    prototypes = sorted(load_model("m").arrays["prototypes"].tolist())
    np.testing.assert_allclose(prototypes, [[0, 0, 0.5, 1], [1, 0.5, 0, 0]], atol=0.02)


@pytest.mark.parametrize("network", sorted(set(ESTIMATORS) - {"outstar"}))
def test_unscaled_and_constant_columns(network, call):
    x, y = datasets.load_wine(return_X_y=True)  # the spreads differ 2,500-fold
    save("wine.csv", np.column_stack([x, np.full(len(x), 0.1)]), y)
    printed = call(train, network, "wine.csv", "--target", "y", "-o", "m")
    assert figure(printed, "held-out rows") > 90
    assert "Trained again on all the rows" in printed
    assert figure(call(run, "m", "wine.csv"), "Score") == figure(printed, "178 training rows")


@pytest.mark.parametrize("network", ["adaline", "mlp", "rbf", "heteroassociator"])
def test_noisy_values_are_not_overfitted(network, call):
    x, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    save("d.csv", x, y)
    printed = call(train, network, "d.csv", "-o", "m")
    assert "Task: regression" in printed
    assert figure(printed, "held-out") > 0.4
    model = load_model("m")
    answers = cbd.simulate(model.diagram, inputs=dict.fromkeys(model.diagram.inputs, x))["y"]
    assert np.sqrt(np.mean((answers[:, 0] - y) ** 2)) < 56


def test_a_map_answers_in_the_users_units(call):
    x = np.array([[1000, 0.1], [3000, 0.3]])
    np.savetxt("two.csv", x, delimiter=",")
    assert "scaled to mean 0" in call(train, "competitive", "two.csv", "--units", "2", "-o", "m")
    np.testing.assert_allclose(
        cbd.simulate(load_model("m").diagram, inputs={"x": x})["prototype"], x
    )


def test_rare_pixels_do_not_take_over_the_clusters(call):
    save("digits.csv", *datasets.load_digits(return_X_y=True))
    printed = call(train, "competitive", "digits.csv", "--target", "y", "--units", "10")
    assert figure(printed, "training rows") > 65  # plain standardising gives 38


def test_a_hebb_net_learns_from_zeros_and_ones(call):
    Path("gates.csv").write_text("a,b,and,or\n1,1,1,1\n1,0,0,1\n0,1,0,1\n0,0,0,0\n")
    assert "changed to -1/+1" in call(train, "hebb", "gates.csv", "--target", "3-4", "-o", "m")
    call(run, "m", "gates.csv", "-o", "out.csv")
    assert rows_of("out.csv") == [row[2:] for row in rows_of("gates.csv")]


def test_one_hot_columns_are_classes(call):
    Path("hot.csv").write_text("x,a,b,c\n1,1,0,0\n5,0,1,0\n9,0,0,1\n")
    assert "--target 2-4" in call(train, "lvq", "hot.csv")
    call(train, "lvq", "hot.csv", "--target", "2-4", "-o", "m")
    assert load_model("m").facts["classes"] == ["a", "b", "c"]
    assert "1 of 1 right" in call(run, "m", "6,0,1,0")


def test_the_task_is_guessed_and_can_be_forced(call):
    save("t.csv", np.arange(30.0)[:, None], np.arange(30) // 10 * 5)
    printed = call(train, "adaline", "t.csv", "-o", "m")
    assert "Task: classification" in printed
    assert "x0 looks like an ID" in printed
    assert load_model("m").facts["classes"] == ["0", "5", "10"]
    assert "Task: regression" in call(train, "adaline", "t.csv", "--task", "regression")
    Path("t.csv").write_text(Path("t.csv").read_text().replace("29,10", "29,1O"))
    assert "row 31, column 2 ('y'): '1O' is not" in call(train, "mlp", "t.csv", status=1)
    assert "1O (1)" in call(train, "mlp", "t.csv", "--task", "classification")


def test_a_seed_fixes_the_model(call):
    for name, seed in ("a0", "b0", "c1"):
        call(
            train, "mlp", "--seed", seed, "--hidden", "5,3", "--set", "activation=tanh", "-o", name
        )
    assert Path("a").read_bytes() == Path("b").read_bytes() != Path("c").read_bytes()
    assert load_model("a").diagram["network/layer 2/W"].shape == (5, 3)


@pytest.mark.parametrize(
    "text, options, scored",
    [
        ("note,Legs,kind,mass\nx,2,007,0.3\ny,4,=cat,6\n", [], True),
        ("legs,mass\n2,0.3\n4,6\n", [], False),
        ("id,mass,legs,kind\n1,0.3,2,?\n2,6,4,\n", [], False),
        ("0.3,2\n6,4\n", [], False),
        ("1,0.3,2,007\n2,6,4,=cat\n", [], True),
        ("1,0.3,2,007\n2,6,4,=cat\n", ["--ignore", "1"], True),
        ("1,0.3,2\n2,6,4\n", ["--ignore", "1"], False),
        ("007,0.3,2\n=cat,6,4\n", ["--target", "1"], True),
    ],
)
def test_columns_are_matched(text, options, scored, pets, call):
    Path("new.csv").write_text(text)
    assert ("2 of 2 right" in call(run, "m", "new.csv", "-o", "out.csv", *options)) == scored
    ids = [["id"], ["1"], ["2"]] if text.startswith("id") else [[], [], []]
    assert [row[:-1] for row in rows_of("out.csv")] == ids
    assert [row[-1] for row in rows_of("out.csv")] == ["prediction", "007", "'=cat"]


def test_skipped_rows_stay_and_strange_ones_are_noted(pets, call):
    Path("new.csv").write_text("mass,legs,kind\n0.3,2,007\n?,4,=cat\n600,4,cow\n")
    printed = call(run, "m", "new.csv", "--skip-missing", "-o", "out.csv")
    assert rows_of("out.csv") == [["prediction"], ["007"], [""], ["'=cat"]]
    assert all(part in printed for part in ["600 is far outside", "never saw", "1 of 2 right"])


@pytest.mark.parametrize(
    "script, words, message",
    [
        (run, "m 1,2,3", "with --target 3 or --ignore 1"),
        (run, "m 1", "takes 2 inputs: mass, legs"),
        (run, "m pets.csv --ignore legs", "has no column 'legs'"),
        (run, "m pets.csv pets.csv", "one table"),
        (run, "m absent.csv", "absent.csv does not exist"),
        (train, "mlp --rate -1", "--rate must be a number above 0"),
        (train, "adaline --rate 10", "Lower --rate from 10"),
        (train, "adaline --set learning_rate=10", "Lower learning_rate from 10"),
        (train, "som --set final_learning_rate=2", ": final_learning_rate must be a number"),
        (train, "som --set metric=epochs", "not 'epochs'"),
        (train, "som --rule sideways", "--rule is one of online, batch"),
        (train, "mlp typo.csv", "with --ignore 2. If it names a class, give --task classification"),
        (train, "mlp --epochs 0", "--epochs must be a whole number"),
        (train, f"competitive --units {10**20}", "--units"),
        (train, "mlp huge.csv", "cannot be scaled"),
        (train, "mlp --units 3", "--units does not apply to mlp"),
        (train, "rbf --epochs 3", "--epochs does not apply to rbf with --rule solve"),
        (train, "som --task regression", "does not apply to som"),
        (train, "som --set metric=round", "metric is one of"),
        (train, "mlp --set shuffle=false", "shuffle takes a value such as True"),
        (train, "mlp --set depth=3", "no setting 'depth'"),
        (train, "lvq pets.csv --target mass --ignore kind", "does not look like classes"),
        (train, "mlp pets.csv --target 2 --ignore mass", "both name mass"),
        (train, "mlp --ignore 1", "does not apply to the classic example"),
        (train, "mlp pets.csv --ignore 1-3", "no column left"),
    ],
)
def test_mistakes(script, words, message, pets, call):
    Path("typo.csv").write_text("1,2\n3,4\n5,6x\n")
    Path("huge.csv").write_text("1e308,1\n-1e308,2\n")
    assert message in call(script, *words.split(), "-o", "out", status=1)
    assert not Path("out").exists()


@pytest.mark.parametrize("network, row", [("som", "1,2,3"), ("hopfield", "#" * 25)])
def test_a_model_that_lacks_a_fact(network, row, call):
    call(train, network, "-o", "m")
    model = load_model("m")
    del model.facts["columns"]
    save_model(model, "m")
    assert "m, a damaged model: 'columns' is missing" in call(run, "m", row, status=1)


@pytest.mark.parametrize(
    "words, row, titles",
    [
        ("mlp", "1,2,3", ["Learning curve", "Decision regions", "$x^$"]),
        ("competitive --ignore b,c", "1", ["Decision regions"]),
        ("som --set topology=hexagonal", "1,2,3", ["U-matrix", "Component planes", "$x^$"]),
        ("rbf --ignore c,kind", "1", ["network"]),
        ("adaline --ignore kind", "1,2", ["prediction"]),
        ("heteroassociator --target b,c --ignore kind", "1", ["Recalled"]),
    ],
)
def test_plots(words, row, titles, call):
    Path("t.csv").write_text("a,b,c,kind\n1,0,0,$x^$\n2,1,1,_y\n3,0.0,1,_y\n4,1,0,$x^$\n")
    network, *options = words.split()
    options += ["--task", "regression"] * (network in ("rbf", "adaline"))
    call(train, network, "t.csv", *options, "-o", "m", "--plot", "trained.svg")
    assert all(title in Path("trained.svg").read_text("utf-8") for title in titles)
    call(run, "m", row, "--plot", "ran.png")
    assert Path("ran.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "file, words, least",
    [
        ("iris.data", "mlp", 90),
        ("breast-cancer-wisconsin.data", "rbf --ignore 1 --skip-missing", 95),
        ("air_quality.csv", "mlp --ignore Time", 0.97),
    ],
)
def test_tables_as_people_save_them(file, words, least, call, shared):
    network, *options = words.split()
    assert figure(call(train, network, shared / "tables" / file, *options), "held-out") > least
