"""The models and the endpoints that the real providers have, as their own SDKs and the price list name them.

The SDKs' files are read and not imported, since importing one takes about a second.
"""

import ast
import functools
import importlib.util
import re
from pathlib import Path

MODEL_LISTS = {
    "anthropic": ["types/model.py"],
    "openai": ["types/shared/chat_model.py", "types/shared/all_models.py", "types/embedding_model.py"],
}
PREFIXES = {"anthropic": "", "openai": "/v1"}
REQUEST = re.compile(r'self\._(get|post|put|patch|delete)(?:_api_list)?\(\s*(?:path_template\(\s*)?f?"(/[^"?]*)')


def has_model(provider: str, name: str) -> bool:
    return provider not in MODEL_LISTS or name in _current_models(provider) or name in _priced_models(provider)


def has_endpoint(provider: str, method: str, path: str) -> bool:
    return any(method == own and re.fullmatch(pattern, path) for own, pattern in _endpoints(provider))


@functools.cache
def _current_models(provider: str) -> set[object]:
    nodes = [
        node for file in MODEL_LISTS[provider] for node in ast.walk(ast.parse((_sdk(provider) / file).read_bytes()))
    ]
    listed = [node.slice for node in nodes if isinstance(node, ast.Subscript) and ast.unparse(node.value) == "Literal"]
    return {node.value for each in listed for node in ast.walk(each) if isinstance(node, ast.Constant)}


@functools.cache
def _priced_models(provider: str) -> set[str]:
    from genai_prices.data_snapshot import get_snapshot

    return {model.id for each in get_snapshot().providers if each.id == provider for model in each.models}


@functools.cache
def _endpoints(provider: str) -> set[tuple[str, str]]:
    source = "\n".join(file.read_text(encoding="utf-8") for file in (_sdk(provider) / "resources").rglob("*.py"))
    return {
        (method.upper(), "[^/]+".join(map(re.escape, re.split(r"\{\w+\}", PREFIXES[provider] + path))))
        for method, path in REQUEST.findall(source)
    }


def _sdk(provider: str) -> Path:
    spec = importlib.util.find_spec(provider)
    assert spec and spec.origin
    return Path(spec.origin).parent
