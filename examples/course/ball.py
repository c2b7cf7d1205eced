"""A bouncing ball. Each bounce is an event, located between the ticks, that reverses its speed."""

import cbd

d = cbd.Diagram("ball")
height = d.integrator("height", initial=10)
speed = d.integrator("speed")
height.derivative = speed
speed.derivative = -9.81
d.event("bounce", height, "falling", reset={speed: -0.8 * speed})
d.output("height", height)

if __name__ == "__main__":
    trace = cbd.simulate(d, until=10.4, dt=0.005)
    for number, event in enumerate(trace.events, 1):
        print(f"Bounce {number}: {event.time:.9f}")
    ax = trace.plot()
    ax.set(title="A ball that keeps 80% of its speed", xlabel="time (s)", ylabel="height (m)")
    ax.figure.savefig("ball.png", dpi=150)
