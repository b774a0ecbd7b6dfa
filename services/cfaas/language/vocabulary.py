"""The words that a context adds: its variables, levels, entities, units and anchors."""

import re
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import pairwise
from typing import Protocol

from cfaas.language.lexicon import CONCEPTS, SYNONYMS, WORDS, Dictionary, conjugations, plurals
from cfaas.language.names import Levers, is_charged, is_spending, short_names, split_unit
from cfaas.language.tokens import HAN, Sense, has_han, key, tidy
from cfaas.schemas.catalog import Catalog, Level

_VAGUE = {"ROWS", "THING", "MEASURE", "YIELD", "DISCOUNT", "NO_DATES", "FILLER", "SEASON"}
_VAGUE |= {"DAYPART", "CHANNELS", "ROI", "ACCURACY", "RATE", "USE", "LEVERS", "WEEKDAY", "TRY"}
_VAGUE |= {"RULES", "ORIGINS", "CAPACITY", "RANK", "BUDGET", "RESPOND", "INDIVIDUAL"}
"""General words, which yield to a context that gives them a meaning of its own."""
_IDLE = {"FILLER", "THING", "ROWS", "DISCOUNT", "RULES", "CHANNELS", "LEVERS", "ORIGINS", "DEPTH"}
_RIVAL = re.compile(r"compet|rival|^comp ?(set| )|market |竞|对手")
_MOST_IN_FAMILIES = 500
_MONEY = {"usd", "cny", "eur", "gbp", "money"}


class NamedAnchor(Protocol):
    """What a query can call an anchor by."""

    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def type(self) -> str | None: ...


def _is_free(word: str) -> bool:
    """Whether a context can take the word without hiding a number or a word of the grammar."""
    if senses := WORDS.entries.get(word):
        return senses[0].kind in _VAGUE
    return bool(word) and not re.fullmatch(r"[-+\d.,%零一二两三四五六七八九十]+", word)


def _is_spare(word: str) -> bool:
    """Whether a part of a name can take the word, which only an idle word of ours allows."""
    return word not in WORDS.entries or WORDS.entries[word][0].kind in _IDLE


def _variants(word: str, is_action: bool) -> Iterator[str]:
    yield from plurals(word)
    if " " in word:
        yield word.replace(" ", "")
    if is_action:
        yield from conjugations(word)
        yield from plurals(f"{word.removesuffix('e')}er")
        if len(word) > 5 and word.endswith("ed"):
            yield from conjugations(word[:-2])


def _synonyms(word: str) -> list[str]:
    return SYNONYMS.get(CONCEPTS.get(word, ""), [])


def _paraphrases(name: str) -> Iterator[str]:
    """With one word changed for another of the same meaning: "cancellation policy"."""
    words = name.split()
    for at, word in enumerate(words if 1 < len(words) < 4 else ()):
        yield from (" ".join([*words[:at], same, *words[at + 1 :]]) for same in _synonyms(word))


