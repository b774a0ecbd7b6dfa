"""What `privacy` keeps out of a file: terms for small groups, and single subjects' values."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cfaas.engine.fitted import Fitted
from cfaas.engine.hidden import owner
from cfaas.engine.privacy import large_enough, reached_by
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.effects.grouping import Grouping, GroupKey
from cfaas_compute.fit.rules import FIRMNESS
from cfaas_compute.scm.basis import Basis, GroupSlopes, Network, Response, Tails, response_of, warp
from cfaas_compute.scm.model import DistributedLag, Mechanism, Node
from cfaas_compute.scm.noise import Noise
from cfaas_compute.scm.terms import CHUNK_ROWS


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

    def are_small(self, codes: Ints | Floats, size: int) -> Flags:
        """For each group of the table's rows, whether it has some subjects, and too few."""
        if not self.is_private:
            return np.zeros(size, bool)
        by = Grouping((GroupKey("group", codes * 1.0, size),), size)
        large = large_enough(self.fitted.selector, np.arange(len(codes)), by)
        return np.asarray(~large & (np.bincount(codes.astype(int), minlength=size) > 0))

    def is_small(self, rows: Flags) -> bool:
        return bool(self.are_small(rows * 1, 2)[1])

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
        subjects = self.fitted.selector.values.get(privacy.subject, self.fitted.factual.panel.step)
        rising = rows[np.argsort(values[rows])]
        low, high = (
            reached_by(privacy.min_group, subjects[order], values[order])
            for order in (rising, rising[::-1])
        )
        if low is None or high is None or low > high:
            low = high = float(values[rows].mean())
        return low, high

    def node(self, name: str, node: Node) -> Node:
        if isinstance(node, DistributedLag):
            self.require_large(node.source, [0, 1] if node.level is None else [node.level])
        if not (self.is_private and isinstance(node, Mechanism)):
            return node
        draws = _with_fixed(node.draws, self._small_features(name, node))
        added = tuple(self._added(name, node, part) for part in node.draws.added)
        draws = draws._replace(basis=self._basis(draws.basis, node.inputs), added=added)
        return replace(node, draws=draws)

    def noise(self, noise: Noise) -> Noise:
        features = noise.features
        for at, code in zip(features.basis.levels.input, features.basis.levels.code, strict=True):
            self._require(features.reads[at], code)
        basis = self._basis(features.basis, features.reads) if self.is_private else features.basis
        return replace(noise, features=features._replace(basis=basis))

    def require_large(self, name: str, codes: list[int]) -> None:
        """Of a discrete variable, whose levels' terms cannot be taken out."""
        for code in codes if self.fitted.model.domains[name].levels else ():
            self._require(name, code)

    def _require(self, name: str, code: float) -> None:
        if (privacy := self.fitted.spec.privacy) and self.is_small(self.values(name) == code):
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
                self.require_large(source, [0, 1] if is_binary else [])
        for at, (place, code, share) in enumerate(zip(*basis.levels, strict=True)):
            source = mechanism.inputs[place]
            if source in spec.named("lever") and self.fitted.model.domains[source].levels:
                self._require(source, code)
            elif self.is_small(self.values(source) == code):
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
            if (small := self.are_small(holds * 1, 2)).any():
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
        if (small := self.are_small(self.values(source), groups)).any():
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
