"""The kinds of value that lab files hold."""

import re
from collections.abc import Callable
from typing import Annotated, Any, cast
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

MANAGED_VARIABLE = re.compile(
    r"(ANTHROPIC|OPENAI|COHORTLAB)_.*|(GEMINI|CURSOR)_API_KEY|GOOGLE_GEMINI_BASE_URL|CURSOR_BACKEND_URL|HOME|PATH"
    r"|(HTTPS?|ALL|NO)_PROXY",
    re.IGNORECASE,
)


def _must(holds: Callable[[str], object], problem: str) -> AfterValidator:
    """A `{}` in the problem stands for the value."""

    def check(text: str) -> str:
        if not holds(text):
            raise ValueError(problem.replace("{}", text))
        return text

    return AfterValidator(check)


A_NAME = _must(re.compile(r"\w[\w.@+-]*").fullmatch, "'{}' is not a usable name: use letters, digits and . _ - + @")
A_VARIABLE = _must(re.compile(r"[A-Za-z_]\w*").fullmatch, "'{}' is not a variable's name")
UNMANAGED = _must(lambda name: not MANAGED_VARIABLE.fullmatch(name), "{} is set by the harness; remove it")
NO_PASSWORD = _must(lambda url: not urlsplit(url).password, "holds a password, which would be committed. Remove it")
COMMITTED = 'would be committed. Write "${NAME}", and set NAME in the shell or in .env'
WORKING = "a trial cannot have a working Docker, which would open the host to it. Use absent or no-daemon"


Name = Annotated[str, A_NAME]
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
Url = Annotated[str, Field(pattern=r"^https?://"), NO_PASSWORD]
GitUrl = Annotated[str, Field(pattern=r"^[^-]"), NO_PASSWORD]
GitRef = Annotated[str, Field(pattern=r"^[^-]")]
Secret = Annotated[str, _must(re.compile(r"\$\{\w+\}").fullmatch, COMMITTED)]
Docker = Annotated[str, _must(lambda staging: staging in ("absent", "no-daemon"), WORKING)]
Port = Annotated[int, Field(ge=1024, le=65535)]
Variables = dict[Annotated[str, UNMANAGED, A_VARIABLE], str]


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def key[T](default: T, description: str, **constraints: Any) -> T:
    """An optional key. Its description is its entry in docs/reference.md and in the JSON Schemas."""
    return cast(T, Field(default=default, description=description, **constraints))
