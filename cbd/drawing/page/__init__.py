"""The page that runs a diagram: one HTML file with drawings, numbers and code.

`writing` puts the file together from these parts:

subdiagrams      The inside of each folded box, as a diagram to draw.
signals          The table of signals that the page can show, and where it finds each one.
recording        The trace, downsampled if it is large.
live             All that the browser needs to make the run again: steppers, inputs and a clock.
steppers         A program as JavaScript that computes one step.
slider_settings  Turns a number such as the 4 of `pid(error, kp=4)` into a parameter.
controls         The list of sliders and pixels.
lessons          The plane of a network that learns.
packing          Compresses numbers and code into text.

`notebooks` puts the page into a notebook. The browser's side is in static/; start at main.js.
A diagram that the browser cannot run raises CannotRun, and then the page replays the trace.
"""
