"""What suite.toml, cohort.toml, expect.toml and a prompt's frontmatter may hold."""

import datetime
import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, RootModel, model_validator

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


def _check_docker(staging: str) -> str:
    if staging not in ("absent", "no-daemon"):
        raise ValueError(
            "a trial cannot have a working Docker, which would open the host to it. Use absent or no-daemon"
        )
    return staging


Name = Annotated[str, AfterValidator(_check_name)]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Text = Annotated[str, BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)]
Texts = Annotated[
    tuple[Text, ...], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
]
PackageKey = Annotated[str, Field(pattern=r"^(python|npm):[@\w][\w./-]*$")]
Port = Annotated[int, Field(ge=1024, le=65535)]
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
    absent: str | None = Field(default=None, description="A command that succeeds only if the API does not exist.")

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
    preset: str | None = Field(default=None, description="From evals/presets.toml; the keys here override its own.")
    agent: str = "claude-code"
    model: str | None = None
    provider: Literal["anthropic", "openai"] | None = Field(default=None, description="Default: by the model's name.")
    effort: Name | None = None
    tools: tuple[Literal["shell", "files"], ...] = Field(default=(), description="For the agent `api`.")
    web_tools: bool = Field(default=False, description="Allow the provider's own web search and fetch.")
    allow_hosts: tuple[Annotated[str, Field(pattern=r"^(\*\.)?[\w-]+(\.[\w-]+)*$")], ...] = ()
    command: str | None = Field(default=None, description="The shell command of the agent `command`.")
    max_turns: int = Field(default=100, ge=1, description="Model calls in one trial.")
    trial_budget_usd: float | None = Field(default=None, gt=0)
    trial_budget_tokens: int | None = Field(default=None, gt=0)
    price: Price | None = None
    env: Variables = {}
    path: tuple[Annotated[str, Field(pattern=r"^/[^:]*$")], ...] = Field(
        default=(), description="Before the agent's PATH."
    )
    docker: Annotated[str, AfterValidator(_check_docker)] | None = None
    packages: dict[PackageKey, str] = Field(default={}, description="Versions or channels, in place of the cohort's.")
    where: dict[str, Texts] = Field(default={}, description="It takes only the evals with this frontmatter.")
    contexts: Names = ()
    reps: int | None = Field(default=None, ge=1)


class Presets(RootModel[dict[Name, Experiment]]):
    model_config = ConfigDict(defer_build=True)


class Source(Model):
    """Where a skill or a plugin comes from: `path` alone is a folder, relative to the suite's."""

    path: str = "."
    git: Annotated[str, Field(pattern=r"^[^-]"), AfterValidator(_check_url)] | None = None
    ref: Annotated[str, Field(pattern=r"^[^-]")] = "HEAD"
    package: str | None = Field(default=None, description="One of the suite's installed packages.")

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.git and self.package) or not self.model_fields_set - {"ref"}:
            raise ValueError("give a `path`, a `git` URL or a `package`")
        return self


class McpServer(Model):
    command: str | None = Field(default=None, description="A shell command. It runs in mcp/NAME/ if that exists.")
    packages: Packages = Packages()
    env: Variables = {}
    url: Annotated[str, Field(pattern=r"^https?://"), AfterValidator(_check_url)] | None = None
    headers: dict[str, str] = Field(default={}, description="Added outside the container. ${NAME} is a variable.")
    docs: Names = Field(default=(), description="Its tools that return documentation.")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        other_kind = {"command", "packages", "env"} if self.url else {"headers"}
        if not (self.command or self.url) or other_kind & self.model_fields_set or self.packages.apt:
            raise ValueError("give a `command` with python or npm `packages` and `env`, or a `url` with `headers`")
        return self


class ContextConfig(Model):
    skills: Names = ()
    mcp: Names = ()
    plugins: Names = ()
    instructions: str | None = Field(default=None, description="A file in the suite, given as the agent's own.")


class JudgeConfig(Model):
    model: str | None = None
    provider: Literal["anthropic", "openai"] | None = None
    price: Price | None = None
    quality: bool = Field(default=False, description="Add the judge's layer to the composite.")
    rubrics: dict[Name, str] = {}


class FrontmatterKey(Model):
    values: Texts = Field(default=(), description="Any value, by default.")
    required: bool = False
    default: Text | None = None
    export: bool = Field(default=False, description="The agent and graders get it as EVAL_<KEY>, as services do.")
    overrides: PackageKey | None = Field(default=None, description="Its value is the eval's version of this package.")


class Service(Model):
    command: str | None = Field(default=None, description="Runs in the foreground. Default: the image's own.")
    image: str | None = Field(default=None, description="Default: the suite's runtime.")
    user: str = "2000:2000"
    env: Variables = {}
    ports: tuple[Port, ...] = ()
    ready: str | None = Field(default=None, description="A command, polled. Default: all ports accept connections.")
    seed: str | None = None
    save: str | None = None
    restore: str | None = None
    sql: str | None = None
    always: bool = Field(default=False, description="Started whatever the eval's `services` says.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.command or self.image):
            raise ValueError("give a `command` or an `image`")
        if bool(self.save) != bool(self.restore):
            raise ValueError("give both `save` and `restore`, or neither")
        if self.user.partition(":")[0] in ("0", "root", "1000", "agent"):
            raise ValueError("a service runs as a user of its own, neither root nor the agent's")
        return self


class Mode(Model):
    when: tuple[dict[str, Text], ...] = Field(default=(), description="Any one of these; `has` names a folder.")
    mcp: Names = Field(default=(), description="Servers that are the task's interface, and so in every context.")
    reach: tuple[Port, ...] | None = Field(default=None, description="The only service ports that the agent reaches.")


class Shortcut(Model):
    evals: Names
    contexts: Names = ()
    reps: int | None = Field(default=None, ge=1)


class Benchmark(Model):
    name: str
    url: str | None = None
    relation: str = Field(description="How it relates to what this suite measures.")


class SuiteConfig(Model):
    description: str = ""
    runtime: str = Field(default="python", description="python, node, or a Dockerfile in the suite's folder.")
    packages: Packages = Packages()
    setup: str | None = Field(
        default=None, description="A bash script, run as root with a network as the image is built."
    )
    env: Variables = {}
    app_models: Names = Field(default=(), description="Real models that code under test may call.")
    state: tuple[Annotated[str, Field(pattern=r"^/(home/agent|tmp)/.")], ...] = Field(
        default=(), description="Paths outside the workspace that are saved for grading."
    )
    limits: Limits = Limits()
    experiments: dict[Name, Experiment] = {}
    skills: dict[Name, Source] = {}
    plugins: dict[Name, Source] = {}
    mcp: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$")], McpServer] = {}
    contexts: dict[Name, ContextConfig] = {}
    services: dict[Name, Service] = {}
    modes: dict[Name, Mode] = {}
    judge: JudgeConfig = JudgeConfig()
    frontmatter: dict[Name, FrontmatterKey] = {}
    spike: Shortcut | None = Field(default=None, description="What --spike runs.")
    benchmarks: tuple[Benchmark, ...] = ()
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
    services: Names | None = None
    starts: Names = ()


class Expectation(Model):
    fails: Names = Field(min_length=1)


class McpCall(Model):
    server: str
    tool: str
    arguments: dict[str, Any] = {}


class McpCalls(RootModel[tuple[McpCall, ...]]):
    model_config = ConfigDict(defer_build=True)
