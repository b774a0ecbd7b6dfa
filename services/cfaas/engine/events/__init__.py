"""Events in a context: found and measured by a fit, then weighed, removed and cited by answers.

`engine.fit.events` leaves a `FittedEvents` in the model. `runtime` applies memory's weights to a
question's rows. The types that memory and the engine exchange are in `engine.ports`.
"""
