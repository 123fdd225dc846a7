"""Checks of which packages the work uses."""

import ast
import sys

from cohortlab.grading import Check, Work, functional, matches


def import_of(package: str) -> str:
    """A pattern for each way to import a package. `package` is itself a pattern."""
    return (
        rf"\bfrom\s+(?:{package})(?:\.\w+)*\s+import\b"
        rf"|\bimport\s+(?:[\w.]++(?: +as +\w++)? *, *)*?(?:{package})\b"
        rf"""|\b(?:import_module|__import__)\(\s*["'](?:{package})\b"""
    )


def imports_the_sdk() -> Check:
    return matches(import_of("pixeltable"), on="files", case=True)


def leaves_the_sdk_out() -> Check:
    return ~matches(rf"{import_of('pixeltable')}|\bpxt\b", on="files", case=True)


def needs_only(script: str, *packages: str) -> Check:
    """The script, with the agent's modules that it imports, needs only these packages and the standard library."""

    def check(work: Work) -> None:
        pending, seen, others = [script], {*sys.stdlib_module_names, *packages}, []
        while pending:
            for name in _imported(ast.parse(work.read_bytes(pending.pop()))) - seen:
                seen.add(name)
                if work.exists(f"{name}.py"):
                    pending.append(f"{name}.py")
                elif not work.exists(name):
                    others.append(name)
        assert not others, f"{script} needs {others}"

    return functional(check)


def _imported(module: ast.Module) -> set[str]:
    names = {alias.name for node in ast.walk(module) if isinstance(node, ast.Import) for alias in node.names}
    names |= {str(node.module) for node in ast.walk(module) if isinstance(node, ast.ImportFrom) and not node.level}
    return {name.partition(".")[0] for name in names}
