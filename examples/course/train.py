"""Tune a train's PID controller: follow the ideal speed, but do not topple the passenger."""

import time

import numpy as np
from matplotlib.figure import Figure

import cbd

TOTAL = 6073  # kg, the train with its passenger
PASSENGER = 73  # kg
DRAG = 3.2832  # N s^2 / m^2
SPRING = 300  # N / m; the passenger sways like a mass on a spring and a damper
DAMPER = 150  # N s / m
FALLS = 0.4  # m, the sway at which the passenger falls

d = cbd.Diagram("train", method="euler")
kp = d.parameter("Kp", 570)
ki = d.parameter("Ki", 9)
kd = d.parameter("Kd", 180)
speed = d.integrator("speed")
sway = d.integrator("sway")
sway_rate = d.integrator("sway rate")
ideal = cbd.lookup(d.time, [0, 10, 160, 200, 260], [0, 10, 4, 14, 6], interpolate=False)
error = ideal.named("ideal") - speed
force = kp * error + ki * cbd.integral(error) + kd * cbd.derivator(error)
speed.derivative = (force - DRAG * speed * speed) / TOTAL
sway.derivative = sway_rate
sway_rate.derivative = -(SPRING * sway + DAMPER * sway_rate) / PASSENGER - force / TOTAL

# A fall does not stop the run. Runs of equal length are computed side by side, which is faster.
fell = d.delay("fell", initial=0)
fell.next = d.output("fallen", fell | (abs(sway) > FALLS))
d.output("cost", cbd.integral(abs(error)))

grid = {"Kp": np.arange(300, 1050, 50), "Ki": np.arange(0, 30, 3), "Kd": np.arange(0, 450, 50)}
start = time.perf_counter()
runs = cbd.sweep(d, grid, until=350, dt=0.1, final_only=True)
print(f"{runs['cost'].size:,} runs took {time.perf_counter() - start:.2f} s.")

cost = np.where(runs["fallen"], np.inf, runs["cost"])
place = np.unravel_index(cost.argmin(), cost.shape)
best = {name: values[place] for name, values in runs.parameters.items()}
gains = ", ".join(f"{name} = {value:g}" for name, value in best.items())
print(f"Runs in which the passenger falls: {np.isinf(cost).sum()}")
print(f"Lowest cost, at {gains}: {cost.min():.2f}")

trace = cbd.simulate(d, until=350, dt=0.1, parameters=best, record=["ideal", "speed", "sway"])
figure = Figure(figsize=(11, 5), layout="constrained")
ax = figure.subplot_mosaic([["cost", "speed"], ["cost", "sway"]], width_ratios=[2, 3])
cells = ax["cost"].pcolormesh(grid["Kd"], grid["Kp"], cost[:, place[1]])
figure.colorbar(cells, label="cost: ∫ |speed error| dt (m)")
ax["cost"].plot(best["Kd"], best["Kp"], "w*", markersize=12)
ax["cost"].set(title=f"Ki = {best['Ki']:g}; grey where the passenger falls", facecolor="0.85")
ax["cost"].set(xlabel="Kd", ylabel="Kp")
ax["speed"].plot(trace.time, trace["ideal"], "k--", linewidth=1, label="ideal")
ax["speed"].plot(trace.time, trace["speed"], label="train")
ax["speed"].set(title=f"The best run: {gains}", ylabel="speed (m/s)", ylim=(-1, 16))
ax["speed"].legend()
ax["sway"].plot(trace.time, trace["sway"])
ax["sway"].hlines([-FALLS, FALLS], 0, 350, "tab:red", ":", label="falls")
ax["sway"].set(xlabel="time (s)", ylabel="passenger's sway (m)")
ax["sway"].legend(loc="lower right", bbox_to_anchor=(1, 0.07))
figure.savefig("train.png", dpi=150)
