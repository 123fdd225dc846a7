"""The kinds of value that lab files hold."""

import re
from typing import Annotated, Any, TypeVar, cast
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

T = TypeVar("T")
MANAGED_VARIABLE = re.compile(
    r"(ANTHROPIC|OPENAI|COHORTLAB)_.*|(GEMINI|CURSOR)_API_KEY|GOOGLE_GEMINI_BASE_URL|CURSOR_BACKEND_URL|HOME|PATH"
    r"|(HTTPS?|ALL|NO)_PROXY|CLAUDE_(CONFIG_DIR|ENV_FILE)|CODEX_HOME|OPENCODE_CONFIG\w*|GEMINI_CLI_HOME",
    re.IGNORECASE,
)


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.@+-]*", name):
        raise ValueError(f"'{name}' is not a usable name: use letters, digits and . _ - + @")
    return name


def _check_variable(name: str) -> str:
    if MANAGED_VARIABLE.fullmatch(name):
        raise ValueError(f"{name} is set by the harness; remove it")
    if not re.fullmatch(r"[A-Za-z_]\w*", name):
        raise ValueError(f"'{name}' is not a variable's name")
    return name


def _check_url(url: str) -> str:
    if urlsplit(url).password:
        raise ValueError("holds a password, which would be committed. Remove it")
    return url


def _check_secret(text: str) -> str:
    if not re.fullmatch(r"\$\{\w+\}", text):
        raise ValueError('would be committed. Write "${NAME}", and set NAME in the shell or in .env')
    return text


def _check_docker(staging: str) -> str:
    if staging not in ("absent", "no-daemon"):
        raise ValueError(
            "a trial cannot have a working Docker, which would open the host to it. Use absent or no-daemon"
        )
    return staging


Name = Annotated[str, AfterValidator(_check_name)]
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value, list[str] | str)
]
Text = Annotated[
    str, BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value, str | bool)
]
Texts = Annotated[
    tuple[Text, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value], list[Text] | Text),
]
Url = Annotated[str, Field(pattern=r"^https?://"), AfterValidator(_check_url)]
GitUrl = Annotated[str, Field(pattern=r"^[^-]"), AfterValidator(_check_url)]
GitRef = Annotated[str, Field(pattern=r"^[^-]")]
Secret = Annotated[str, AfterValidator(_check_secret)]
Docker = Annotated[str, AfterValidator(_check_docker)]
Port = Annotated[int, Field(ge=1024, le=65535)]
Variables = dict[Annotated[str, AfterValidator(_check_variable)], str]


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def key(default: T, description: str, **constraints: Any) -> T:
    """An optional key. Its description is its entry in docs/reference.md and in the JSON Schemas."""
    return cast(T, Field(default=default, description=description, **constraints))
