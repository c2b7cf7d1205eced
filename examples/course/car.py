"""The plant that the teacher hands out as an FMU: a car with a slow engine, and air drag.

cbd export car.py -o car.fmu
"""

import cbd

car = cbd.Diagram("car")
push = car.integrator("push")
push.derivative = (car.input("force") - push) / 0.3
speed = car.output("speed", car.integrator("speed"))
speed.derivative = push - speed * abs(speed)