class Vocabulary:
    """A catalog's words, in order of right: as written, inflected, synonyms, parts of names."""

    def __init__(self, catalog: Catalog) -> None:
        self.spec, self.columns, self.rows = catalog.spec, catalog.columns, catalog.rows
        self.shy: dict[str, dict[str, Level]] = defaultdict(dict)
        """Levels such as 3, A or none, by word and column. They count only beside their column."""
        self.spellings: set[str] = set()
        names = list(self._names())
        written = [*names, *self._levels({word for word, _ in names})]
        stems = [(short, sense) for word, sense in self._names(str) for short in short_names(word)]
        spoken = [*written, *stems]
        parts = list(self._parts(stems))
        literal, pieces = {part for part, _ in parts}, set(parts)
        synonyms = [(other, sense) for word, sense in spoken for other in _synonyms(word)]
        synonyms += [(other, sense) for word, sense in stems for other in _paraphrases(word)]
        self._senses: dict[str, list[Sense]] = {}
        self._add(written)
        self._group_shared_aliases()
        self._add(pair for pair in stems if _is_free(pair[0]))
        self._add(pair for pair in self._inflected(written) if _is_free(pair[0]))
        for tier in (
            self._inflected(stems),
            synonyms,
            self._inflected(synonyms),
        ):  # A word of a name outranks these.
            self._add(
                pair
                for pair in tier
                if _is_free(pair[0]) and (pair[0] not in literal or pair in pieces)
            )
        self._add(pair for pair in self._units() if _is_spare(pair[0]))
        alike = [(other, sense) for word, sense in parts for other in _synonyms(word)]
        for spare in (parts, list(self._inflected(parts)), alike, list(self._inflected(alike))):
            # A word that a lever shares with other variables is the lever's: our price.
            for roles in (("lever",), ("outcome",), ("condition", "label")):
                self._add(p for p in spare if self.role(p[1].value) in roles and _is_spare(p[0]))
        for tier in (self._families(), self._charged()):
            self._add(pair for pair in tier if _is_spare(pair[0]))
        nouns = [*stems, *parts, *synonyms]
        self.contested = {form: sense for word, sense in nouns for form in [word, *plurals(word)]}
        """Short names that may also be verbs, as "push" is. After an article they are names."""
        switches = [(word, its.value) for word, its in parts if self.kind(its.value) == "binary"]
        self.doings = {
            form: name
            for word, name in switches
            if self.role(name) == "lever"
            for form in conjugations(word)
        }
        """The verbs that a switch's name holds."""
        self.pieces = {(form, its.value) for word, its in parts for form in [word, *plurals(word)]}
        """Each word of a name, with its column."""
        numbers = [name for name in self.spec.named("lever") if self.kind(name) == "number"]
        self.spending = [n for n in numbers if is_spending(self.spec, n, self._is_money(n))]
        """The levers that "all marketing spend" covers."""
        outcomes = self.spec.named("outcome")
        causes = {cause for name in outcomes for cause in self.spec.causes_of(name)}
        self.finals = [name for name in outcomes if name not in {*causes, self.spec.duration}]
        """The outcomes that a question may leave unnamed, if there is one."""
        self.words = Dictionary(self._senses)
        self._offered = sorted({word for word, sense in written if not self._is_private(sense)})

    def role(self, column: str) -> str:
        variable = self.spec.variables.get(column)
        return variable.role if variable and column not in self.spec.entities else "label"

    def kind(self, column: str) -> str:
        return self.columns[column].kind if column in self.columns else "number"

    def name_sense(self, column: str) -> Sense:
        if self.role(column) == "label" and self.kind(column) == "category":
            return Sense("LABEL", column)
        return Sense("OUTCOME" if self.role(column) == "outcome" else "INPUT", column)

    def level_sense(self, column: str, level: Level) -> Sense:
        return Sense("MEMBER" if self.role(column) == "label" else "LEVEL", (column, level))

    def unit(self, column: str) -> str:
        variable = self.spec.variables.get(column)
        return key(variable.unit) if variable and variable.unit else split_unit(column)[1]

    def _is_money(self, column: str) -> bool:
        sense = WORDS.entries.get(self.unit(column), [Sense("")])[0]
        return sense.kind == "UNIT" and sense.value.partition("*")[0] in _MONEY

    def is_of_everyone(self, noun: str) -> bool:
        """Whether a noun such as "members" is what the rows are, and not a kind among them."""
        named = " ".join(word for word, _ in self._names())
        return self.spec.time is None or noun.removesuffix("s") in named

    def is_rivals(self, column: str) -> bool:
        return self.role(column) == "condition" and bool(_RIVAL.search(key(column)))

    def alike(self, word: str) -> list[Sense]:
        """What a slip of the keys may have meant."""
        names = [name for name in self.contested if name in self._senses]
        near = [name for name in dict.fromkeys([*names, *self._offered]) if name[:1] == word[:1]][
            :300
        ]
        found = get_close_matches(word[:50], near, n=2, cutoff=0.75)
        return list(dict.fromkeys(sense for name in found for sense in self._senses[name]))

    def called(self, concept: str) -> list[str]:
        """The variables that go by an everyday name, such as price."""
        senses = self._senses.get(SYNONYMS[concept][0], [])
        return [sense.value for sense in senses if sense.kind in ("INPUT", "OUTCOME")]

    def nearest(self, word: str) -> list[str]:
        """Names like an unknown word, or else the variables'."""
        alike = [name for name in self._offered if name[:1] == word[:1]][:300]
        return get_close_matches(word[:50], alike, cutoff=0.5) or list(self.spec.variables)

    def _add(self, tier: Iterable[tuple[str, Sense]]) -> None:
        found: dict[str, dict[Sense, None]] = defaultdict(dict)
        for word, sense in tier:
            if word and word not in self._senses:
                found[word][sense] = None
        self._senses |= {word: list(senses) for word, senses in found.items()}

    def _group_shared_aliases(self) -> None:
        """An alias that several levers share names them all."""
        for word, senses in self._senses.items():
            names = [sense.value for sense in senses if sense.kind == "INPUT"]
            if len(names) == len(senses) > 1 and all(self.role(n) == "lever" for n in names):
                self._senses[word] = [Sense("INPUT", Levers.of(names))]

    def _families(self) -> Iterator[tuple[str, Sense]]:
        """The first or last words of levels: "Tropicana" is each product that begins so."""
        for name, column in self.columns.items():
            is_subject = self.spec.privacy is not None and name == self.spec.privacy.subject
            if self.role(name) == "outcome" or is_subject or len(column.levels) > _MOST_IN_FAMILIES:
                continue
            families: dict[str, list[Level]] = defaultdict(list)
            for level in column.levels:
                words = key(level).split()
                for count in range(1, len(words)):
                    for part in {" ".join(words[:count]), " ".join(words[count:])}:
                        families[part].append(level)
            for word, levels in families.items():
                if len(word) < 3 or word in WORDS.entries or not word[0].isalpha():
                    continue
                if len(levels) == 1:
                    yield from (
                        (form, self.level_sense(name, levels[0])) for form in [word, *plurals(word)]
                    )
                elif self.role(name) == "label":
                    family = Sense("FAMILY", (name, tuple(levels)))
                    yield from ((form, family) for form in [word, *plurals(word)])

    def _charged(self) -> Iterator[tuple[str, Sense]]:
        """Where nothing is called a price, the one fee or fare is."""
        names = [name for name in self.spec.named("lever") if is_charged(self.spec, name)]
        if len(names) == 1:
            words = [*SYNONYMS["price"], *SYNONYMS["fee"]]
            yield from (
                (form, self.name_sense(names[0])) for w in words for form in [w, *plurals(w)]
            )

    def _names(self, spelt: Callable[[str], str] = key) -> Iterator[tuple[str, Sense]]:
        for name in dict.fromkeys([*self.spec.variables, *self.spec.entities]):
            variable = self.spec.variables.get(name)
            for word in [name, *(variable.aliases if variable else [])]:
                yield spelt(word), self.name_sense(name)

    def _levels(self, names: set[str]) -> Iterator[tuple[str, Sense]]:
        for name, column in self.columns.items():
            variable = self.spec.variables.get(name)
            if self.role(name) == "outcome" or not (variable or name in self.spec.entities):
                continue
            aliases = {key(k): words for k, words in variable.levels.items()} if variable else {}
            for level in column.levels:
                written = key(level)
                others = aliases.get(written, [])
                if column.kind == "binary" and written not in aliases:
                    others = aliases.get("yes" if level == column.levels[-1] else "no", [])
                for word, spelling in [(written, level), *((key(o), o) for o in others)]:
                    # "Annual" is a plan, where there is no time to break down by.
                    is_spare = (
                        self.spec.time is None and WORDS.entries.get(word, [("",)])[0][0] == "PER"
                    )
                    if (_is_free(word) or is_spare) and word not in names:
                        yield word, self.level_sense(name, level)
                    else:
                        self.shy[word][name] = level
                        self.spellings.add(tidy(str(spelling)))

    def _inflected(self, words: list[tuple[str, Sense]]) -> Iterator[tuple[str, Sense]]:
        for word, sense in words:
            is_switch = sense.kind in ("INPUT", "OUTCOME") and self.kind(sense.value) == "binary"
            is_switch |= sense.kind in ("INPUT", "OUTCOME") and " " not in word
            for variant in _variants(word, is_switch or sense.kind == "LEVEL"):
                yield variant, sense

    def _units(self) -> Iterator[tuple[str, Sense]]:
        for name in self.spec.variables:
            if unit := self.unit(name):
                for word in (unit, unit.replace("/", " per "), unit.partition("/")[0]):
                    yield word, Sense("UNIT", f"={unit}")

    def _parts(self, names: list[tuple[str, Sense]]) -> Iterator[tuple[str, Sense]]:
        for word, sense in names:
            parts = [part for part in word.split() if len(part) > 1 and part.isalpha()]
            parts += map(" ".join, pairwise(word.split()))
            if has_han(word):  # Chinese leaves no space, so any head or tail may be a word.
                parts = [p for cut in range(2, len(word)) for p in (word[:cut], word[-cut:])]
            # "Price" is not short for the competitor's price, though "competitor" is.
            if self.role(sense.value) == "condition" and _RIVAL.search(word):
                parts = [part for part in parts if _RIVAL.search(f"{part} ")]
            yield from ((part, sense) for part in parts)

    def _is_private(self, sense: Sense) -> bool:
        privacy = self.spec.privacy
        return sense.kind == "MEMBER" and privacy is not None and sense.value[0] == privacy.subject


