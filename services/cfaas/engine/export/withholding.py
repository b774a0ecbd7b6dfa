"""What `privacy` keeps out of a file: terms for small groups, and single subjects' values."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cfaas.engine.fit.learner import Learner
from cfaas.engine.fitted import Fitted
from cfaas.engine.hidden import owner
from cfaas.engine.privacy import shared_range
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.fit.rules import FIRMNESS
from cfaas_compute.scm.basis import Basis, GroupSlopes, Network, Response, Tails, response_of, warp
from cfaas_compute.scm.model import DistributedLag, Mechanism, Node
from cfaas_compute.scm.noise import Noise
from cfaas_compute.scm.terms import CHUNK_ROWS, MissingIndicators


@dataclass(eq=False)
class Withholder:
    """With no `privacy` in the spec, it gives everything back as it is."""

    fitted: Fitted
    withheld: list[str] = field(default_factory=list)

    @cached_property
    def is_private(self) -> bool:
        return self.fitted.spec.privacy is not None

    def values(self, name: str) -> Floats:
        return self.fitted.factual.values[name][: self.fitted.frame.rows]

    def are_small(
        self,
        outcome: str,
        codes: Ints | Floats | Flags,
        size: int,
        added: Floats | Ints | float = 0,
    ) -> Flags:
        """For each group of the table's rows, whether too few subjects taught the outcome's term.

        Up to `added` of a group's rows came after the fit. The model does not say which, so they
        are taken to be those that brought the most subjects.
        """
        if (privacy := self.fitted.spec.privacy) is None:
            return np.zeros(size, bool)
        groups: Ints = codes.astype(int)
        rows = self._learned_from(outcome)
        pairs = groups[rows] * len(codes) + self._subjects[rows]
        pairs, counts = np.unique(pairs, return_counts=True)
        order = np.lexsort((counts, pairs // len(codes)))
        group, counts = pairs[order] // len(codes), counts[order]
        totals = np.bincount(group, counts, size)
        taught = np.cumsum(counts) > (np.cumsum(totals) - totals + added)[group]
        few = np.bincount(group[taught], minlength=size) < privacy.min_group
        return np.asarray(few & (np.bincount(groups, minlength=size) > 0))

    def is_small(self, outcome: str, rows: Flags, added: float = 0) -> bool:
        return bool(self.are_small(outcome, rows, 2, added)[1])

    def added(self, name: str) -> Floats:
        """The rows that each of a variable's levels has gained since the fit, as by streaming."""
        frame, training = self.fitted.frame, self.fitted.training
        levels = self.fitted.model.domains[name].levels
        if not (levels and training and name in training.variation):
            return np.zeros(max(levels, 1))
        now = np.bincount(self.values(name)[frame.known(name)].astype(int), minlength=levels)
        return np.maximum(now - training.variation[name], 0)

    @cached_property
    def _subjects(self) -> Ints:
        """[rows]: each one's subject, numbered from 0."""
        fitted, privacy = self.fitted, self.fitted.spec.privacy
        assert privacy is not None
        subjects = fitted.selector.values.get(privacy.subject, fitted.factual.panel.step)
        return np.unique(subjects[: fitted.frame.rows], return_inverse=True)[1]

    @cached_property
    def _included(self) -> Flags:
        frame = self.fitted.frame
        history = self.fitted.factual.take(np.arange(frame.rows))
        found = Learner(
            frame, history.panel, {n: history.values[n] for n in frame.columns}
        ).included
        if weight := frame.spec.weight:
            return np.asarray(found & frame.known(weight) & (history.values[weight] > 0))
        return found

    def _learned_from(self, outcome: str) -> Flags:
        """Rows with an empty cause were left out of a fit that has no term for them."""
        model, needed = self.fitted.model, [owner(outcome)]
        mechanism = model.mechanisms[outcome]
        if not any(isinstance(term, MissingIndicators) for term in mechanism.nuisance.terms):
            for name in mechanism.inputs:
                node = model.nodes.get(name)
                needed.append(node.source if isinstance(node, DistributedLag) else name)
        return np.asarray(np.all([self._included, *map(self.fitted.frame.known, needed)], axis=0))

    def note(self, outcome: str, groups: str) -> None:
        text = say("The terms of '{name}' for {groups}.", name=owner(outcome), groups=groups)
        if text not in self.withheld:
            self.withheld.append(text)

    def ends(self, name: str) -> tuple[float, float]:
        """A number's range, as far as enough subjects reach."""
        frame, values = self.fitted.frame, self.values(name)
        rows = np.flatnonzero(frame.known(name) & ~np.isnan(values))
        if (privacy := frame.spec.privacy) is None:
            return float(values[rows].min()), float(values[rows].max())
        mean = float(values[rows].mean())
        return shared_range(privacy.min_group, self._subjects[rows], values[rows]) or (mean, mean)

    def node(self, name: str, node: Node) -> Node:
        if not (self.is_private and isinstance(node, Mechanism)):
            return node
        draws = _with_fixed(node.draws, self._small_features(name, node))
        added = tuple(self._added(name, node, part) for part in node.draws.added)
        draws = draws._replace(basis=self._basis(draws.basis, node.inputs), added=added)
        return replace(node, draws=draws)

    def noise(self, name: str, noise: Noise) -> Noise:
        features = noise.features
        for at, code in zip(features.basis.levels.input, features.basis.levels.code, strict=True):
            self._require(name, features.reads[at], code)
        basis = self._basis(features.basis, features.reads) if self.is_private else features.basis
        return replace(noise, features=features._replace(basis=basis))

    def require_large(self, outcome: str, name: str, codes: list[int]) -> None:
        """Of a discrete variable, whose levels' terms cannot be taken out."""
        for code in codes if self.fitted.model.domains[name].levels else ():
            self._require(outcome, name, code)

    def _is_rare(self, outcome: str, name: str, code: float) -> bool:
        added = self.added(name)
        at = int(code) if len(added) > 1 else 0
        return self.is_small(outcome, self.values(name) == code, added[at])

    def _require(self, outcome: str, name: str, code: float) -> None:
        """A value that no learned row has, such as one on excluded days, tells of no one."""
        if not (privacy := self.fitted.spec.privacy) or not self._is_rare(outcome, name, code):
            return
        if (self.values(name) == code)[self._learned_from(outcome)].any():
            detail = say(
                "'{name}' has a value that fewer than {min_group} values of '{subject}' have, and"
                " its effect cannot be exported. Merge that value with another, or take the"
                " variable out of the spec.",
                name=owner(name),
                min_group=privacy.min_group,
                subject=privacy.subject,
            )
            raise InvalidInput(detail, code="group_too_small", variable=owner(name))

    def _small_features(self, name: str, mechanism: Mechanism) -> dict[int, float]:
        """The dummies and rules that pick out a small group, each with its value on other rows."""
        basis, spec, found = mechanism.draws.basis, self.fitted.spec, dict[int, float]()
        for source in mechanism.inputs:
            if source in self.fitted.frame.columns:
                is_binary = self.fitted.frame.columns[source].kind == "binary"
                self.require_large(name, source, [0, 1] if is_binary else [])
            elif isinstance(lag := self.fitted.model.nodes.get(source), DistributedLag):
                self.require_large(name, lag.source, [0, 1] if lag.level is None else [lag.level])
        for at, (place, code, share) in enumerate(zip(*basis.levels, strict=True)):
            source = mechanism.inputs[place]
            if source in spec.named("lever") and self.fitted.model.domains[source].levels:
                self._require(name, source, code)
            elif self._is_rare(name, source, code):
                found[basis.first_level + at] = -share
                self.note(name, say("rare values of '{name}'", name=owner(source)))
        rules = np.flatnonzero(np.concatenate([[], *map(_rules_of, basis.networks)]))
        rules += basis.first_level + len(basis.levels.input)
        if not len(rules):
            return found
        inputs = np.array(list(map(self.values, mechanism.inputs)))
        chunks = np.array_split(inputs, inputs.shape[1] // CHUNK_ROWS + 1, axis=1)
        holding = np.hstack([basis.features(its)[rules] > 0 for its in chunks])
        for rule, holds in zip(rules.tolist(), holding, strict=True):
            if (small := self.are_small(name, holds, 2)).any():
                found[rule] = -1.0 if small[1] else 1.0
                self.note(name, say("rare combinations of its causes"))
        return found

    def _added(
        self, name: str, mechanism: Mechanism, part: GroupSlopes | Tails
    ) -> GroupSlopes | Tails:
        if isinstance(part, Tails):
            low, high = np.reshape(list(map(self.ends, mechanism.inputs)), (-1, 2)).T
            return part._replace(low=low, high=np.where(np.isinf(part.high), np.inf, high))
        source, groups = mechanism.inputs[part.input[0]], part.centres.shape[1]
        added = np.pad(self.added(source), (0, groups))[:groups]
        if (small := self.are_small(name, self.values(source), groups, added)).any():
            self.note(name, say("rare values of '{name}'", name=source))
        place = np.where(small, -1, np.arange(groups))
        return part._replace(centres=part.centres[:, place], slopes=part.slopes[..., place])

    def _basis(self, basis: Basis, inputs: tuple[str, ...]) -> Basis:
        """A logarithm's knee is a fifth of the least value, which may be one subject's.

        Above its knee the warp is a logarithm plus a constant, so the knee can move with little
        change if that constant is made up.
        """
        axes = basis.axes
        knee, centre = axes.knee.copy(), axes.warped_centre.copy()
        for at, name in enumerate(inputs):
            values, low = self.values(name), self.ends(name)[0]
            if not axes.saturates[at] and np.isclose(values[values < low], 5 * knee[at]).any():
                moved = warp(5 * values / low, False, np) - warp(values / knee[at], False, np)
                knee[at], centre[at] = low / 5, centre[at] + moved.mean()
        return basis._replace(axes=axes._replace(knee=knee, warped_centre=centre))


def _rules_of(network: Network) -> Flags:
    """[unit]: whether each is a rule, which is on or off."""
    return np.asarray(np.isin(np.abs(network.second), (0, FIRMNESS)).all(axis=1))


def _with_fixed(response: Response, fixed: dict[int, float]) -> Response:
    """With some features held at constants, and their coefficients merged into the others'."""
    if not fixed:
        return response
    basis = response.basis
    value, place = np.ones(basis.size), np.arange(basis.size)
    value[list(fixed)], place[list(fixed)] = list(fixed.values()), 0
    alone = np.column_stack([np.arange(basis.size), np.zeros(basis.size, int)])
    columns = np.vstack([alone, np.column_stack([response.left, response.right])])
    weights = np.hstack([response.single, response.paired]).T * value[columns].prod(1)[:, None]
    networks, start = [], basis.first_level + len(basis.levels.input)
    for network in basis.networks:
        kept = place[start : (start := start + len(network.second))] > 0
        second, reads = network.second * kept[:, None], np.unique(place[network.reads])
        first = (network.first * value[network.reads]) @ (place[network.reads, None] == reads)
        first *= np.count_nonzero(second, axis=0)[:, None] > 0
        networks.append(Network(reads, first, second, network.second_bias * kept))
    columns = np.sort(place[columns], axis=1)[:, ::-1]
    return response_of(basis._replace(networks=tuple(networks)), columns, weights)
