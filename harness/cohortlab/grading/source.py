"""A grader's Python, read once, so that every process that grades runs the very code that was hashed."""

import ast
import functools
import importlib
import importlib.machinery
import importlib.util
import linecache
import sys
import types
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cohortlab.errors import LabError
from cohortlab.files import File, Tree, read_tree, under
from cohortlab.grading import review
from cohortlab.grading.checks import Check, made_checks
from cohortlab.grading.mistakes import last_line_in
from cohortlab.grading.pattern_lists import VARIABLES, pattern_checks


@dataclass(frozen=True)
class GraderSource:
    """It can be sent to another process."""

    suite: Path
    folders: tuple[Path, ...]  # the eval's, in which its own modules are looked for first
    path: Path | None  # its grader.py
    defaults: Path | None  # the suite's
    is_legacy_task: bool  # its prompt is a TASK.txt
    code: dict[str, bytes] = field(default_factory=dict, repr=False)  # by path, each module that has been read
    name: str = field(default_factory=lambda: f"cohortlab_eval_{uuid.uuid4().hex}")

    @property
    def lab(self) -> Path:
        return self.suite.parent.parent

    def load(self) -> tuple[dict[str, Check], dict[str, object]]:
        """Its checks, and all its module-level values, by name."""
        values = self._run(self.name, self.path, self.folders) if self.path else {}
        fallback = self._run(f"{self.name}_defaults", self.defaults, ()) if self.defaults else {}
        for name in (name for name, value in fallback.items() if isinstance(value, Check)):
            raise LabError(
                f"{self.defaults}: the check {name} would never run, since a suite's grader.py gives only the defaults "
                "of pattern lists. Move it to shared.py, and import it in each eval's grader.py."
            )
        checks = {name: value for name, value in values.items() if isinstance(value, Check)}
        # Beside a PROMPT.md, a missing grader is an oversight, which the defaults would hide.
        says_nothing = self.is_legacy_task and all(name.startswith("__") for name in values)
        if says_nothing or any(name in values for name in VARIABLES):
            sources = (self.path or self.folders[0] / "grader.py", values), (self.suite / "grader.py", fallback)
            checks = pattern_checks(*sources, beside=checks)
        return checks, values

    def lab_modules(self) -> Tree:
        """The modules and packages at the top of the lab that it imports, directly or through each other."""
        found: dict[str, File] = {}
        pending, seen = list(self.code.items()), set[str]()
        while pending:
            path, data = pending.pop()
            for name in set(_imported(data, path)) - seen:
                seen.add(name)
                if (file := self.lab / f"{name}.py").is_file():
                    files = {file.name: File(file.read_bytes())}
                else:
                    files = under(name, read_tree(self.lab / name)) if any(self.lab.glob(f"{name}/*.py")) else {}
                found |= files
                pending += [(path, file.data) for path, file in files.items() if path.endswith(".py")]
        return found

    def _run(self, package: str, path: Path, folders: Sequence[Path]) -> dict[str, object]:
        """It loads in a package that spans the eval's folders and the suite's, so `from .shared import` works."""
        sys.modules[package] = module = types.ModuleType(package)
        module.__path__ = [*map(str, folders), str(self.suite)]
        _FINDER.sources[package] = self
        if _FINDER not in sys.meta_path:
            sys.meta_path.insert(0, _FINDER)
        try:
            with made_checks() as made:
                values = dict(vars(importlib.import_module(f"{package}.grader")))
        except LabError:
            raise
        except (Exception, SystemExit) as error:
            line = last_line_in(error, [self.suite])
            where = f"{line.filename}, line {line.lineno}" if line else path
            raise LabError(f"{where}: does not load: {type(error).__name__}: {error}") from None
        review.refuse_lost_checks(path, values, made)
        source = self.code[str(path)]
        review.refuse_idle_names(path, _parsed(source, str(path)), source, values)
        return values


class _Loader(importlib.machinery.SourceFileLoader):
    """It keeps no bytecode, which goes by size and second, and so could outlive an edit that the hash sees."""

    def __init__(self, name: str, path: str, code: dict[str, bytes]) -> None:
        super().__init__(name, path)
        self._code = code

    def get_code(self, name: str) -> types.CodeType:
        if self.path not in self._code:
            self._code[self.path] = self.get_data(self.path)
        text = importlib.util.decode_source(data := self._code[self.path])
        linecache.cache[self.path] = (len(text), None, text.splitlines(keepends=True), self.path)
        return _compiled(data, self.path)


class _Finder:
    def __init__(self) -> None:
        self.sources: dict[str, GraderSource] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        source = self.sources.get(name.partition(".")[0])
        spec = importlib.machinery.PathFinder.find_spec(name, path) if source else None
        if source and spec and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path, source.code)
        return spec


_FINDER = _Finder()


@functools.lru_cache(maxsize=64)  # each eval loads the suite's modules anew
def _parsed(data: bytes, path: str) -> ast.Module:
    return ast.parse(data, path)


@functools.lru_cache(maxsize=64)
def _compiled(data: bytes, path: str) -> types.CodeType:
    review.refuse_idle_statements(path, tree := _parsed(data, path))
    return compile(tree, path, "exec", dont_inherit=True)


@functools.lru_cache(maxsize=64)
def _imported(data: bytes, path: str) -> list[str]:
    def names() -> Iterator[str]:
        for node in review.statements(_parsed(data, path)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield str(node.module)

    try:
        return [name.partition(".")[0] for name in names()]
    except SyntaxError, ValueError:  # a file that nothing may ever import
        return []
