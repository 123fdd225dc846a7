"""From selectors to cells. Every lab file that a run needs is read here, before anything is built or spent."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cohortlab.agents import Agent, load_agent
from cohortlab.errors import LabError, did_you_mean
from cohortlab.gateway.ledger import Tariff
from cohortlab.gateway.providers import PROVIDERS, Upstream
from cohortlab.grading.graders import Grader, load_grader
from cohortlab.lab.cohorts import Cohort
from cohortlab.lab.contexts import Context
from cohortlab.lab.evals import Answer, Eval
from cohortlab.lab.lab import Lab, select_evals
from cohortlab.lab.models import Experiment, Limits, MatrixRow
from cohortlab.lab.suites import Suite
from cohortlab.running.experiments import choose_experiments
from cohortlab.running.selection import Selection


@dataclass(frozen=True, eq=False)
class Cell:
    suite: Suite
    eval: Eval
    grader: Grader
    name: str  # the experiment's
    experiment: Experiment
    agent: Agent
    context: Context
    limits: Limits
    reps: int = 1
    answer: Answer | None = None

    @property
    def key(self) -> str:
        return f"{self.eval.key}/{self.name}/{self.context.name}"


@dataclass(frozen=True)
class Plan:
    cohort: Cohort
    cells: Sequence[Cell]
    rehearse: bool
    budget: float

    @property
    def trial_count(self) -> int:
        return sum(cell.reps for cell in self.cells)

    @property
    def suites(self) -> list[Suite]:
        return list(dict.fromkeys(cell.suite for cell in self.cells))

    def is_rehearsal(self, cell: Cell) -> bool:
        return self.rehearse or cell.experiment.agent == "answer"

    def check_keys(self, upstreams: Mapping[str, Upstream], rehearse_option: str = "--rehearse") -> None:
        """A rehearsal is never a fallback for a missing key."""
        needed = {cell.agent.provider(cell.experiment.model) for cell in self.cells if not self.is_rehearsal(cell)}
        if missing := [PROVIDERS[name].key_variable for name in PROVIDERS if name in needed - upstreams.keys()]:
            raise LabError(
                f"This run needs {' and '.join(missing)}. Set it in the shell or in .env. To try the lab with no key "
                f"and no spend, against a scripted model, add `{rehearse_option}`."
            )


def make_plan(lab: Lab, selection: Selection) -> Plan:
    cohort, evals = lab.select(selection.cohort, selection.suites, selection.evals)
    cells: dict[str, Cell] = {}
    graders: dict[Eval, Grader] = {}
    rows = list(_rows(lab, cohort, evals, selection))
    _require_known(
        "experiment", selection.experiments, [name for suite, _, _ in rows for name in suite.config.experiments]
    )
    _require_known("context", selection.contexts, [name for suite, _, _ in rows for name in suite.contexts])
    for suite, row, row_evals in rows:
        limits = suite.config.limits.model_copy(update={"timeout": selection.timeout} if selection.timeout else {})
        for name, experiment in choose_experiments(suite, row.experiments, selection).items():
            agent, reps = load_agent(experiment.agent), selection.reps or row.reps or experiment.reps or 3
            _require_price(name, experiment, agent, selection.rehearse)
            contexts = selection.contexts or row.contexts or experiment.contexts or ["cold"]
            _require_known(f"context of {suite.name}", contexts, list(suite.contexts))
            for found in row_evals:
                grader = graders[found] = graders.get(found) or load_grader(suite, found)
                answer = found.answer if experiment.agent == "answer" else None
                if experiment.agent == "answer" and not answer:
                    raise LabError(
                        f"{found.folder}: has no answer/ for --agent answer. Add one, or select other evals."
                    )
                for context in contexts:
                    cell = Cell(
                        suite, found, grader, name, experiment, agent, suite.contexts[context], limits, reps, answer
                    )
                    cells.setdefault(cell.key, cell)
    return Plan(cohort, list(cells.values()), selection.rehearse, selection.budget or cohort.config.budget_usd)


def _rows(
    lab: Lab, cohort: Cohort, evals: Sequence[Eval], selection: Selection
) -> Iterator[tuple[Suite, MatrixRow, Sequence[Eval]]]:
    """The matrix says what runs when nothing is selected, and gives the defaults for what is."""
    matrix = cohort.config.matrix
    for row in matrix:
        if row.suite not in lab.suites or not cohort.covers(row.suite):
            covered = filter(cohort.covers, lab.suites)
            raise LabError(f"{cohort.file}: matrix: covers no suite '{row.suite}'. {did_you_mean(row.suite, covered)}")
    for suite in map(lab.suite, dict.fromkeys(found.suite for found in evals)):
        chosen = [found for found in evals if found.suite == suite.name]
        rows = [(row, select_evals(suite.evals, row.evals)) for row in matrix if row.suite == suite.name]
        for row, members in rows:
            if shared := [found for found in members if found in chosen]:
                yield suite, row, shared
        rest = [found for found in chosen if not any(found in members for _, members in rows)]
        if rest and (selection.evals or not matrix or (not rows and (selection.suites or selection.experiments))):
            yield suite, rows[0][0] if rows else MatrixRow(suite=suite.name), rest


def _require_known(kind: str, names: Sequence[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise LabError(f"No {kind} is named '{name}'. {did_you_mean(name, known)}")


def _require_price(name: str, experiment: Experiment, agent: Agent, rehearse: bool) -> None:
    provider = agent.provider(experiment.model)
    if provider and not (rehearse or experiment.trial_budget_tokens):  # noqa: SIM102
        if Tariff(provider, str(experiment.model), experiment.price).cost_of(input_tokens=1) is None:
            raise LabError(
                f"No price is known for the model '{experiment.model}', so no budget could hold it. Check its name, "
                f"or give the experiment '{name}' a `price` or `trial_budget_tokens` in suite.toml."
            )
