"""The two runs of a weekly job. Both are planned and checked before either spends."""

from collections.abc import Mapping

from cohortlab.errors import LabError, did_you_mean
from cohortlab.lab.folder import LabFolder
from cohortlab.options import RunOptions
from cohortlab.results.records import Side
from cohortlab.running import preflight
from cohortlab.running.plan import Plan, make_plan
from cohortlab.weekly.settings import FILE, Latest


def plan_job(lab: LabFolder, cohort: str | None, latest: Latest, rehearse: bool) -> dict[Side, Plan]:
    pinned = make_plan(lab, RunOptions(cohort=cohort, rehearse=rehearse))
    if pinned.cohort.floats or pinned.cohort.name == latest.cohort:
        raise LabError(f"{lab.root / FILE}: cohort: must be a pinned one, and another than latest.cohort.")
    cells = sorted(pinned.cells, key=lambda cell: cell.context == pinned.baseline)
    choices = (("suite", latest.suite), ("experiment", latest.experiment), ("context", latest.context))
    for key, wanted in choices:
        names = [{"suite": cell.suite.name, "experiment": cell.name, "context": cell.context}[key] for cell in cells]
        if wanted and wanted not in names:
            raise LabError(
                f"{lab.root / FILE}: latest.{key}: '{wanted}' is not in the matrix of {pinned.cohort.name}, so there "
                f"would be nothing to compare it with. {did_you_mean(wanted, names)}"
            )
        if wanted or key != "suite":
            cells = [cell for cell, name in zip(cells, names, strict=True) if name == (wanted or names[0])]
    options = RunOptions(
        cohort=latest.cohort,
        eval=[cell.eval.key for cell in cells],
        experiment=[cells[0].name] if cells[0].name in cells[0].suite.experiments else (),
        context=[cells[0].context],
        reps=max(cell.reps for cell in cells),
        rehearse=rehearse,
    )
    return {"pinned": pinned, "latest": make_plan(lab, options)}


def check_job(plans: Mapping[Side, Plan], variables: Mapping[str, str]) -> None:
    for plan in plans.values():
        preflight.check_keys(plan, variables, ", or with make `REHEARSE=1`")
        preflight.check_prices(plan)
