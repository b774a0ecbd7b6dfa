"""A first spec for a table, so that nobody starts from an empty page."""

from dataclasses import replace
from typing import Any

from cfaas.errors import InvalidInput, suggest
from cfaas.messages import say
from cfaas.schemas.draft import Draft, DraftHints, Grounds
from cfaas.schemas.levels import EMAIL
from cfaas.schemas.parsing import validate
from cfaas.schemas.spec import Privacy, ReadSettings, Spec
from cfaas.tables import words
from cfaas.tables.cells import loose_name
from cfaas.tables.drafting.column import Column
from cfaas.tables.drafting.holidays import guess_country
from cfaas.tables.drafting.keys import Keys, find_keys
from cfaas.tables.drafting.loading import load
from cfaas.tables.drafting.money import propose_money
from cfaas.tables.drafting.risks import Risks, find_duration, propose_risks
from cfaas.tables.drafting.roles import BY_PLACE, Guess, guess_roles, no_outcome
from cfaas.tables.reader import read_table

_FEWEST_ENTITIES = 8  # With no time, fewer are an ordinary category.


def draft_spec(
    data: bytes, content_type: str | None = None, *, hints: DraftHints | None = None
) -> Draft:
    """A spec that names the file's columns, with the grounds for each guess.

    What the file leaves ambiguous stays so. A note says what an upload would ask for.
    """
    hints = hints or DraftHints()
    given = hints.model_dump(exclude={"outcome"}, exclude_defaults=True)
    loaded = load(data, ReadSettings(**given))
    if not loaded.columns:
        raise no_outcome()
    outcome = _named(hints.outcome, loaded.columns) if hints.outcome else None
    others = [column for column in loaded.columns if column is not outcome]
    keys = find_keys(others, loaded.settings, loaded.periods) if others else Keys()
    lifetime = None if keys.time and not keys.transactions else find_duration(loaded.columns)
    if lifetime := lifetime if lifetime and outcome in (None, lifetime[0]) else None:
        outcome, keys = lifetime[0], Keys(other_times=[*keys.time, *keys.other_times])
    if not keys.time:
        keys = replace(keys, entities=_repeated_id(others))
    columns = [column for column in loaded.columns if column not in (*keys.time, *keys.entities)]
    guesses = guess_roles(columns, keys, outcome.name if outcome else None)
    if lifetime:
        guesses[lifetime[0].name] = Guess("outcome", say("Its name says that it is an end."))
        guesses[lifetime[1].name] = Guess("label", say("It looks like the time until the end."))
    subject = _people([column for column in others if column not in keys.time], guesses)
    money = propose_money(columns, guesses, loaded.columns)
    fields = {
        "time": _listed(keys.time),
        "entity": _listed(keys.entities),
        "transactions": keys.transactions,
        "variables": money.added_to(_variables(columns, guesses, keys)),
        "privacy": subject and {"subject": subject.name},
        "read": loaded.settings.model_dump(exclude_defaults=True),
    }
    stated = {name: part for name, part in fields.items() if part}
    if lifetime:
        ending = {"kind": "binary", "ends": "entity", "duration": lifetime[1].name}
        stated = Risks(variables={lifetime[0].name: ending}).added_to(stated)
    spec = validate(Spec, stated)
    notes = [*loaded.notes, *keys.notes, *_cautions(guesses, subject), *money.notes]
    try:
        risks = propose_risks(spec, table := read_table(data, spec).table)
        stated, notes = risks.added_to(stated), notes + risks.notes
        if country := guess_country(spec, table):
            stated["holidays"] = country
            notes.append(
                say(
                    "The outcome stands out on the holidays of {code}, so 'holidays' names it.",
                    code=country,
                )
            )
    except InvalidInput as refusal:
        notes.append(
            say("Settle this before you upload the table. {detail}", detail=refusal.detail)
        )
    reasons = _key_reasons(keys) | {name: guess.reason for name, guess in guesses.items()}
    reasons |= dict.fromkeys(money.formulas, say("It is worked out from price and quantity."))
    grounds = Grounds(reasons=reasons, notes=notes, sheets=loaded.sheets)
    return Draft.model_validate(stated | {"draft": grounds})


