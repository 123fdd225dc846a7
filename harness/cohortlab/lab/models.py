"""What suite.toml, cohort.toml, expect.toml and a prompt's frontmatter may hold."""

import datetime
import re
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

MANAGED_VARIABLE = re.compile(r"(ANTHROPIC|OPENAI|COHORTLAB)_.*|HOME|PATH|(HTTPS?|ALL|NO)_PROXY", re.IGNORECASE)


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


Name = Annotated[str, AfterValidator(_check_name)]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Variables = dict[Annotated[str, AfterValidator(_check_variable)], str]


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Limits(Model):
    memory_mb: int = Field(default=2048, ge=64)
    cpus: float = Field(default=2, ge=0.05)
    processes: int = Field(default=512, ge=16)
    timeout: float = Field(default=600, gt=0, description="Seconds for the agent's work.")


class Packages(Model):
    python: tuple[str, ...] = ()
    npm: tuple[str, ...] = ()
    apt: tuple[Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9.+-]*$")], ...] = ()


class Pattern(Model):
    """An invented API or an idiom. The sample proves that the pattern can match."""

    name: str
    pattern: str
    sample: str

    def found_in(self, text: str) -> bool:
        return re.search(self.pattern, text, re.MULTILINE) is not None

    @model_validator(mode="after")
    def _matches_its_sample(self) -> Self:
        try:
            if not self.found_in(self.sample):
                raise ValueError(f"the pattern of '{self.name}' does not match its sample")
        except re.error as error:
            raise ValueError(f"the pattern of '{self.name}' is not a regular expression: {error}") from None
        return self


class Price(Model):
    """US dollars per million tokens. Cached tokens cost as much as other input unless stated."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)


class Experiment(Model):
    agent: str = "claude-code"
    model: str | None = None
    command: str | None = Field(default=None, description="The shell command of the agent `command`.")
    max_turns: int = Field(default=100, ge=1, description="Model calls in one trial.")
    trial_budget_usd: float | None = Field(default=None, gt=0)
    trial_budget_tokens: int | None = Field(default=None, gt=0)
    price: Price | None = None
    env: Variables = {}
    contexts: Names = ()
    reps: int | None = Field(default=None, ge=1)


class ContextConfig(Model):
    skills: Names = ()


class SuiteConfig(Model):
    description: str = ""
    runtime: str = Field(default="python", description="python, node, or a Dockerfile in the suite's folder.")
    packages: Packages = Packages()
    env: Variables = {}
    state: tuple[Annotated[str, Field(pattern=r"^/(home/agent|tmp)/.")], ...] = Field(
        default=(), description="Paths outside the workspace that are saved for grading."
    )
    limits: Limits = Limits()
    experiments: dict[Name, Experiment] = {}
    contexts: dict[Name, ContextConfig] = {}
    invented: tuple[Pattern, ...] = ()
    idioms: tuple[Pattern, ...] = ()


class Overrides(Model):
    """Exact versions that are taken whatever the cohort's date."""

    python: dict[str, str] = {}
    npm: dict[str, str] = {}


class MatrixRow(Model):
    suite: str
    evals: Names = ()
    experiments: Names = ()
    contexts: Names = ()
    reps: int | None = Field(default=None, ge=1)


class CohortConfig(Model):
    date: datetime.date | None = Field(default=None, description="The last day included, in UTC. Without it, floats.")
    python: str = Field(default="3.12", pattern=r"^3\.\d+(\.\d+)?$")
    node: str = Field(default=">=20,<25", description="A conda version range.")
    suites: Names = Field(default=(), description="The suites that it covers; all by default.")
    budget_usd: float = Field(default=25, gt=0, description="The most that one run may spend.")
    overrides: Overrides = Overrides()
    matrix: tuple[MatrixRow, ...] = ()


class Frontmatter(Model):
    aliases: Names = ()
    category: str | None = None
    motivation: str | None = None


class Expectation(Model):
    fails: Names = Field(min_length=1)
