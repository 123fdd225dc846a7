"""The JSON Schemas of lab files, and the reference page that is written from them."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from cohortlab.lab.models import AuditDecisions, CohortConfig, Expectation, Frontmatter, Presets, SuiteConfig

Schema = dict[str, Any]
MODELS: dict[str, type[BaseModel]] = {
    "suite": SuiteConfig,
    "cohort": CohortConfig,
    "frontmatter": Frontmatter,
    "expect": Expectation,
    "audit": AuditDecisions,
    "presets": Presets,
}
FILES = {"suite": "suite.toml", "cohort": "cohort.toml", "frontmatter": "Frontmatter", "expect": "expect.toml"}
FILES["audit"] = "audit.toml"
INTRODUCTION = """# Reference

Every key of a lab's files. An unknown key is an error. `cohortlab schema reference` writes this page from the models
that read those files, and `cohortlab schema --out schemas` writes them as JSON Schemas. A TOML editor that is built on
Taplo takes one from a file's first line: `#:schema ../../schemas/suite.json`."""
TYPES = {"string": "text", "integer": "whole number", "boolean": "true or false", "object": "table", "array": "list"}


def schema_of(name: str) -> Schema:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **MODELS[name].model_json_schema()}
    return schema | {"additionalProperties": True} if name == "frontmatter" else schema


def schema_files() -> dict[str, str]:
    return {f"{name}.json": json.dumps(schema_of(name), indent=2) + "\n" for name in MODELS}


def reference() -> str:
    parts = [INTRODUCTION]
    for name, title in FILES.items():
        schema = schema_of(name)
        definitions = schema.get("$defs", {})
        places: dict[str, list[str]] = {}
        for model, heading in _tables(schema, definitions, ""):
            places.setdefault(model, []).append(heading)
        parts += [f"## {title}", *_section(schema)]
        for model, headings in places.items():
            parts += [f"### {', '.join(headings)}", *_section(definitions[model])]
    return "\n\n".join(parts) + "\n"


def _tables(schema: Schema, definitions: Schema, prefix: str) -> Iterator[tuple[str, str]]:
    """The name of each model that is nested in this one, and the TOML heading under which it stands."""
    for name, field in schema["properties"].items():
        field = _forms(field)[0]
        named = [field.get("additionalProperties"), *field.get("patternProperties", {}).values()]
        for inner, path, brackets in (
            (field, name, "[{}]"),
            (field.get("items"), name, "[[{}]]"),
            *((each, f"{name}.NAME", "[{}]") for each in named),
        ):
            if isinstance(inner, dict) and "$ref" in inner:
                model = inner["$ref"].rpartition("/")[2]
                yield model, f"`{brackets.format(prefix + path)}`"
                yield from _tables(definitions[model], definitions, f"{prefix}{path}.")


def _forms(field: Schema) -> list[Schema]:
    return [form for form in field.get("anyOf", [field]) if form.get("type") != "null"]


def _section(schema: Schema) -> list[str]:
    rows = ["| Key | Type | Default | Meaning |", "|---|---|---|---|"]
    for name, field in schema["properties"].items():
        default = field.get("default")
        shown = "" if default in (None, "", []) or isinstance(default, dict) else f"`{json.dumps(default)}`"
        shown = "required" if name in schema.get("required", ()) else shown
        rows.append(f"| `{name}` | {_type(_forms(field)[0])} | {shown} | {field['description']} |")
    return [*filter(None, [schema.get("description")]), "\n".join(rows)]


def _type(form: Schema) -> str:
    if choices := form.get("enum") or form.get("items", {}).get("enum"):
        return "list of " * ("items" in form) + " or ".join(f"`{choice}`" for choice in choices)
    kind = str(form.get("format") or form.get("type", "object"))
    return TYPES.get(kind, kind)
