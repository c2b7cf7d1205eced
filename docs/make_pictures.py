"""Regenerate the pictures in docs/pictures: python docs/make_pictures.py"""

from pathlib import Path

import numpy as np

import cbd
from cbd.models import (
    adaline,
    autoassociator,
    competitive,
    grossberg,
    hebb,
    heteroassociator,
    hopfield,
    instar,
    kunzle,
    lvq,
    mlp,
    outstar,
    perceptron,
    rbf,
    som,
)
from cbd.models.grid import Grid

PICTURES = Path(__file__).parent / "pictures"
W, B = np.zeros((2, 3)), np.zeros(2)
XOR = [(np.full((2, 2), 8.0), np.array([-4.0, -12])), (np.array([[8.0], [-8]]), np.array([-4.0]))]
LETTERS = np.outer(kunzle.A, kunzle.A) + np.outer(kunzle.B, kunzle.B)
PIXELS = {"I": (5, 3), "O": (5, 3)}
GRID = Grid((4, 4))
UNITS = np.ones((16, 3))  # units that are points do not start at 0
CENTRES = np.zeros((4, 3))
HIDDEN = np.zeros((2, 4))
MEMORY = np.outer(kunzle.P1, kunzle.P1)
NETWORKS = {  # training, and recall
    "adaline": (adaline.training(W, B), adaline.recall(W, B, classify=False)),
    "autoassociator": (autoassociator.training(4), autoassociator.recall(MEMORY)),
    "competitive": (competitive.training(UNITS[:2]), competitive.recall(W)),
    "hebb": (hebb.training(W, B), hebb.recall(W, B)),
    "heteroassociator": (heteroassociator.training(3, 2), heteroassociator.recall(W)),
    "hopfield": (hopfield.training(4), hopfield.recall(hopfield.settling(MEMORY, range(4)))),
    "instar": (instar.training(W), instar.recall(W)),
    "lvq": (lvq.training(UNITS[:2], [0, 1]), lvq.recall(W, [0, 1])),
    "mlp": (mlp.training(XOR, batch=4), mlp.recall(XOR)),
    "outstar": (outstar.training(W), outstar.recall(W)),
    "perceptron": (perceptron.training(W, B), perceptron.recall(W, B)),
    "rbf": (rbf.lms_training(CENTRES, 1, HIDDEN, B), rbf.recall(CENTRES, 1, HIDDEN, B)),
    "som": (som.training(UNITS, GRID), som.recall(UNITS, GRID)),
}


def picture(name, diagram, inputs=None, **options):
    trace = inputs and cbd.simulate(diagram, inputs=inputs, record=True)
    cbd.draw(diagram, PICTURES / f"{name}.svg", values=trace, **options)
    return trace


def savings():
    d = cbd.Diagram("Savings")
    balance = d.output("balance", d.delay("balance", initial=100))
    balance.next = 1.05 * balance + d.input("deposit")
    return d


def pid_loop():
    d = cbd.Diagram("PID loop")
    position = d.integrator("position")
    error = (cbd.step(d, at=1) - position).named("error")
    force = cbd.saturation(cbd.pid(error, kp=4, ki=2, kd=0.5), -3, 3).named("force")
    position.derivative = cbd.transfer_function(force, [2], [1, 2]).named("speed")
    d.output("position", position)
    return d


def cruise_control():
    d = cbd.Diagram("cruise control")
    speed = d.integrator("speed")
    error = (d.parameter("goal", 25) - speed).named("error")
    force = cbd.pid(error, kp=800, ki=40, low=0, high=4000).named("force")
    speed.derivative = (force - 50 * speed) / 1000
    d.output("speed", speed)
    return d


def hopfield_rule(weights):
    d = cbd.Diagram("Hopfield, neuron by neuron")
    state = d.output("state", d.delay("state", initial=d.input("p", len(weights))))
    state.next = cbd.hardlimit(d.constant(weights, "W").as_weight() @ state)
    return d


def cooling():
    d = cbd.Diagram("Cooling, by RK4")
    heat = d.output("temperature", d.integrator("last", initial=90))
    heat.derivative = 0.1 * (20 - heat)
    return d


def ball():
    d = cbd.Diagram("A bouncing ball's solver")
    height = d.output("height", d.integrator("last height", initial=10))
    speed = d.integrator("last speed")
    height.derivative = speed
    speed.derivative = -9.81
    d.event("bounce", height, "falling", reset={speed: -0.8 * speed})
    return d


if __name__ == "__main__":
    patterns = kunzle.pixel_inputs("x", kunzle.P1) | kunzle.pixel_inputs("y", kunzle.P2)
    weights = kunzle.weights_of(picture("kunzle_training", kunzle.training(), patterns), 4)
    picture("kunzle_recall", kunzle.recall(weights), kunzle.pixel_inputs("I", kunzle.PROBE))
    letter = kunzle.pixel_inputs("I", kunzle.A)
    picture("kunzle_letters", kunzle.recall(LETTERS), letter, pictures=PIXELS)
    picture("xor", cbd.expand(mlp.recall(XOR)), {"x[0]": [1], "x[1]": [0]})
    picture("hopfield_neurons", cbd.expand(hopfield_rule(weights - 2 * np.eye(4))))
    backward = [f"{box}/gradient" for box in ("gradients 1", "gradients 2", "back to layer 1")]
    picture("mlp_backward", mlp.training(XOR, batch=4), open=backward)
    picture("grossberg", grossberg.training(UNITS[:2]))
    picture("savings", savings(), {"deposit": [10, 20, 30]})
    picture("pid", pid_loop())
    picture("cruise", cruise_control())
    picture("rk4", cbd.rewritten(cooling(), "rk4"))
    picture("solver", cbd.rewritten(ball()))
    for name, (training, recall) in NETWORKS.items():
        picture(name, training)
        picture(f"{name}_recall", recall)
