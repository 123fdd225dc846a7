"""From selectors to cells. Every lab file that a run needs is read here, before anything is built or spent."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cohortlab.agents import Agent, load_agent
from cohortlab.environments.contexts import check_context
from cohortlab.environments.swaps import with_swaps
from cohortlab.errors import LabError, did_you_mean
from cohortlab.files import digest
from cohortlab.grading.graders import Grader, load_grader
from cohortlab.lab.cohorts import Cohort
from cohortlab.lab.evals import Answer, Eval
from cohortlab.lab.lab import Lab, select_evals
from cohortlab.lab.models import ContextConfig, Experiment, Limits, MatrixRow
from cohortlab.lab.origins import name_in
from cohortlab.lab.suites import Suite
from cohortlab.running.experiments import choose_experiments, refuse_unused_options
from cohortlab.running.selection import Selection

DEFAULT_REPS = 3
DEFAULT_ROUNDS = 20  # the cap of --until-decided


@dataclass(frozen=True, eq=False)
class Cell:
    grader: Grader
    name: str  # the experiment's
    experiment: Experiment
    agent: Agent
    context: str
    limits: Limits
    reps: int = 1
    answer: Answer | None = None
    suffix: str = ""  # sets its key apart from one that differs only in case

    @property
    def suite(self) -> Suite:
        return self.grader.suite

    @property
    def eval(self) -> Eval:
        return self.grader.eval

    @property
    def key(self) -> str:
        return f"{self.eval.key}/{self.name}/{self.context}{self.suffix}"

    @property
    def parts(self) -> ContextConfig:
        """Its context, with the servers that are the task's interface, and any that its stored answer calls."""
        own, calls = self.suite.contexts[self.context], self.answer.calls if self.answer else ()
        servers = {*own.mcp, *self.suite.mode_of(self.eval).mcp, *(call.server for call in calls)}
        return own.model_copy(update={"mcp": tuple(sorted(servers))})

    @property
    def pins(self) -> dict[str, str]:
        return self.suite.pins_of(self.eval, self.experiment)

    @property
    def provider(self) -> str | None:
        return self.agent.provider(self.experiment)


@dataclass(frozen=True)
class Plan:
    selection: Selection
    cohort: Cohort
    cells: Sequence[Cell]
    skipped: Sequence[str] = ()  # pairings that cannot run, and why

    @property
    def rehearse(self) -> bool:
        return self.selection.rehearse

    @property
    def budget(self) -> float:
        return self.selection.budget or self.cohort.config.budget_usd

    @property
    def baseline(self) -> str:
        return self.selection.baseline or "cold"

    @property
    def trial_count(self) -> int:
        return sum(cell.reps for cell in self.cells)

    @property
    def suites(self) -> list[Suite]:
        return list(dict.fromkeys(cell.suite for cell in self.cells))

    @property
    def contexts(self) -> list[tuple[Suite, str]]:
        return list(dict.fromkeys((cell.suite, cell.context) for cell in self.cells))

    @property
    def comparisons(self) -> int:
        """Each context beside the baseline, once for each suite and experiment that runs both."""
        arms = {(cell.suite, cell.name, cell.context) for cell in self.cells}
        return sum(context != self.baseline and (suite, name, self.baseline) in arms for suite, name, context in arms)

    def is_rehearsal(self, cell: Cell) -> bool:
        return self.rehearse or cell.experiment.agent == "answer"


def make_plan(lab: Lab, selection: Selection) -> Plan:
    chosen = _with_spike(lab, selection) if selection.spike else selection
    cohort, evals = lab.select(chosen.cohort, chosen.suites, chosen.evals, chosen.filters)
    rows = list(_rows(lab, cohort, evals, chosen))
    _require_known("experiment", chosen.experiments, [name for suite, _, _ in rows for name in suite.experiments])
    graders = {found: load_grader(suite, found) for suite, _, row_evals in rows for found in row_evals}
    cells: dict[str, Cell] = {}
    skipped: dict[str, None] = {}
    asked = [
        cell
        for suite, row, row_evals in rows
        for cell in _cells(suite, row, [graders[found] for found in row_evals], chosen)
    ]
    for cell in asked:
        if why := _obstacle(cell, chosen, cohort):
            skipped[why] = None
        else:
            cells.setdefault(cell.key, cell)
    if not cells:
        raise LabError("\n".join(["Nothing is left to run.", *skipped]))
    refuse_unused_options(chosen, [cell.experiment for cell in asked])
    distinct = _without_twins(_in_folders_of_their_own(list(cells.values())), selection.baseline or "cold", skipped)
    cohort = with_swaps(cohort, dict.fromkeys(cell.suite for cell in distinct), selection.swaps)
    plan = Plan(selection, cohort, distinct, list(skipped))
    _refuse_overridden_swaps(plan)
    for suite, name in plan.contexts:
        check_context(suite, name, lab.variables)
    if selection.baseline or selection.until_decided:
        _require_known("context of this run", [plan.baseline], [name for _, name in plan.contexts])
    if selection.until_decided and not plan.comparisons:
        raise LabError(f"--until-decided needs a context to compare with {plan.baseline}. Add one with --context.")
    return plan


