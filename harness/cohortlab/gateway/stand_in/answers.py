"""What the stand-in says, unless a grader chooses otherwise."""

import functools
import json
import operator
import re
from typing import Any

from cohortlab.files import digest
from cohortlab.gateway.wires.base import Conversation, Json, ToolCall


def usual_answer(conversation: Conversation, request: Json) -> str | ToolCall:
    """The tool that is demanded, or once the one that best fits the text; then JSON if asked for, or else an echo."""
    text, choice = " ".join(conversation.heard.split()), request.get("tool_choice")
    name = choice.get("function", choice).get("name") if isinstance(choice, dict) else None
    if not (name or conversation.exchanges or choice in ("none", {"type": "none"})):
        asked = set(words(text))
        name = max(
            conversation.tools,
            key=lambda name: len(asked & set(words(f"{name} {conversation.tools[name].get('description')}"))),
            default=None,
        )
    if name:
        return ToolCall(name, example(conversation.tools[name].get("parameters") or {"type": "object"}, text))
    echo = f"Stand-in answer {digest(text)[:8]}: {text}"
    form: Json = (
        request.get("response_format")
        or (request.get("text") or request.get("output_config") or {}).get("format")
        or {}
    )
    if schema := form.get("json_schema", form).get("schema"):
        return json.dumps(example(schema, echo))
    return json.dumps({"answer": echo}) if form.get("type") == "json_object" else echo


def example(schema: Json, text: str, root: Json | None = None, depth: int = 0) -> Any:
    """A value that fits a JSON schema, with `text` for its strings."""
    root = root or schema
    if depth > 6:
        return None
    if reference := schema.get("$ref"):
        return example(functools.reduce(operator.getitem, reference.split("/")[1:], root), text, root, depth + 1)
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return example(options[0], text, root, depth + 1)
    if "const" in schema or "enum" in schema:
        return schema.get("enum", [schema.get("const")])[0]
    kind = schema.get("type", "object" if "properties" in schema else "string")
    match str(kind[0] if isinstance(kind, list) else kind).lower():
        case "object":
            return {name: example(part, text, root, depth + 1) for name, part in schema.get("properties", {}).items()}
        case "array":
            return [example(schema.get("items", {}), text, root, depth + 1)]
        case "integer" | "number":
            return schema.get("minimum", 1)
        case "boolean":
            return True
    return text[-schema.get("maxLength", len(text)) :]


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())
