"""`shaped`: points and labels optimised directly, with no sampling and no network."""

from typing import ClassVar

import pydantic

from linklearn.core.errors import InputError
from linklearn.core.method import Role
from linklearn.core.task import Plan
from linklearn.modulation.codebooks import as_codebook
from linklearn.modulation.criteria import METRIC_OF, Criteria, Objective, objective_for
from linklearn.modulation.families import qams
from linklearn.modulation.goal import Goal
from linklearn.modulation.labelling import labelled
from linklearn.modulation.link import Link
from linklearn.modulation.method import AbstractDesigner, Fit, require_constellation
from linklearn.modulation.metrics import METRICS
from linklearn.modulation.search import search


class Shaped(AbstractDesigner):
    """Geometric shaping, for use with the maximum-likelihood receiver.

    Attributes:
        objective: By default, the one that serves the study's main metric.
        effort: Scales the number of hops. With 0 the starts are only refined.
    """

    role: ClassVar[Role] = Role.LEARNED
    knows: ClassVar[str] = "the channel's law, for its receiver and for its design at one SNR"

    objective: Objective | None = None
    effort: float = pydantic.Field(1.0, ge=0, le=1000)

    def plan(self, link: Link) -> Plan:
        require_constellation(link)
        if self.objective == "gmi" and not link.bits:
            raise InputError(
                f"objective: 'gmi' is a bit metric, which needs a power of two of points, got "
                f"{link.count}; use 'mi'"
            )
        return Plan(parameters=2 * link.count)

    def fit(self, goal: Goal, seed: int) -> Fit:
        link, objective = goal.link, self.objective or objective_for(goal.metric.name)
        own = Goal(link, METRICS[METRIC_OF[objective]], goal.snr_db)
        found = search(Criteria(link, objective, own.tuning_snr_db), self.effort, seed)
        if objective != "gmi":
            found = list(map(labelled, found))
        # Where QAM is optimal, as with four points, it wins by the search's rounding error.
        found += [link.full_power(as_codebook(points)) for points in qams(link.count)]
        return Fit(own.best_of([link.modem(each, 2 * link.count) for each in found]))
