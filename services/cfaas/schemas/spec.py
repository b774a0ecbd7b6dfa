"""A business context's spec: which columns matter, and what causes what."""

from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator, model_validator

from cfaas.errors import suggest
from cfaas.messages import say
from cfaas.schemas.claims import check_claims
from cfaas.schemas.common import Document, Name, Number, Scope, Text, Value
from cfaas.schemas.knowledge import Direction, Experiment, Rivals
from cfaas.schemas.memory import MemorySettings
from cfaas_compute.scm.formula import parse

MAX_VARIABLES = 300
MAX_LAG = 400
MAX_HEADER_ROW = 1000
UNKNOWN = "unknown"
"""As a variable's `blank`: its empty cells are missing values."""

Role = Literal["lever", "condition", "outcome", "label", "instrument"]
Kind = Literal["number", "binary", "category"]
_OF_OUTCOMES = ("lags", "negligible", "capped_by", "ends", "spillover")
_OF_BOTH = ("parents", "formula", "aggregate")
_OF_LEVERS = ("instruments", "direction")


class Variable(Document):
    """One column, or one outcome that a formula computes."""

    role: Role
    kind: Kind | None = Field(None, description="Inferred from the table when absent.")
    unit: Name | None = None
    min: Number | None = None
    max: Number | None = None
    step: Annotated[Number, Field(gt=0)] | None = Field(
        None, description="A search gives multiples of it. Default: 1 if all values are whole."
    )
    aliases: list[Name] = Field([], description="Other names, in any language.")
    levels: dict[Name, list[Name]] = Field({}, description="Other names for a category's values.")
    positive: Value | None = Field(None, description="Which of its two values counts as 1.")
    blank: Value | None = Field(
        None, description="What an empty cell stands for, such as 0 or none, or else 'unknown'."
    )
    parents: list[Name] | None = Field(
        None,
        description="An outcome's default: every lever and condition, and the entity. A lever with"
        " parents, or with a formula, follows them unless a question changes it too.",
    )
    lags: dict[Name, Annotated[int, Field(ge=0, le=MAX_LAG)]] = Field(
        {}, description="How many earlier steps of a variable also act on this outcome."
    )
    formula: Text | None = None
    aggregate: Literal["mean", "sum", "formula"] | None = Field(
        None,
        description="Default: the mean, or for a ratio, the ratio of its two sides' sums. A lever"
        " with 'sum' is an amount, such as spend, and one with 'mean' is a setting.",
    )
    instruments: Annotated[list[Name], Field(max_length=20)] = Field(
        [], description="Variables that move this lever, and reach outcomes only through it."
    )
    direction: Direction | dict[Name, Direction] | None = Field(
        None, description="More of this lever never moves an outcome the other way."
    )
    spillover: Rivals | None = None
    capped_by: Number | Name | None = Field(
        None, description="A variable or a number that it cannot pass, such as the stock."
    )
    ends: Literal["entity"] | None = Field(
        None, description="Once this two-valued outcome happens, its entity has no more rows."
    )
    duration: Name | None = Field(
        None, description="With 'ends', in a table of one row each: how long it was observed."
    )
    negligible: Annotated[Number, Field(ge=0)] | None = Field(
        None, description="A delta too small to matter, in the outcome's unit."
    )
    meaning: Text | None = Field(
        None, description="What it measures. Changing this rebuilds the anchors that rest on it."
    )
    guessed: bool = Field(
        False, description="A draft guessed this role. Intervals allow that it may be wrong."
    )

    @property
    def fill(self) -> bool | int | float | str | None:
        """The value that its empty cells take."""
        return None if self.blank == UNKNOWN else self.blank

    @field_validator("levels", mode="before")
    @classmethod
    def _levels_as_text(cls, levels: object) -> object:
        # YAML reads the keys of {1: [...], yes: [...]} as a number and a truth value.
        if not isinstance(levels, dict):
            return levels
        return {
            ("yes" if key else "no") if isinstance(key, bool) else str(key): names
            for key, names in levels.items()
        }

    @model_validator(mode="after")
    def _fields_suit_role(self) -> "Variable":
        for field in _OF_LEVERS if self.role != "lever" else ():
            if getattr(self, field):
                raise ValueError(
                    say(
                        "Only a lever has '{field}'; this is a {role}.", field=field, role=self.role
                    )
                )
        if self.instruments and (self.parents or self.formula):
            raise ValueError(say("A lever that follows others has no 'instruments' of its own."))
        for field in (*_OF_OUTCOMES, *_OF_BOTH):
            is_levers = self.role == "lever" and field in _OF_BOTH
            if self.role != "outcome" and getattr(self, field) and not is_levers:
                raise ValueError(
                    say(
                        "Only an outcome has '{field}'; this is a {role}.",
                        field=field,
                        role=self.role,
                    )
                )
        if self.formula is not None and (self.parents or self.lags):
            raise ValueError(say("A formula names its own inputs. Remove 'parents' and 'lags'."))
        if self.formula is not None and (self.positive, self.blank) != (None, None):
            raise ValueError(say("A formula has no cells. Remove 'positive' and 'blank'."))
        if self.formula is not None and (self.capped_by is not None or self.ends or self.spillover):
            raise ValueError(
                say("A formula is not learned. Remove 'capped_by', 'ends' and 'spillover'.")
            )
        if self.duration and not self.ends:
            raise ValueError(say("'duration' is for an outcome that has 'ends: entity'."))
        if self.positive is not None and self.kind not in (None, "binary"):
            raise ValueError(say("Only a binary has 'positive'; this is a {kind}.", kind=self.kind))
        if self.aggregate == "formula" and self.formula is None:
            raise ValueError(say("'aggregate: formula' needs a formula."))
        if self.role == "outcome" and self.kind == "category":
            raise ValueError(
                say("An outcome is a number or a binary. Give each level its own column.")
            )
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError(say("'min' must be below 'max'."))
        return self


