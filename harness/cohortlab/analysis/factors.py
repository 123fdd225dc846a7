"""Everything recorded that differs between two runs, and whether that names a cause."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from cohortlab.analysis.changes import Changes, Match
from cohortlab.analysis.lift import grouped
from cohortlab.results.records import (
    LOCKED_ECOSYSTEMS,
    RECIPE,
    SYSTEM_ECOSYSTEMS,
    Environment,
    Identity,
    RunRecord,
    TrialRecord,
)

PACKAGES, AGENT, MODEL, SYSTEM = "packages", "agent CLI", "model", "system"
PARTS = {"skill": "skill", "mcp": "MCP server", "plugin": "plugin"}
Attribution = Literal["cause", "confounded", "elsewhere", "provider_or_chance", "unknown"]
Versions = dict[tuple[str, str], str]  # by ecosystem and name


class Factor(NamedTuple):
    name: str
    details: list[str]


def versions_in(environment: Environment | None, ecosystems: Collection[str]) -> Versions:
    found = defaultdict(list)
    for package in environment.packages if environment else ():
        if package.ecosystem in ecosystems:
            found[package.ecosystem, package.name].append(package.version)
    return {key: " and ".join(sorted(versions)) for key, versions in found.items()}


def arrow(name: str, before: object, after: object) -> str:
    old, new = (
        "none" if value is None else f"{value:g}" if isinstance(value, float) else value for value in (before, after)
    )
    return f"{name} {old} -> {new}".lstrip()


def version_changes(before: Versions, after: Versions) -> list[str]:
    keys = sorted(changed_keys(before, after), key=lambda key: key[::-1])
    return [arrow(key[1], before.get(key), after.get(key)) for key in keys]


def environment_of(run: RunRecord, trial: TrialRecord) -> Environment | None:
    fitting = [each for each in run.environments if each.env_id == trial.env_id]
    return next((each for each in fitting if each.os_id == trial.os_id), next(iter(fitting), None))


def differences(
    before: RunRecord, after: RunRecord, matches: Sequence[Match], of_agents: Collection[str] = ()
) -> dict[Match, list[Factor]]:
    """By cell. `of_agents` names the npm packages that only agents' CLIs bring, which count as part of the CLI."""
    installed: dict[object, list[Factor]] = {}
    found: dict[Match, list[Factor]] = {match: [] for match in matches}
    for match in matches:
        for old, new in itertools.product(_variants(match.before), _variants(match.after)):
            if (key := (old.env_id, old.os_id, new.env_id, new.os_id)) not in installed:
                pair = environment_of(before, old), environment_of(after, new)
                installed[key] = merged(Factor(name, [each]) for name, each in _installed(old, new, *pair, of_agents))
            found[match] += [*(Factor(name, [each]) for name, each in _differences(old, new)), *installed[key]]
    return found


def grading_differences(
    old: TrialRecord, new: Identity, before: Environment | None, after: Environment
) -> list[Factor]:
    """Those that can change the grade of the same work. `after` has no agent's CLI, and so lacks its npm packages."""

    def as_graded(trial: Identity) -> TrialRecord:
        own = trial.model_dump(include={"task_hash", "task_parts", "start_hash", "grader_hash", "harness_version"})
        own["settings"] = {key: v for key, v in trial.settings.items() if key == RECIPE or key.startswith("service:")}
        own["limits"] = {key: v for key, v in trial.limits.items() if key in ("memory_mb", "cpus", "processes")}
        return old.model_copy(update=own)

    found = list(_differences(as_graded(old), as_graded(new)))
    if before:
        present = {each.name for each in after.packages}
        kept = [each for each in before.packages if each.ecosystem != "npm" or each.name in present]
        found += _installed(old, new, before.model_copy(update={"packages": kept}), after, ())
    return merged(Factor(name, [each]) for name, each in found)


def merged(factors: Iterable[Factor]) -> list[Factor]:
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for name, details in factors:
        found[name] |= dict.fromkeys(details)
    return [Factor(name, list(details)) for name, details in found.items()]


def attribution(cells: Mapping[Match, Sequence[Factor]], fully_recorded: bool) -> Attribution:
    """A lone factor is no cause unless the cells that it touches moved, and the others did not."""
    names = {factor.name for factors in cells.values() for factor in factors}
    if len(names) > 1:
        return "confounded"
    if not fully_recorded:
        return "unknown"
    if not names:
        return "provider_or_chance"
    sides = grouped(cells, lambda match: bool(cells[match])).items()
    accounts = all(Changes(matches, 0).beyond_noise == touched for touched, matches in sides)
    return "cause" if accounts or not Changes(list(cells), 0).beyond_noise else "elsewhere"