def _cells(suite: Suite, row: MatrixRow, graders: Sequence[Grader], selection: Selection) -> Iterator[Cell]:
    limits = suite.config.limits.model_copy(update={"timeout": selection.timeout} if selection.timeout else {})
    for name, experiment in choose_experiments(suite, row.experiments, selection).items():
        agent = load_agent(experiment.agent)
        usual_reps = DEFAULT_ROUNDS if selection.until_decided else row.reps or experiment.reps or DEFAULT_REPS
        contexts = [*selection.contexts, *["mcp"] * selection.mcp] or row.contexts or experiment.contexts or ["cold"]
        _require_known(
            f"context of {suite.name}", [suite.contexts.split(each)[0] for each in contexts], list(suite.contexts)
        )
        for grader in graders:
            answer = grader.eval.answer if experiment.agent == "answer" else None
            for context in contexts:
                yield Cell(grader, name, experiment, agent, context, limits, selection.reps or usual_reps, answer)


def _obstacle(cell: Cell, selection: Selection, cohort: Cohort) -> str | None:
    """Why this pairing cannot run under its label."""
    if cohort.skips(cell.suite.name, cell.suite.contexts.split(cell.context)[0]):
        return f"The cohort {cohort.name} skips the context {cell.context} of {cell.suite.name}."
    if cell.experiment.agent == "answer" and not cell.answer:
        return f"{cell.eval.key} has no answer/ for the agent `answer`."
    if not cell.eval.has(where := cell.experiment.where):
        return f"other evals, as {cell.name} takes only those with {', '.join(map(_condition, where.items()))}."
    if selection.rehearse and "rehearsal" not in cell.agent.supports:
        return f"{cell.experiment.agent} cannot be rehearsed: the scripted model does not speak its protocol."
    parts = cell.parts.model_dump()
    if lacking := [kind for kind, given in parts.items() if given and kind not in cell.agent.supports]:
        return f"{cell.experiment.agent} cannot take the context {cell.context}: it has no {' or '.join(lacking)}."
    return None


def _refuse_overridden_swaps(plan: Plan) -> None:
    for cell in plan.cells:
        for kind, name in (key.split(":") for key in cell.pins):
            if name_in(kind, name) in plan.cohort.swaps.get(f"suites/{cell.suite.name}/{kind}", {}):
                raise LabError(f"--with {name}: {cell.key} sets that package's version itself. Leave one of them out.")


def _condition(pair: tuple[str, Sequence[str]]) -> str:
    return f"{pair[0]}={' or '.join(pair[1])}"


def _in_folders_of_their_own(cells: Sequence[Cell]) -> list[Cell]:
    """A key names a folder, and many file systems ignore case."""
    alike = Counter(cell.key.casefold() for cell in cells)
    return [
        dataclasses.replace(cell, suffix=f"-{digest(cell.key)[:6]}") if alike[cell.key.casefold()] > 1 else cell
        for cell in cells
    ]


def _without_twins(cells: Sequence[Cell], baseline: str, skipped: dict[str, None]) -> list[Cell]:
    """Where a server is the task's interface, a context that only adds it would be another arm under a new label."""
    first: dict[object, Cell] = {}
    for cell in sorted(cells, key=lambda cell: (cell.context != baseline, len(cell.suite.contexts[cell.context].mcp))):
        interface = cell.suite.mode_of(cell.eval).mcp
        given = (cell.parts, cell.suite.contexts.split(cell.context)[1]) if interface else cell.context
        twin = first.setdefault((cell.eval, cell.name, given), cell)
        if twin is not cell:
            skipped[f"{cell.context} where {twin.context} has its MCP server already, as the task's interface."] = None
    kept = set(first.values())
    return [cell for cell in cells if cell in kept]


def _with_spike(lab: Lab, selection: Selection) -> Selection:
    """The suite's shortcut stands in for the selectors that were not given."""
    suites = [suite for suite in map(lab.suite, selection.suites or lab.suites) if suite.config.spike]
    if len(suites) != 1 or not (spike := suites[0].config.spike):
        raise LabError("--spike needs exactly one suite with a [spike] in its suite.toml. Name one with --suite.")
    evals, contexts = selection.evals or spike.evals, selection.contexts or spike.contexts
    return dataclasses.replace(
        selection, suites=[suites[0].name], evals=evals, contexts=contexts, reps=selection.reps or spike.reps
    )


def _rows(
    lab: Lab, cohort: Cohort, evals: Sequence[Eval], selection: Selection
) -> Iterator[tuple[Suite, MatrixRow, Sequence[Eval]]]:
    """The matrix says what runs when nothing is selected, and gives the defaults for what is."""
    matrix = cohort.config.matrix
    for row in matrix:
        if row.suite not in lab.suites or not cohort.covers(row.suite):
            covered = filter(cohort.covers, lab.suites)
            hint = f"{did_you_mean(row.suite, covered)} If the suite is gone, remove its [[matrix]] row."
            raise LabError(f"{cohort.file}: matrix: covers no suite '{row.suite}'. {hint}")
    for suite in map(lab.suite, dict.fromkeys(found.suite for found in evals)):
        chosen = [found for found in evals if found.suite == suite.name]
        rows = [(row, select_evals(suite.evals, row.evals)) for row in matrix if row.suite == suite.name]
        for row, members in rows:
            if shared := [found for found in members if found in chosen]:
                yield suite, row, shared
        rest = [found for found in chosen if not any(found in members for _, members in rows)]
        named = selection.suites or not suite.experiments.keys().isdisjoint(selection.experiments)
        if rest and (selection.evals or selection.filters or not matrix or (named and not rows)):
            yield suite, rows[0][0] if rows else MatrixRow(suite=suite.name), rest


def _require_known(kind: str, names: Sequence[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise LabError(f"No {kind} is named '{name}'. {did_you_mean(name, known)}")