def _named(name: str, columns: list[Column]) -> Column:
    alike = [column for column in columns if loose_name(column.name) == loose_name(name)]
    if not alike:
        detail = say(
            "The table has no column '{name}'. {hint}",
            name=name,
            hint=suggest(name, (c.name for c in columns)),
        )
        raise InvalidInput(detail, code="missing_column", column=name)
    found = min(alike, key=lambda column: column.name != name)
    if found.kind == "category" and found.levels > 2:
        detail = say(
            "'{name}' holds neither numbers nor two values, so it cannot be the outcome.", name=name
        )
        raise InvalidInput(detail, code="no_outcome", column=name)
    return found


def _repeated_id(columns: list[Column]) -> list[Column]:
    """The finest one. As the entity it is adjusted for, and its rows may share their errors."""
    ids = [
        column
        for column in columns
        if column.is_id and column.repeats and not column.values.has_nulls()
        if column.levels >= _FEWEST_ENTITIES and not column.says(words.OFFER)
    ]
    return [max(ids, key=lambda column: column.levels)] if ids else []


def _people(columns: list[Column], guesses: dict[str, Guess]) -> Column | None:
    """The column that tells the most people apart."""

    def names_people(column: Column) -> bool:
        if column.cells.is_text and column.values.head(1000).str.contains(EMAIL).mode().any():
            return True
        is_measure = column.name in guesses and guesses[column.name].role in ("lever", "outcome")
        is_many = column.levels >= Privacy.model_fields["min_group"].default
        return column.is_id and column.says(words.PERSON) and is_many and not is_measure

    return max(filter(names_people, columns), key=lambda column: column.levels, default=None)


def _variables(columns: list[Column], guesses: dict[str, Guess], keys: Keys) -> dict[str, Any]:
    variables: dict[str, Any] = {}
    for column in columns:
        guess = guesses[column.name]
        kind = guess.kind or column.kind
        variables[column.name] = {"role": guess.role, "guessed": not guess.is_sure}
        if guess.role != "label":
            is_worded = guess.role == "outcome" and kind == "category"
            variables[column.name]["kind"] = "binary" if is_worded else kind
    if any(guess.follows_levers for guess in guesses.values()):
        # Listed parents also keep the fit from trying a label as a confounder.
        roots = [name for name, guess in guesses.items() if guess.role in ("lever", "condition")]
        roots += [column.name for column in keys.entities]
        outcomes = [name for name, guess in guesses.items() if guess.role == "outcome"]
        mediators = [name for name in outcomes if guesses[name].follows_levers]
        for name in outcomes:
            variables[name]["parents"] = roots if name in mediators else [*roots, *mediators]
    return variables


def _cautions(guesses: dict[str, Guess], subject: Column | None) -> list[str]:
    notes: list[str] = [
        say(
            "'{name}' is the outcome only because of its place. If it is not, give 'outcome'.",
            name=name,
        )
        for name, guess in guesses.items()
        if guess.reason == BY_PLACE
    ]
    if not any(guess.role == "lever" for guess in guesses.values()):
        notes.append(
            say("No column is named like a lever. Give that role to those that you control.")
        )
    if subject:
        notes.append(say("'{name}' names people, so 'privacy' is on.", name=subject.name))
    return notes


def _key_reasons(keys: Keys) -> dict[str, str]:
    time = (
        say("It holds the time, which many rows share.")
        if keys.transactions
        else say("It holds the time.")
    )
    entity = (
        say("With the time, it tells rows apart.")
        if keys.time
        else say("It is an id that repeats.")
    )
    return {c.name: time for c in keys.time} | {c.name: entity for c in keys.entities}


def _listed(columns: list[Column]) -> str | list[str]:
    names = [column.name for column in columns]
    return names[0] if len(names) == 1 else names