def _variants(trials: Sequence[TrialRecord]) -> list[TrialRecord]:
    """One trial for each setup in a cell. There are several only if the lab changed before a run was resumed."""
    hashes = attrgetter("env_id", "os_id", "task_hash", "grader_hash", "context_hash", "experiment_hash", "model")
    return list({(hashes(trial), trial.route, *trial.limits.items()): trial for trial in trials}.values())


def changed_keys(before: Mapping[Any, object], after: Mapping[Any, object]) -> list[Any]:
    return [key for key in sorted({*before, *after}) if before.get(key) != after.get(key)]


def _differences(old: TrialRecord, new: TrialRecord) -> Iterator[tuple[str, str]]:
    def differs(field: str) -> bool:
        """What either run did not record is not a difference."""
        values = getattr(old, field), getattr(new, field)
        return None not in values and values[0] != values[1]

    if differs("agent"):
        yield AGENT, arrow("", *(" ".join(filter(None, (t.agent, t.agent_version))) for t in (old, new)))
    elif differs("agent_version"):
        yield AGENT, arrow(str(old.agent), old.agent_version, new.agent_version)
    if differs("model"):
        yield MODEL, arrow("", old.model, new.model)
    if differs("route"):
        yield "route", arrow("", old.route, new.route)
    if differs("rehearsal"):
        yield MODEL, arrow("", *("a rehearsal" if trial.rehearsal else "live" for trial in (old, new)))
    for part in (parts := changed_keys(old.context_parts, new.context_parts)):
        kind, _, name = part.partition(":")
        how = "added" if part not in old.context_parts else "changed" if part in new.context_parts else "removed"
        yield PARTS.get(kind, kind), f"{name} {how}".lstrip()
    if not parts and (differs("context_hash") or (old.context != new.context and not old.context_hash)):
        yield "context", f"{old.context} changed" if old.context == new.context else arrow("", old.context, new.context)
    of_the_task = changed_keys(old.task_parts, new.task_parts) if old.task_parts and new.task_parts else None
    if differs("start_hash") or (differs("task_hash") if of_the_task is None else "prompt" in of_the_task):
        yield "prompt", f"{old.suite}/{old.eval}" + " (its starting state)" * differs("start_hash")
    yield from (("suite settings", f"{name} of {old.suite}") for name in of_the_task or () if name != "prompt")
    if differs("grader_hash"):
        yield "grader", f"{old.suite}/{old.eval}"
    if differs("judge_model"):
        yield "grader", arrow("judge", old.judge_model, new.judge_model)
    for name in (limits := changed_keys(old.limits, new.limits) if old.limits and new.limits else []):
        yield "limits", arrow(name, old.limits.get(name), new.limits.get(name))
    for name in (settings := changed_keys(old.settings, new.settings)):
        if name == RECIPE:
            yield "image recipe", f"the setup script or Dockerfile of {old.suite}"
        elif not name.startswith("package:"):  # an override counts by what it installed
            factor = "services" if name.startswith("service:") else "settings"
            yield factor, arrow(name, old.settings.get(name), new.settings.get(name))
    if differs("experiment_hash") and not (settings or limits or differs("agent") or differs("model")):
        yield "settings", f"of the experiment {new.experiment}"
    if differs("harness_version"):
        yield "harness", arrow("cohortlab", old.harness_version, new.harness_version)


def _installed(
    old: Identity, new: Identity, before: Environment | None, after: Environment | None, of_agents: Collection[str]
) -> Iterator[tuple[str, str]]:
    if not (before and after):
        if old.env_id and new.env_id and old.env_id != new.env_id:
            yield PACKAGES, arrow("environment", old.env_id, new.env_id)
        return
    locked = [versions_in(each, LOCKED_ECOSYSTEMS) for each in (before, after)]
    for key in sorted(changed_keys(*locked), key=lambda key: key[::-1]):
        versions = tuple(side.get(key) for side in locked)
        if key[0] == "npm" and versions == (old.agent_version, new.agent_version):
            continue  # the CLI itself, which is named already
        yield AGENT if key[0] == "npm" and key[1] in of_agents else PACKAGES, arrow(key[1], *versions)
    if before.architecture != after.architecture:
        yield SYSTEM, arrow("architecture", before.architecture, after.architecture)
    for change in version_changes(*(versions_in(each, SYSTEM_ECOSYSTEMS) for each in (before, after))):
        yield SYSTEM, change
