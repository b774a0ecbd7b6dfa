"""From a fitted model to one that stands without its table."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cfaas.engine.export.controls import is_control, recover_control
from cfaas.engine.export.refusals import check_exportable, unexportable
from cfaas.engine.export.tabulating import Tabulator
from cfaas.engine.export.timeline import Timeline
from cfaas.engine.export.withholding import Withholder
from cfaas.engine.fitted import Fitted
from cfaas.engine.hidden import UNCAPPED, hidden, owner
from cfaas.engine.privacy import require_large
from cfaas.messages import say
from cfaas_compute.export.portable import Cap, Control, Portable, Slot, Terms
from cfaas_compute.scm.model import CausalModel, Mechanism
from cfaas_compute.simulation.stochastic import Lives


@dataclass(eq=False)
class Preparation:
    fitted: Fitted
    notes: list[str] = field(default_factory=list)

    @cached_property
    def withholder(self) -> Withholder:
        return Withholder(self.fitted)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.of(self.fitted)

    @cached_property
    def portable(self) -> Portable:
        fitted, spec, frame = self.fitted, self.fitted.spec, self.fitted.frame
        require_large(fitted.selector, np.arange(frame.rows), say("These rows cover"))
        outcomes, levers = spec.outcomes_in_order(), spec.named("lever")
        rules = list(fitted.constraints.values())
        wanted = {*outcomes, *levers}.union(*(rule.names for rule in rules))
        needed = set[str]().union(*(fitted.model.lags[name] for name in wanted))
        simulated = list(filter(fitted.stochastic.is_nonlinear, outcomes))
        check_exportable(fitted, fitted.model, simulated)
        nodes = {
            n: self.withholder.node(n, its) for n, its in fitted.model.nodes.items() if n in needed
        }
        model = CausalModel(fitted.model.domains, nodes)
        terms = {name: self._terms(name, its) for name, its in model.mechanisms.items()}
        controls = self._controls(model)
        behind = set[str]().union(*(model.lags[name] for name in simulated))
        noises = {
            name: (self.withholder.noise(name, its), self._tabulator.offsets(name, its.offsets))
            for name, its in fitted.noises.items()
            if name in behind
        }

        every = [*terms.values(), *(control.terms for control in controls.values())]
        tables = [b for its in every for _, b in (*its.level, (0, its.size), (0, its.lag_fill))]
        tables += [b for _, offsets in noises.values() for _, b in offsets]
        entities = spec.entities if any(len(table) > 1 for table in tables) else []
        needed |= {*entities, *(cause for its in every for cause in its.blank)}
        needed |= {name for control in controls.values() for name, _, _ in control.outside}
        caps = {hidden(name, UNCAPPED): Cap(name, limit) for name, limit in frame.caps.items()}
        learned = [owner(name) for name in model.mechanisms]
        given = sorted(
            needed - nodes.keys() - controls.keys(), key=lambda n: (n not in entities, n)
        )
        lives = frame.lifetime if isinstance(frame.lifetime, Lives) else None
        clocks = needed.intersection(lives.clocks if lives else ())
        return Portable(
            model=model,
            steps=len(self.timeline.steps) if frame.calendar else 0,
            recorded=[*map(self._slot, given), *map(self._slot, learned)],
            levers=[self._slot(name)._replace(other=None) for name in levers],
            outcomes=outcomes,
            entities=entities,
            terms=terms,
            controls=controls,
            constraints=rules,
            caps=caps,
            simulated=simulated,
            noises=noises,
            ending=(lives.outcome, lives.level) if lives else None,
            ceilings={name: self.withholder.ends(name)[1] for name in sorted(clocks)},
        )

    @cached_property
    def _tabulator(self) -> Tabulator:
        entities = list(map(self._slot, self.fitted.spec.entities))
        return Tabulator(self.fitted, self.timeline, self.withholder, entities)

    def _slot(self, name: str) -> Slot:
        frame, values = self.fitted.frame, self.withholder.values(name)
        levels = frame.columns[name].levels if name in frame.columns else []
        shown = set(self.fitted.shown_catalog.columns[name].levels) if levels else set()
        codes = np.flatnonzero([level in shown for level in levels])
        has_others = name in frame.spec.entities or len(codes) < len(levels)
        fill = np.nan
        if name in frame.missing and name not in self.fitted.model.nodes:
            is_cap = name in frame.caps.values()
            fill = values[frame.known(name)].mean() if is_cap else values[frame.missing[name]][0]
        return Slot(name, codes, len(levels) if has_others else None, float(fill))

    def _terms(self, name: str, mechanism: Mechanism) -> Terms:
        """The seasons are found again, so they are held against what the fit itself had."""
        factual, rows = self.fitted.factual, slice(0, self.fitted.frame.rows)
        kept = factual.linear_predictors[name][rows] - factual.responses[name][rows]
        found = sum(mechanism.nuisance.parts(self.timeline.history, name, mechanism.link).values())
        if not np.allclose(found, kept, atol=1e-6):
            raise unexportable(name, say("Its seasons are known only on the table's rows."))
        return self._tabulator.terms(name, mechanism.nuisance)

    def _controls(self, model: CausalModel) -> dict[str, Control]:
        found = {}
        for reader, mechanism in model.mechanisms.items():
            for name in filter(is_control, mechanism.inputs):
                found[name], missed = recover_control(self._tabulator, name, reader, mechanism)
                if missed > 0.001:
                    note = say(
                        "The adjustment of '{name}' for its cap or instruments is off by"
                        " {share:.1%} of its own spread, so its figures may differ slightly from"
                        " the server's.",
                        name=owner(reader),
                        share=missed,
                    )
                    self.notes.append(note)
        return found
