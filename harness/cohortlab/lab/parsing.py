"""TOML and frontmatter into models, with errors that name the file, the key and the fix."""

import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, RootModel, ValidationError

from cohortlab.errors import LabError, did_you_mean
from cohortlab.files import read_text

FRONTMATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)


def read_model[M: BaseModel](path: Path, model: type[M]) -> M:
    """From TOML, or from JSON if the file's name says so."""
    try:
        return validate(path, model, (json if path.suffix == ".json" else tomllib).loads(read_text(path)))
    except (tomllib.TOMLDecodeError, json.JSONDecodeError) as error:
        raise LabError(f"{path}: {error}") from None


def split_frontmatter(path: Path | str, text: str) -> tuple[dict[str, Any], str]:
    """The YAML between the opening `---` lines, and what follows them."""
    if not (match := FRONTMATTER.match(text)):
        if re.match(r"\s*---[ \t]*\n", text):
            raise LabError(f"{path}, line 1: the frontmatter is never closed. End it with a line of ---.")
        return {}, text
    import yaml

    try:
        fields = yaml.safe_load(match[1]) or {}
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        line = text.count("\n", 0, match.start(1)) + 1 + (mark.line if mark else 0)
        problem = getattr(error, "problem", error)
        raise LabError(f"{path}, line {line}: {problem}. Quote any value that holds a colon.") from None
    if not isinstance(fields, dict):
        raise LabError(f"{path}, line 2: the frontmatter must be lines of `key: value`.")
    return fields, text[match.end() :]


def validate[M: BaseModel](source: object, model: type[M], fields: Mapping[str, Any]) -> M:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            key = ".".join(str(part) for part in problem["loc"] if part != "[key]")
            message = problem["msg"].removeprefix("Value error, ") + "."
            if problem["type"] == "extra_forbidden":
                message = f"unknown key. {did_you_mean(str(problem['loc'][-1]), _keys_at(model, problem['loc'][:-1]))}"
            problems.append(f"{source}: {key}: {message}" if key else f"{source}: {message}")
        raise LabError("\n".join(problems)) from None


def _keys_at(model: type[BaseModel], location: tuple[int | str, ...]) -> list[str]:
    if issubclass(model, RootModel):
        location = ("root", *location)
    for part in location:
        if isinstance(part, str) and part in model.model_fields:
            model = _model_in(model.model_fields[part].annotation) or model
    return list(model.model_fields)


def _model_in(annotation: object) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
