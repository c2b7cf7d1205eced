"""Export a PID controller and a trolley as FMUs, and co-simulate them.

The controller's force reaches the trolley one step late. The smaller the step, the nearer the
result comes to that of the one diagram that holds both. This needs FMPy and a C compiler.
"""

from matplotlib.figure import Figure

import cbd

trolley = cbd.Diagram("trolley")
speed = trolley.integrator("speed")
speed.derivative = (trolley.input("force") - 5 * speed) / trolley.parameter("mass", 10)
trolley.output("position", cbd.integral(speed))

pid = cbd.Diagram("pid")
error = 10 - pid.input("position")
pid.output("force", 16 * error + cbd.integral(error) + 10 * cbd.derivator(error))

cbd.export(trolley, "trolley.fmu")
cbd.export(pid, "pid.fmu")


def closed_loop(controller, plant):
    d = cbd.Diagram("loop")
    position = d.output("position", d.add("plant", plant))
    d.connect(controller(position), "plant.force")
    return d


ax = Figure(figsize=(7, 4), layout="constrained").subplots()
two_fmus = closed_loop(cbd.load("pid.fmu"), cbd.load("trolley.fmu"))
for dt in [0.2, 0.1, 0.01]:
    trace = cbd.simulate(two_fmus, until=12, dt=dt)
    ax.plot(trace.time, trace["position"], label=f"two FMUs, dt = {dt}")
    print(f"Peak of two FMUs with dt = {dt}: {trace['position'].max():.3f}")

trace = cbd.simulate(closed_loop(pid, trolley), until=12, dt=0.01)
ax.plot(trace.time, trace["position"], "k--", linewidth=1, label="one diagram, dt = 0.01")
print(f"Peak of one diagram: {trace['position'].max():.3f}")
ax.set(title="The lag of co-simulation adds overshoot", xlabel="time", ylabel="position")
ax.legend()
ax.figure.savefig("cosimulation.png", dpi=150)
