"""One eval's folder: its prompt, its starting state, and its right and wrong answers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cohortlab.errors import LabError
from cohortlab.files import Tree, digest, read_text, read_tree
from cohortlab.lab.models import Expectation, Frontmatter
from cohortlab.lab.parsing import read_toml, split_frontmatter, validate

PROMPT_FILES = ("PROMPT.md", "TASK.txt")
ANSWER_FOLDERS = ("answer", "right", "wrong")


@dataclass(frozen=True)
class Answer:
    name: str
    files: Tree
    script: str = ""
    reply: str = ""
    fails: tuple[str, ...] = ()  # the checks that a wrong answer must fail


@dataclass(frozen=True, eq=False)
class Eval:
    suite: str
    id: str
    folder: Path
    prompt: str
    frontmatter: Frontmatter

    @property
    def key(self) -> str:
        return f"{self.suite}/{self.id}"

    @property
    def category(self) -> str | None:
        return self.frontmatter.category or self.id.rpartition("/")[0] or None

    @cached_property
    def start(self) -> Tree:
        return read_tree(self.folder / "local")

    @cached_property
    def start_hash(self) -> str:
        return digest(self.start)

    @cached_property
    def answer(self) -> Answer | None:
        return self._read_answer(self.folder / "answer") if (self.folder / "answer").is_dir() else None

    @cached_property
    def right_answers(self) -> list[Answer]:
        return [*filter(None, [self.answer]), *map(self._read_answer, _subfolders(self.folder / "right"))]

    @cached_property
    def wrong_answers(self) -> list[Answer]:
        return [
            self._read_answer(folder, read_toml(folder / "expect.toml", Expectation).fails)
            for folder in _subfolders(self.folder / "wrong")
        ]

    @property
    def proven(self) -> bool:
        """Whether the canary can show that the grader tells right from wrong."""
        return (self.folder / "answer").is_dir() and bool(_subfolders(self.folder / "wrong"))

    def _read_answer(self, folder: Path, fails: tuple[str, ...] = ()) -> Answer:
        script, reply = (
            read_text(path) if path.is_file() else "" for path in (folder / "solve.sh", folder / "REPLY.md")
        )
        files = read_tree(folder, skip={"solve.sh", "REPLY.md", "expect.toml"})
        return Answer(folder.relative_to(self.folder).as_posix(), files, script, reply, fails)


def find_evals(suite: Path, folder: Path | None = None) -> Iterator[Eval]:
    """Every folder with a prompt, at any depth. What lies inside an eval is never another eval."""
    for child in _subfolders(folder or suite):
        if prompt := next((child / name for name in PROMPT_FILES if (child / name).is_file()), None):
            fields, text = split_frontmatter(prompt, read_text(prompt))
            if not text.strip():
                raise LabError(f"{prompt}: there is no task in it.")
            frontmatter = validate(prompt, Frontmatter, fields)
            yield Eval(suite.name, child.relative_to(suite).as_posix(), child, text.strip(), frontmatter)
        elif (child / "grader.py").is_file():
            raise LabError(f"{child}: has a grader.py but no PROMPT.md. Add the task there.")
        elif child != suite / "skills":
            yield from find_evals(suite, child)


def _subfolders(folder: Path) -> list[Path]:
    children = sorted(folder.iterdir()) if folder.is_dir() else []
    return [
        path for path in children if path.is_dir() and not path.is_symlink() and not path.name.startswith((".", "__"))
    ]
