"""W5 for the peers that take equations, not blocks."""


def pid_loop(kp, y, v, area, lag):
    error = 1 - y
    change = error - lag
    return v, kp * error + area + change - v - y, error, 10 * change
