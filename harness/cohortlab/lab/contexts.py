"""What an agent is given beside the prompt."""

import html
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cohortlab.errors import LabError
from cohortlab.files import File, Tree, digest, read_text, read_tree, under
from cohortlab.lab.parsing import split_frontmatter


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    files: Tree

    def is_listed_in(self, listings: str) -> bool:
        """Whether its entry is there: its name, closely followed by the start of its description."""
        opening = _words(self.description)[:30]
        return bool(re.search(rf"\b{re.escape(_words(self.name))} (\w+ ){{0,4}}{re.escape(opening)}", _words(listings)))

    def is_quoted_in(self, text: str) -> bool:
        """Whether the start of its body is there. An empty body never is."""
        return bool(opening := _words(self.body)[:200]) and opening in _words(text)


@dataclass(frozen=True, eq=False)
class Context:
    name: str
    skills: tuple[Skill, ...] = ()

    @cached_property
    def skill_files(self) -> Tree:
        """All skills' files, by `<skill>/<path>`."""
        return {path: file for skill in self.skills for path, file in under(skill.name, skill.files).items()}

    @cached_property
    def hash(self) -> str:
        return digest(self.skill_files)


def _words(text: str) -> str:
    """Text without the punctuation, markup and line breaks that each agent adds in its own way."""
    return " ".join(re.findall(r"\w+", html.unescape(text)))


def read_skill(folder: Path) -> Skill:
    files, path = read_tree(folder), folder / "SKILL.md"
    if "SKILL.md" not in files or files["SKILL.md"].link:
        raise LabError(f"{folder}: a skill needs a SKILL.md that is a plain file.")
    text = read_text(path).lstrip()
    fields, body = split_frontmatter(path, text)
    name, description = fields.get("name", folder.name), fields.get("description")
    if not isinstance(description, str) or not description.strip():
        raise LabError(f"{path}: the frontmatter needs a `description`, which is how an agent chooses a skill.")
    if name != folder.name:
        raise LabError(f"{path}: name is '{name}', but agents go by the folder, '{folder.name}'. Make them the same.")
    # Agents get the cleaned text: with a BOM or a blank first line, some would not see the frontmatter.
    return Skill(name, description.strip(), body.strip(), {**files, "SKILL.md": File(text.encode())})