class Privacy(Document):
    """Nothing shown covers fewer than `min_group` distinct values of `subject`."""

    subject: Name
    min_group: int = Field(10, ge=1, le=10**9)


class ReadSettings(Document):
    """Settles what a file leaves ambiguous."""

    timezone: Name | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None
    missing: list[Text] = Field([], description="Cells that stand for a missing value.")
    encoding: Literal["utf-8", "utf-16le", "gb18030", "big5", "cp1252", "cp1250"] | None = None
    sheet: Name | None = Field(None, description="Which of a workbook's sheets holds the table.")
    header_row: Annotated[int, Field(ge=1, le=MAX_HEADER_ROW)] | None = Field(
        None, description="The row that names the columns, numbered as in a spreadsheet."
    )
    wide: bool = Field(
        False, description="Periods run across the columns. Their headers become the time."
    )
    variable_column: Name | None = Field(
        None, description="In a wide table, the column that says which variable each row holds."
    )

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(
                say("'{name}' is not a time zone, as Asia/Shanghai is.", name=name)
            ) from None


class Spec(Document):
    """What a table's columns mean."""

    time: Name | Annotated[list[Name], Field(min_length=1, max_length=6)] | None = Field(
        None, description="One column, or several that together give the time: [Date, Hour]."
    )
    entity: Name | list[Name] | None = None
    variables: dict[Name, Variable] = Field(max_length=MAX_VARIABLES)
    transactions: bool = Field(
        False, description="Many rows may have one entity and time, and none replaces another."
    )
    cluster: Name | Annotated[list[Name], Field(max_length=6)] | None = Field(
        None, description="Columns whose rows share their errors. Default: the fit finds them."
    )
    weight: Name | None = Field(None, description="A column of weights, for the fit and for means.")
    holidays: Name | Annotated[list[Name], Field(max_length=10)] | None = Field(
        None, description="A country's code, such as CN, or several. Forecasts allow for them."
    )
    experiments: list[Experiment] = Field(
        [], max_length=20, description="Results of trials, which the fit weighs with the table."
    )
    constraints: list[Text] = Field([], max_length=100)
    exclude: list[Scope] = Field([], max_length=100)
    safe_scope: Scope | None = None
    privacy: Privacy | None = None
    read: ReadSettings = ReadSettings()
    memory: MemorySettings = MemorySettings()

    @model_validator(mode="before")
    @classmethod
    def _with_numbers_named(cls, spec: Any) -> Any:
        """A weight or a duration is a label that holds numbers, unless it has another role."""
        if not (isinstance(spec, dict) and isinstance(variables := spec.get("variables"), dict)):
            return spec
        durations = [its.get("duration") for its in variables.values() if isinstance(its, dict)]
        for name in (one for one in (spec.get("weight"), *durations) if isinstance(one, str)):
            if isinstance(its := variables.get(name, {"role": "label"}), dict):
                variables = variables | {name: its | {"kind": its.get("kind") or "number"}}
        return spec | {"variables": variables}

    @property
    def ending(self) -> str | None:
        """The outcome that is declared to end its entity."""
        return next((name for name, its in self.variables.items() if its.ends), None)

    @property
    def duration(self) -> str | None:
        return self.variables[self.ending].duration if self.ending else None

    @property
    def entities(self) -> list[str]:
        return [self.entity] if isinstance(self.entity, str) else self.entity or []

    @property
    def countries(self) -> list[str]:
        return [self.holidays] if isinstance(self.holidays, str) else self.holidays or []

    @property
    def clusters(self) -> list[str]:
        return [self.cluster] if isinstance(self.cluster, str) else self.cluster or []

    @property
    def time_column(self) -> str | None:
        """The one column that holds the time. One made of parts is named after them: Date+Hour."""
        return "+".join(self.time) if isinstance(self.time, list) else self.time

    @property
    def time_parts(self) -> list[str]:
        """The columns that together give the time. Empty if one column holds all of it."""
        return self.time if isinstance(self.time, list) and len(self.time) > 1 else []

    @property
    def labels(self) -> list[str]:
        """What only filters and groups, as a part of the time does unless it is a condition."""
        undeclared = [name for name in self.time_parts if name not in self.variables]
        return [*self.named("label"), *undeclared]

    @property
    def table_columns(self) -> list[str]:
        """What a table holds once it is read: its own columns, and a time made of parts."""
        return [*self.columns, str(self.time_column)] if self.time_parts else self.columns

    @property
    def columns(self) -> list[str]:
        """What a file must hold."""
        recorded = [name for name, variable in self.variables.items() if variable.formula is None]
        subject = [self.privacy.subject] if self.privacy else []
        time = self.time_parts or ([self.time_column] if self.time_column else [])
        clusters = [name for name in self.clusters if name != self.time_column]
        return list(dict.fromkeys([*time, *self.entities, *recorded, *subject, *clusters]))

    @property
    def amounts(self) -> list[str]:
        """The levers that add up over rows, as spend does."""
        return [name for name in self.named("lever") if self.variables[name].aggregate == "sum"]

    @property
    def followers(self) -> list[str]:
        """The levers that follow others."""
        levers = ((name, self.variables[name]) for name in self.named("lever"))
        return [name for name, its in levers if its.parents or its.formula]

    def instrumented(self, outcome: str) -> dict[str, set[str]]:
        """Its causes that are learned from instruments, each with those.

        A lever that does not act on it directly hands its own on to the causes that it moves.
        """
        found: dict[str, set[str]] = {}
        causes = [name for name in self.causes_of(outcome) if name in self.variables]
        for lever, its in self.variables.items():
            if its.instruments:
                moved = (name for name in causes if lever in self._ancestors(name))
                for name in [lever] if lever in causes else moved:
                    found.setdefault(name, set()).update(its.instruments)
        return found

    def instruments_of(self, outcome: str) -> list[str]:
        return sorted(set().union(*self.instrumented(outcome).values()))

    def _ancestors(self, name: str) -> set[str]:
        caused = {*self.followers, *self.named("outcome")}
        found, waiting = set[str](), {name} & caused
        while waiting:
            causes = set(self.causes_of(waiting.pop())) - found
            found, waiting = found | causes, waiting | (causes & caused)
        return found

    def direction_of(self, lever: str, outcome: str) -> int:
        """1 or -1, or 0 if it is not known."""
        known = self.variables[lever].direction if lever in self.variables else None
        if isinstance(known, dict):
            known = known.get(outcome)
        elif self.variables[outcome].formula or self.variables[outcome].role != "outcome":
            return 0
        return 0 if known is None or outcome == self.duration else 1 if known == "up" else -1

    def named(self, *roles: Role) -> list[str]:
        return sorted(name for name, variable in self.variables.items() if variable.role in roles)

    def learned_outcomes(self) -> list[str]:
        recorded = (name for name in self.named("outcome") if not self.variables[name].formula)
        return [name for name in recorded if name != self.duration]

    def parents_of(self, outcome: str) -> list[str]:
        """What acts on `outcome` within a step, in name order."""
        variable = self.variables[outcome]
        if variable.formula is not None:
            return sorted(parse(variable.formula).names)
        if outcome == self.duration:
            return [str(self.ending)]
        if variable.parents is None:
            unless = {name for its in self.variables.values() for name in its.instruments}
            unless |= {its for its in (self.duration, variable.capped_by) if isinstance(its, str)}
            return sorted({*self.named("lever", "condition"), *self.entities} - unless)
        return sorted({*variable.parents, *self.entities * (variable.role == "lever")})

    def causes_of(self, outcome: str) -> list[str]:
        """Its parents, and the other variables whose earlier steps act on it."""
        lagged = set(self.variables[outcome].lags) - {outcome}
        cap, rivals = self.variables[outcome].capped_by, self.variables[outcome].spillover
        lagged |= set(rivals.levers if rivals else ())
        return sorted(
            {*self.parents_of(outcome), *lagged, *([cap] if isinstance(cap, str) else [])}
        )

    def outcomes_in_order(self) -> list[str]:
        """Every outcome, after those that cause it."""
        return [name for name in self.in_order() if self.variables[name].role == "outcome"]

    def in_order(self) -> list[str]:
        """Every outcome, and every lever that follows others, after its causes."""
        graph = {name: self.causes_of(name) for name in (*self.followers, *self.named("outcome"))}
        order = TopologicalSorter(graph)
        if self.duration:
            order.add(self.duration, str(self.ending))
        return [name for name in order.static_order() if name in graph]

    @model_validator(mode="after")
    def _is_a_causal_graph(self) -> "Spec":
        if not self.named("outcome"):
            raise ValueError(say("A spec needs at least one variable with 'role: outcome'."))
        self._check_keys()
        self._check_risks()
        if self.countries:
            self._check_countries()
        for outcome in (*self.followers, *self.named("outcome")):
            self._check_causes(outcome)
        check_claims(self)
        try:
            self.in_order()
        except CycleError as error:
            raise ValueError(
                say(
                    "The spec has a cycle: {names}. Remove one of these links.",
                    names=" → ".join(error.args[1]),
                )
            ) from None
        for constraint in self.constraints:
            self._check_names(
                parse(constraint).names, say("The constraint '{constraint}'", constraint=constraint)
            )
        ruled = frozenset(rule.variable for rule in self.memory.rules if rule.variable)
        self._check_names(ruled, say("A memory rule"))
        for scope in [*self.exclude, *([self.safe_scope] if self.safe_scope else [])]:
            self._check_names(frozenset(scope.where or ()), "A 'where'")
            if scope.window and not self.time:
                raise ValueError(say("A 'window' needs the spec to name its 'time' column."))
        return self

    def _check_risks(self) -> None:
        if sum(bool(its.ends) for its in self.variables.values()) > 1:
            raise ValueError(say("Only one outcome may have 'ends'. Combine them in one column."))
        caps = [its.capped_by for its in self.variables.values()]
        for name in (one for one in (self.weight, self.duration, *caps) if isinstance(one, str)):
            its = self.variables.get(name, Variable(role="label"))
            if its.formula or its.kind not in (None, "number") or name == self.time_column:
                raise ValueError(say("'{name}' must be a column of numbers.", name=name))
        if self.duration and (self.time or self.variables[self.duration].role == "lever"):
            raise ValueError(
                say(
                    "With a 'duration', each entity has one row, and no lever sets how long it"
                    " lasts. Make the 'time' a condition or a label, and the duration a label."
                )
            )

    def _check_countries(self) -> None:
        from holidays import registry  # It is slow to import, and most specs name none.

        if not self.time:
            raise ValueError(say("'holidays' needs the spec to name its 'time' column."))
        codes = {code for _, *its in registry.COUNTRIES.values() for code in its}
        for code in sorted(set(self.countries) - codes):
            raise ValueError(
                say("'{code}' is not a country's code, as US, CN and DE are.", code=code)
            )

    def _check_keys(self) -> None:
        time = [self.time_column, *self.time_parts]
        if len(set(time)) < len(time):
            raise ValueError(say("'time' lists a column twice."))
        if self.time_parts and self.time_column in [*self.variables, *self.columns]:
            raise ValueError(
                say(
                    "'{time_column}' is the name of the time. Rename that column.",
                    time_column=self.time_column,
                )
            )
        for name in sorted(set(self.entities).intersection(time)):
            raise ValueError(say("'{name}' cannot be both the time and the entity.", name=name))
        for name in self.named("lever", "outcome"):
            if name in time or name in self.entities:
                raise ValueError(
                    say("'{name}' identifies rows, so it cannot be a lever or outcome.", name=name)
                )
        for name in sorted(set(self.clusters).intersection(self.named("outcome"))):
            raise ValueError(say("'{name}' is an outcome, so it cannot be a 'cluster'.", name=name))
        if self.read.wide and not self.time:
            raise ValueError(say("'read.wide' needs a 'time', as the name of the periods."))
        if self.read.variable_column and not self.read.wide:
            raise ValueError(say("'read.variable_column' is for a table with 'read.wide: true'."))

    def _check_causes(self, outcome: str) -> None:
        causes = self.causes_of(outcome)
        self._check_names(frozenset(causes), f"'{outcome}'")
        if self.variables[outcome].lags and not self.time:
            raise ValueError(
                say(
                    "'{outcome}' has lags, so the spec must name its 'time' column.",
                    outcome=outcome,
                )
            )
        if self.transactions and any(self.variables[outcome].lags.values()):
            raise ValueError(
                say(
                    "'{outcome}' has lags, which 'transactions' cannot have. Remove them, or sum"
                    " the table to one row for each entity and time.",
                    outcome=outcome,
                )
            )
        for name in set(causes) & set(self.labels) - {*self.entities, self.duration, self.weight}:
            raise ValueError(
                say(
                    "'{name}' is a label, which only filters and groups. Make it a condition if it"
                    " acts on '{outcome}'.",
                    name=name,
                    outcome=outcome,
                )
            )

    def _check_names(self, names: frozenset[str], user: str) -> None:
        known = [*self.variables, *self.table_columns]
        for name in sorted(names.difference(known)):
            raise ValueError(
                say(
                    "{user} names '{name}', which is no variable. {hint}",
                    user=user,
                    name=name,
                    hint=suggest(name, known),
                )
            )
