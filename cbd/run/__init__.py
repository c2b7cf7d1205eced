"""Running diagrams. Users call `simulation`, `sweeps`, `linearisation` and `steady`.

    simulate(d, until=2.5)
        setup       checks the settings, and gets the diagram's Program from the back ends
        times       chooses where the rows go
        driver      makes a Plan of how far to go, and calls a back end for one Chunk at a time
          feeds       gives it the values of inputs, parameters, noise and clocks
          timeline    knows the time of each row
          diagnosis   names the block at fault, if a step fails
        trace       is the result, with its `events`, its final `states` and its `recipe`

A tick is one of the times 0, dt, 2 dt and so on. A step evaluates the diagram once, and records
one row. As a rule there is one step a tick. But with dt = 1, the run above has three ticks, and
then a short fourth step to t = 2.5. A solver may also pause between ticks, in a step with no row.
"""
