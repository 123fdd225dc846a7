"""A prompt's frontmatter: the harness's own keys, and those that its suite declares."""

import re
from collections.abc import Mapping
from pathlib import Path

from cohortlab.errors import LabError, did_you_mean
from cohortlab.lab.models import Frontmatter, FrontmatterKey
from cohortlab.lab.parsing import validate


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
