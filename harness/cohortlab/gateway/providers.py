"""The providers as a trial sees them: each one's usual variables, and which of them a model's name points to."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from cohortlab.lab.models import Experiment

BEDROCK_ID = re.compile(r"([\w-]+\.)?anthropic\.claude.*|arn:aws[\w-]*:bedrock:.*")


@dataclass(frozen=True)
class Provider:
    name: str
    title: str
    key_variable: str
    url_variable: str
    default_url: str
    key_header: str
    key_format: str = "{}"
    prefix: str = ""  # the start of each path that this provider's base URL already includes
    metered: bool = True  # the gateway can read its turns, tokens and cost
    dearest_tier: Mapping[str, str] = field(default_factory=dict)  # that an account can have as its default

    def other_address(self, variables: Mapping[str, str]) -> str | None:
        """That of a router, a company's gateway or a local server, where one stands in the provider's place."""
        url = variables.get(self.url_variable, self.default_url).strip()
        return None if url.rstrip("/") == self.default_url else url


BEARER = ("authorization", "Bearer {}")
ANTHROPIC = Provider(
    "anthropic",
    "Anthropic",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_BASE_URL",
    "https://api.anthropic.com",
    "x-api-key",
    dearest_tier={"inference_geo": "us"},
)
OPENAI = Provider(
    "openai",
    "OpenAI",
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL",
    "https://api.openai.com/v1",
    *BEARER,
    "/v1",
    dearest_tier={"service_tier": "priority"},
)
GOOGLE = Provider(
    "google",
    "Google",
    "GEMINI_API_KEY",
    "GOOGLE_GEMINI_BASE_URL",
    "https://generativelanguage.googleapis.com",
    "x-goog-api-key",
)
CURSOR = Provider(
    "cursor", "Cursor", "CURSOR_API_KEY", "CURSOR_BACKEND_URL", "https://api2.cursor.sh", *BEARER, metered=False
)
PROVIDERS = {provider.name: provider for provider in (ANTHROPIC, OPENAI, GOOGLE, CURSOR)}


def is_on(variables: Mapping[str, str], switch: str) -> bool:
    return variables.get(switch, "").strip().lower() in ("1", "true", "yes", "on")


def provider_of(model: str, variables: Mapping[str, str]) -> str:
    """Local servers and routers share OpenAI's protocol, so one at OPENAI_BASE_URL gets every model but Claude."""
    has_router = OPENAI.other_address(variables)
    is_for_bedrock = BEDROCK_ID.fullmatch(model) and (is_on(variables, "CLAUDE_CODE_USE_BEDROCK") or not has_router)
    if model.startswith("claude") or is_for_bedrock:
        return "anthropic"
    return "google" if model.startswith("gemini") and not has_router else "openai"


def chosen_provider(experiment: Experiment) -> str:
    """For an agent that speaks several protocols. The plan fills in `provider` where variables lead elsewhere."""
    return experiment.provider or ("anthropic" if str(experiment.model).startswith("claude") else "openai")
