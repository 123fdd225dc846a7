"""One eval's folder: its prompt, its starting state, and its right and wrong answers."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cohortlab.errors import LabError, did_you_mean
from cohortlab.files import Tree, as_tree, converted_by_git, digest, exact_digest, is_crlf_text, read_text, read_tree
from cohortlab.lab.models import AuditDecisions, Expectation, Frontmatter, FrontmatterKey, McpCall, McpCalls
from cohortlab.lab.parsing import read_model, split_frontmatter, validate

PROMPT_FILES = ("PROMPT.md", "TASK.txt")
GIVEN_FOLDERS = ("skills", "plugins", "mcp", "starts")
AUDIT_FILE = "audit.toml"
ANSWER_FOLDERS = ("answer", "right", "wrong")


@dataclass(frozen=True)
class Answer:
    name: str
    files: Tree
    script: str = ""
    reply: str = ""
    fails: tuple[str, ...] = ()  # the checks that a wrong answer must fail
    calls: tuple[McpCall, ...] = ()

    def as_folder(self) -> Tree:
        calls = json.dumps([call.model_dump() for call in self.calls], indent=2) + "\n" if self.calls else ""
        others = {"solve.sh": self.script, "REPLY.md": self.reply, "calls.json": calls}
        return {**self.files, **as_tree({name: text for name, text in others.items() if text})}


@dataclass(frozen=True, eq=False)
class Eval:
    suite: str
    id: str
    folders: tuple[Path, ...]  # its own, and for a variant then the one that holds the shared prompt
    prompt: str
    frontmatter: Frontmatter
    tags: dict[str, list[str]]  # the frontmatter keys that the suite declares
    starts: tuple[Path, ...] = ()  # the suite's shared starting files, which lie under its own

    @property
    def folder(self) -> Path:
        return self.folders[0]

    def find(self, name: str) -> Path:
        return find_in(self.folders, name)

    @property
    def key(self) -> str:
        return f"{self.suite}/{self.id}"

    @property
    def category(self) -> str | None:
        return self.frontmatter.category or "/".join(self.id.split("/")[: -len(self.folders)]) or None

    @cached_property
    def start(self) -> Tree:
        own = read_tree(self.find("local")) or read_tree(self.find("fixtures"))
        return {**{path: file for folder in self.starts for path, file in read_tree(folder).items()}, **own}

    @cached_property
    def start_hash(self) -> str:
        """Beside a prompt with LF, a file's CRLF is part of the task. Beside one with CRLF, it may be the copy's."""
        prompt = next(filter(None, map(_prompt_file, reversed(self.folders))))
        saved_with_crlf = is_crlf_text(prompt.read_bytes()) and prompt.name not in converted_by_git(prompt.parent)
        return (digest if saved_with_crlf else exact_digest)(self.start, *filter(None, [self.remote]))

    @cached_property
    def remote(self) -> Tree:
        """What the services are seeded from."""
        return read_tree(self.find("remote"))

    def names(self, word: str) -> bool:
        """Whether the prompt or a starting file holds it, and not as a part of a longer name."""
        pattern = re.compile(rb"(?<![\w.-])%s(?![\w-]|\.\w)" % re.escape(word.encode(errors="replace")))
        return bool(word) and any(map(pattern.search, (self.prompt.encode(), *(f.data for f in self.start.values()))))

    def values_of(self, key: str) -> list[str]:
        return self.tags.get(key) or ([self.category] if key == "category" and self.category else [])

    def has(self, wanted: Mapping[str, Sequence[str]]) -> bool:
        """Whether, for each frontmatter key, it has one of these values."""
        return all(
            any(same_value(each, own) for each in given for own in self.values_of(key)) for key, given in wanted.items()
        )

    @cached_property
    def answer(self) -> Answer | None:
        return self._read_answer(self.folder / "answer") if (self.folder / "answer").is_dir() else None

    @cached_property
    def right_answers(self) -> list[Answer]:
        return [*filter(None, [self.answer]), *map(self._read_answer, _subfolders(self.folder / "right"))]

    @cached_property
    def wrong_answers(self) -> list[Answer]:
        return [
            self._read_answer(folder, read_model(folder / "expect.toml", Expectation).fails)
            for folder in _subfolders(self.folder / "wrong")
        ]

    @cached_property
    def audit(self) -> AuditDecisions:
        return read_model(file, AuditDecisions) if (file := self.find(AUDIT_FILE)).is_file() else AuditDecisions()

    def _read_answer(self, folder: Path, fails: tuple[str, ...] = ()) -> Answer:
        script, reply = (
            read_text(path) if path.is_file() else "" for path in (folder / "solve.sh", folder / "REPLY.md")
        )
        files = read_tree(folder, skip={"solve.sh", "REPLY.md", "expect.toml", "calls.json"})
        calls = read_model(folder / "calls.json", McpCalls).root if (folder / "calls.json").is_file() else ()
        return Answer(folder.relative_to(self.folder).as_posix(), files, script, reply, fails, calls)


def find_in(folders: Sequence[Path], name: str) -> Path:
    """A file or folder of the eval that has these folders. A variant's own comes before the shared one."""
    return next((folder / name for folder in folders if (folder / name).exists()), folders[0] / name)