_VOCABULARIES: dict[int, Vocabulary] = {}


def vocabulary_of(catalog: Catalog) -> Vocabulary:
    """Built once for a catalog object, and freed with it."""
    if id(catalog) not in _VOCABULARIES:
        _VOCABULARIES[id(catalog)] = Vocabulary(catalog)
        weakref.finalize(catalog, _VOCABULARIES.pop, id(catalog), None)
    return _VOCABULARIES[id(catalog)]


Events = Dictionary[list[frozenset[str]]]
"""By word, each set of anchors that it may mean. A type means all of its anchors at once."""


def events_of(anchors: Sequence[NamedAnchor]) -> Events:
    named: dict[str, set[str]] = defaultdict(set)
    typed: dict[str, set[str]] = defaultdict(set)
    parts: dict[str, set[str]] = defaultdict(set)
    for identifier, name, kind in ((one.id, one.name, one.type) for one in anchors):
        if _is_free(key(identifier)):
            named[key(identifier)].add(identifier)
        named[key(name)].add(name)
        for word in _event_forms(key(kind or "")):
            typed[word].add(name)
        for part in _event_parts(key(name)):
            for word in _event_forms(part):
                parts[word].add(name)
    words = {word: [frozenset([name]) for name in sorted(names)] for word, names in parts.items()}
    words |= {word: [frozenset(names)] for word, names in (typed | named).items() if word}
    return Dictionary(words)


def _event_forms(word: str) -> list[str]:
    return [form for same in [word, *_synonyms(word)] for form in [same, *plurals(same)]]


def _event_parts(name: str) -> Iterator[str]:
    yield name
    for part in re.findall(rf"[{HAN}]+|[^\W\d{HAN}]{{4,}}", name):
        yield part
        if has_han(part):
            # Chinese leaves no space in 台风利奇马, so any head or tail may be a word.
            for cut in range(2, min(len(part), 8)):
                yield from (part[:cut], part[-cut:])
