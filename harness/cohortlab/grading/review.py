"""Refusing a grader in which something looks like a check, and would check nothing."""

import ast
import importlib.util
import inspect
import symtable
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from cohortlab.errors import LabError
from cohortlab.grading import checks
from cohortlab.grading.checks import Check, FunctionalCheck, Made, StaticCheck

CALLED_BY_THE_LAB = ("run_script",)
FUNCTIONS = {name: each for name, each in vars(checks).items() if inspect.isfunction(each)}
MAKES_A_CHECK = [name for name, each in FUNCTIONS.items() if each.__annotations__.get("return") is StaticCheck]


def refuse_lost_checks(path: Path, values: Mapping[str, object], made: Sequence[Made]) -> None:
    """Each check that the grader made must have a variable of its own, or be a part of another check."""
    named = {id(value) for value in values.values() if isinstance(value, Check)}
    held = {id(check): name for name, value in values.items() if name != "__builtins__" for check in _checks_in(value)}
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


def refuse_idle_names(path: Path, module: ast.Module, source: bytes, values: Mapping[str, object]) -> None:
    """A function that nothing calls is a check that lacks its decorator, and an import can be overwritten unused."""
    used = set(_globals_read(symtable.symtable(importlib.util.decode_source(source), str(path), "exec")))
    run = {id(value.run) for value in values.values() if isinstance(value, FunctionalCheck)}
    imported: set[str] = set()
    for node in module.body:
        match node:
            case ast.ImportFrom(names=names):
                imported |= {each.asname or each.name for each in names}
                continue
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                # Another decorator than `once` may have handed it to something that calls it.
                is_idle = not node.decorator_list or hasattr(values.get(name), "remembers")
            case ast.Assign(targets=[ast.Name(id=name)], value=given):
                is_idle = isinstance(given, ast.Lambda)
            case _:
                continue
        if name in used or name in CALLED_BY_THE_LAB or name.startswith("__"):
            continue
        if name in imported and isinstance(values.get(name), Check):
            raise LabError(f"{path}, line {node.lineno}: {name} replaces the check of that name that was imported.")
        if is_idle and id(values.get(name)) not in run:
            raise LabError(
                f"{path}, line {node.lineno}: nothing calls {name}, so it checks nothing. "
                "Make it a module-level function under @functional, or remove it."
            )


def _globals_read(scope: symtable.SymbolTable) -> Iterator[str]:
    yield from (each.get_name() for each in scope.get_symbols() if each.is_referenced() and each.is_global())
    for inner in scope.get_children():
        yield from _globals_read(inner)


def statements(node: ast.AST) -> Iterator[ast.stmt]:
    """All under a node, at any depth. It is far quicker than ast.walk, which visits every expression too."""
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for each in getattr(node, block, ()):
            if isinstance(each, ast.stmt):
                yield each
            yield from statements(each)


def refuse_idle_statements(path: str, module: ast.Module) -> None:
    coroutines = {node.name for node in module.body if isinstance(node, ast.AsyncFunctionDef)}
    imports = (node for node in module.body if isinstance(node, ast.ImportFrom) and node.module == "cohortlab.grading")
    ours = {each.name for node in imports for each in node.names}
    for node in statements(module):
        match node:
            case ast.Assert(test=ast.Tuple(elts=[_, *_])):
                problem = "this assertion is of a tuple, which is always true. Remove the parentheses"
            case ast.Assert(test=ast.GeneratorExp()):
                problem = "this assertion is of a generator, which is always true. Put it in `all(...)`"
            case ast.Expr(value=ast.Call(func=ast.Name(id=name))) if name in coroutines:
                problem = f"{name} is `async`, so this call does not run it. Put it in `asyncio.run(...)`"
            case ast.Expr(value=ast.Call(func=ast.Name(id=name))) if name in MAKES_A_CHECK and ours & {name, "*"}:
                problem = "this check would never run. Give it a module-level variable"
            case ast.Assert(test=ast.Call(func=ast.Attribute(value=ast.Name(id="work"), attr="run" | "python"))):
                problem = "a command's result is always true. Add `.check()`"
            case ast.Expr(value=ast.Compare()):
                problem = "nothing is done with this comparison. Put `assert` before it"
            case ast.Expr(value=ast.Attribute(attr="check")):
                problem = "`.check` is not called. Write `.check()`"
            case _:
                continue
        raise LabError(f"{path}, line {node.lineno}: {problem}.")