def find_evals(suite: Path, keys: Mapping[str, FrontmatterKey], folder: Path | None = None) -> Iterator[Eval]:
    """Every folder with a prompt, at any depth. Inside an eval, only its variants are other evals."""
    for child in _subfolders(folder or suite):
        if _prompt_file(child):
            name = child.relative_to(suite).as_posix()
            for variant in _subfolders(child / "variants"):
                yield _read_eval(suite, keys, f"{name}/{variant.name}", (variant, child))
            if not _subfolders(child / "variants"):
                yield _read_eval(suite, keys, name, (child,))
        elif (child / "grader.py").is_file():
            raise LabError(f"{child}: has a grader.py but no PROMPT.md. Add the task there.")
        elif child.parent != suite or child.name not in GIVEN_FOLDERS:
            yield from find_evals(suite, keys, child)


def _prompt_file(folder: Path) -> Path | None:
    return next((folder / name for name in PROMPT_FILES if (folder / name).is_file()), None)


def _read_eval(suite: Path, keys: Mapping[str, FrontmatterKey], name: str, folders: tuple[Path, ...]) -> Eval:
    """A variant's own prompt file, if it has one, overrides the frontmatter and adds to the text."""
    fields: dict[str, object] = {}
    texts = []
    for file in filter(None, map(_prompt_file, reversed(folders))):
        own, text = split_frontmatter(file, read_text(file))
        fields |= own
        texts.append(text.strip())
    if not any(texts):
        raise LabError(f"{file}: there is no task in it.")
    frontmatter, tags = read_frontmatter(file, fields, keys)
    known = {folder.name: folder for folder in _subfolders(suite / "starts")}
    for start in set(frontmatter.starts) - known.keys():
        raise LabError(f"{file}: starts: the suite has no starts/{start}/. {did_you_mean(start, known)}")
    starts = tuple(known[start] for start in frontmatter.starts)
    return Eval(suite.name, name, folders, "\n\n".join(filter(None, texts)), frontmatter, tags, starts)


def _subfolders(folder: Path) -> list[Path]:
    entries = os.scandir(folder) if folder.is_dir() else ()
    names = sorted(entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
    return [folder / name for name in names if not name.startswith((".", "__"))]


def same_value(one: str, other: str) -> bool:
    """`Edge Functions`, `edge_functions` and `edge-functions` are one value."""
    return re.split(r"[\s_-]+", one.strip().lower()) == re.split(r"[\s_-]+", other.strip().lower())


def read_frontmatter(
    file: Path, fields: Mapping[str, object], keys: Mapping[str, FrontmatterKey]
) -> tuple[Frontmatter, dict[str, list[str]]]:
    for name in fields:
        if name not in keys and name not in Frontmatter.model_fields:
            hint = did_you_mean(str(name), [*keys, *Frontmatter.model_fields])
            raise LabError(f"{file}: {name}: unknown key. {hint} A suite declares its own under [frontmatter].")
    tags = {}
    for name, key in keys.items():
        given = fields.get(name, key.default)
        values = given if isinstance(given, list) else [] if given is None else [given]
        if key.required and not values:
            choices = f" Choose from: {', '.join(key.values)}." * bool(key.values)
            raise LabError(f"{file}: {name}: is missing, and the suite requires it.{choices}")
        if given is not None:
            tags[name] = [_listed(file, name, key, value) for value in values]
    own = {name: value for name, value in fields.items() if name in Frontmatter.model_fields}
    own |= {name: tags[name][0] for name in own if isinstance(own[name], str) and name in tags}
    return validate(file, Frontmatter, own), tags


def _listed(file: Path, name: str, key: FrontmatterKey, value: object) -> str:
    if isinstance(value, float | dict | list):
        raise LabError(f"{file}: {name}: put {value} in quotes, so that it is read as text.")
    text = str(value).lower() if isinstance(value, bool) else str(value).strip()
    if not key.values:
        return text
    if listed := next((each for each in key.values if same_value(each, text)), None):
        return listed
    raise LabError(f"{file}: {name}: '{text}' is not among the suite's values. {did_you_mean(text, key.values)}")
