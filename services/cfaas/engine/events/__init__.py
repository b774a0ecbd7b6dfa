"""Events in a context: found and measured by a fit, then weighed, removed and cited by answers.

A fit runs `fitting`, which leaves a `FittedEvents` in the model. `recalling` turns what memory says
of a question into nudges on its rows, and `citing` and `slots` explain each event's part.
"""
