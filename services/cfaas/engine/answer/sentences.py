"""The sentences of an answer's summary and warnings."""

from cfaas.messages import template

SUBJECTS = {
    "mean": template("Average {name}"),
    "sum": template("Total {name}"),
    "formula": template("Overall {name}"),
    "weighted": template("Weighted average {name}"),
    "max": template("The highest {name}"),
    "min": template("The lowest {name}"),
    "quantile": template("Percentile {level} of {name}"),
    "weighted_of_level": template("The weighted share of rows where {name} is {level}"),
    "mean_of_level": template("The share of rows where {name} is {level}"),
    "sum_of_level": template("The number of rows where {name} is {level}"),
}
SUMMARIES = {
    "increase": template(
        "{subject} would rise by {delta}{percent}, from {baseline} to {after} (95% interval {low}"
        " to {high})."
    ),
    "decrease": template(
        "{subject} would fall by {delta}{percent}, from {baseline} to {after} (95% interval {low}"
        " to {high})."
    ),
    "no_effect": template(
        "{subject} would stay at about {baseline} (95% interval of the change {low} to {high})."
    ),
    "cannot_tell": template(
        "{subject} is {baseline}, and the data cannot tell how it would change (95% interval {low}"
        " to {high})."
    ),
    "unreached": template(
        "{subject} is {baseline}, and the data cannot tell how it would change, as the spec gives"
        " the change, or a part of it, no way to it."
    ),
    "unbounded": template("{subject} is {baseline}, and the data cannot tell how it would change."),
    "recorded": template("{subject} was {baseline}."),
    "forecast": template("{subject} is forecast at {baseline} (95% interval {low} to {high})."),
}
ASSUMPTIONS = {
    "assume": template("{names} as given"),
    "last": template("{names} as in the last row"),
    "last_year": template("{names} as a year before"),
    "usual": template("the usual course of {names}"),
    "forecast": template("a forecast of {names}"),
}
LATE_SUMMARIES = {
    "increase": template(
        "{subject} would rise, but the deadline passed before the size was known."
    ),
    "decrease": template(
        "{subject} would fall, but the deadline passed before the size was known."
    ),
    "cannot_tell": template(
        "{subject} could not be worked out before the deadline, so we cannot tell how it changes."
    ),
}
WITHIN = template("That is over the first {steps} steps of each of {count} entities.")
AHEAD = template(
    "That is over the next {steps} steps of the {count} entities that are still there."
)
SURVIVORS = template("It allows for the change in how long entities stay.")
PER_PERIOD = template(
    "That is for each recorded period. To count the change in how long entities stay, ask for the"
    " sum, or give 'within'."
)
BEYOND_LIVES = template(
    "No entity has been seen for more than {longest} steps. After that, the chance of {name} is"
    " taken to stay as it was."
)
IN_SAFE_SCOPE = template("Narrowed to the context's safe scope: {summary}")
SCOPE_NARROWED = template(
    "All rows would cost more than the plan allows, so the question ran on the safe scope."
)

LABEL_IN_DOUBT = template(
    "The effect of {cause} depends on whether {name} also drives {outcome}, and the interval"
    " allows for both. Make {name} a condition if it does, or list the 'parents' of {outcome} if"
    " it does not."
)
GUESS_IN_DOUBT = template(
    "The effect of {cause} depends on the guess that {name} is a condition, and the interval"
    " allows for a wrong guess. Remove its 'guessed' if {cause} does not move it."
)
COLLINEAR = template("{name} only ever moved with {other}, so their effects cannot be told apart.")
AGAINST_DIRECTION = template(
    "The table moves {name} against a declared direction, so a cause is missing, and the effect"
    " may be larger than this."
)
WEAK_INSTRUMENT = template(
    "The instruments of {name} hardly move it (F = {strength}, and 10 is needed), so they cannot"
    " show its effect."
)
UNMODELLED = template(
    "The model takes one {column}'s {name} to do nothing to another's, so that part of the answer"
    " is an assumption. Give the learned outcome a 'spillover' across {column}."
)
HELD = template(
    "{others} moved closely with {name} in history, and is held as recorded here. If it follows"
    " {name}, make it a lever with 'parents' or a 'formula'."
)
NEVER_MOVED = template(
    "{name} never moved in these rows' history, so its effect cannot be learned."
)
CLIPPED = template("{name} was held at its limit on some rows.")
NO_PATH = template(
    "The spec gives {name} no way to act on {outcome}. Add it to 'parents' if it has one."
)
GUESS_CHANGED = template(
    "The roles of {name} and other conditions are guesses, and it may move some of them. Make"
    " {name} a lever if you control it, or else remove its 'guessed'."
)
ESTIMATED = template(
    "{name} is blank on {count} of these {rows} rows. The total includes an estimate for them."
)
LEFT_OUT = template(
    "{name} has no value on {count} of these {rows} rows, which the figures leave out."
)
LEVER_UNKNOWN = template(
    "{name} is unknown on {count} rows, so their part of the effect is unsure, and the interval"
    " allows for that. If an empty cell stands for a value, give it as the variable's 'blank'."
)
GATE_FAILED = template(
    "The learned gate failed, so fixed weights decide how much detected events count."
)
EVENT_UNREACHED = template("The anchors in 'without' bear on no outcome that leads to {outcome}.")
EVENT_UNMEASURED = template(
    "No recorded rows show what the {name} did, and no other event of its type does."
)
FEW_CONTROLS = template(
    "The {name} left {count} entities untouched, too few to be sure of what would have been."
)
EFFECT_CONTINUES = template("The effect of {name} goes on after the last row that was measured.")
OUTSIDE = template(
    "History has {name} only from {low} to {high}. Beyond that the answer is a projection."
)
UNUSUAL = template("Rows like these have seldom had this {name}, so the answer leans on the model.")
SUSTAINED = template(
    "History never held {name} at this level for so long, so the answer is a projection."
)
PAST_RECORD = template("This takes {name} far past any run of as many steps on record.")
