"""Reading a skill, as leniently as the agents do."""

import re
from typing import Any

from cohortlab.errors import LabError
from cohortlab.files import File, Tree, decode
from cohortlab.lab.contexts import Skill
from cohortlab.lab.links import followed
from cohortlab.lab.parsing import FRONTMATTER, split_frontmatter

FOLDER_NAME = re.compile(r"\w[\w.-]*")


def read_skill(where: str, files: Tree, default_name: str) -> Skill:
    if not (main := followed(files).get("SKILL.md")):
        raise LabError(f"{where}: a skill needs a SKILL.md that is a plain file, or a link to one in its repository.")
    path = f"{where}/SKILL.md"
    text = decode(path, main.data).lstrip()
    fields, body = split_leniently(path, text)
    given, description = str(fields.get("name") or default_name), fields.get("description")
    if not isinstance(description, str) or not description.strip():
        raise LabError(f"{path}: the frontmatter needs a `description`, which is how an agent chooses a skill.")
    name = re.sub(r"[ :]+", "-", given).lower() if re.search("[ :]", given) else given
    if not FOLDER_NAME.fullmatch(name):
        raise LabError(f"{path}: name: '{given}' cannot be a folder's name. Use letters, digits and hyphens.")
    # Agents get the cleaned text: with a BOM or a blank first line, some would not see the frontmatter.
    return Skill(name, description.strip(), body.strip(), {**files, "SKILL.md": File(text.encode())}, fields)


def split_leniently(path: str, text: str) -> tuple[dict[str, Any], str]:
    """Published skills hold values that YAML refuses, such as `Use when: ...`. Agents take those as text."""
    try:
        return split_frontmatter(path, text)
    except LabError:
        if not (match := FRONTMATTER.match(text)):
            raise
    fields: dict[str, Any] = {}
    for entry in re.finditer(r"^([\w-]+):(.*(?:\n(?![\w-]+:).*)*)", match[1], re.MULTILINE):
        try:
            fields |= split_frontmatter(path, f"---\n{entry[0]}\n---")[0]
        except LabError:
            fields[entry[1]] = " ".join(entry[2].split())
    return fields, text[match.end() :]
