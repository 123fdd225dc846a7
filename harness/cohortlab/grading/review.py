"""Refusing a grader in which something looks like a check, and would check nothing."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from cohortlab.errors import LabError
from cohortlab.grading.checks import Check, FunctionalCheck, Made, Seeded

CALLED_BY_THE_LAB = ("run_script",)


def refuse_lost_checks(path: Path, values: Mapping[str, object], made: Sequence[Made]) -> None:
    """Each check that the grader made must have a variable of its own, or be a part of another check."""
    named = {id(value) for value in values.values() if isinstance(value, Check)}
    held = {id(check): name for name, value in values.items() for check in _checks_in(value)}
    for each in made:
        check = each.check()
        if each.combined or id(check) in named or each.module != str(path):
            continue
        where = f"{path}, line {each.line}"
        if check is None:
            raise LabError(
                f"{where}: this check would never run, since no variable keeps it. "
                "Give it a name, and one that nothing later in the file has."
            )
        if id(check) in held or each.maker == str(path):  # a helper may offer more checks than a grader takes
            inside = f"it is inside `{held[id(check)]}`" if id(check) in held else "it is in no module-level variable"
            raise LabError(
                f"{where}: this check would never run, since {inside}. "
                "Give each check a variable of its own, with no comma after it."
            )
    used = named | {id(each.check()) for each in made if each.combined}
    for name in set(held.values()) - {name for check, name in held.items() if check in used}:
        raise LabError(f"{path}: the checks inside `{name}` would never run. Give each a variable of its own.")


def _checks_in(value: object, depth: int = 3) -> Iterator[Check]:
    if depth and isinstance(value, list | tuple | set | frozenset | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from [each] if isinstance(each, Check) else _checks_in(each, depth - 1)


def refuse_idle_functions(path: Path, module: ast.Module, values: Mapping[str, object]) -> None:
    """A function that nothing calls is a check that lacks its decorator."""
    mentioned = {node.id for node in ast.walk(module) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    run = {id(value.run) for value in values.values() if isinstance(value, FunctionalCheck)}
    for node in module.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            value = values.get(node.name)
            # Another decorator than `once` may have handed it to something that calls it.
            decorated = node.decorator_list and not hasattr(value, "remembers")
            used = decorated or isinstance(value, Check | Seeded) or id(value) in run or node.name in mentioned
            if not (used or node.name in CALLED_BY_THE_LAB or node.name.startswith("__")):
                raise LabError(
                    f"{path}, line {node.lineno}: nothing calls {node.name}, so it checks nothing. "
                    "Put @functional above it, or remove it."
                )


def refuse_idle_statements(path: str, module: ast.Module) -> None:
    for node in ast.walk(module):
        match node:
            case ast.Assert(test=ast.Tuple(elts=[_, *_])):
                problem = "this assertion is of a tuple, which is always true. Remove the parentheses"
            case ast.Assert(test=ast.Call(func=ast.Attribute(value=ast.Name(id="work"), attr="run" | "python"))):
                problem = "a command's result is always true. Add `.check()`"
            case ast.Expr(value=ast.Compare(ops=[ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn()])):
                problem = "nothing is done with this comparison. Put `assert` before it"
            case ast.Expr(value=ast.Attribute(attr="check")):
                problem = "`.check` is not called. Write `.check()`"
            case _:
                continue
        raise LabError(f"{path}, line {node.lineno}: {problem}.")
