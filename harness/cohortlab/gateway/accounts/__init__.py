"""The user's model accounts, one kind to a file. Each is chosen by the variables that its own tools read."""

from collections.abc import Mapping

from cohortlab.gateway.accounts.anthropic import AnthropicAccount, Subscription
from cohortlab.gateway.accounts.azure import AzureOpenAi, Foundry
from cohortlab.gateway.accounts.base import Account
from cohortlab.gateway.accounts.bedrock import Bedrock
from cohortlab.gateway.accounts.openai import OpenAiAccount
from cohortlab.gateway.accounts.vertex import ClaudeOnVertex, GeminiOnVertex
from cohortlab.gateway.providers import PROVIDERS, is_on

CLAUDE_CLOUDS: dict[str, type[Account]] = {
    "CLAUDE_CODE_USE_BEDROCK": Bedrock,
    "CLAUDE_CODE_USE_FOUNDRY": Foundry,
    "CLAUDE_CODE_USE_VERTEX": ClaudeOnVertex,
}


class Accounts:
    """At most one for each provider. None is checked or signed in to until it is needed."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self.variables = given = {name: value for name, value in variables.items() if value.strip()}
        kinds = {name: _kind(name, given) for name in PROVIDERS}
        self.found = {name: kind(PROVIDERS[name], given) for name, kind in kinds.items() if kind}

    def open_to(self, agent: str | None = None) -> dict[str, Account]:
        """By provider. Without an agent, those for the judge and for code under test."""
        return {name: account for name, account in self.found.items() if account.only_for in (None, agent)}


def _kind(provider: str, variables: Mapping[str, str]) -> type[Account] | None:
    """The first that the variables set up, in the order of precedence."""
    has_key = PROVIDERS[provider].key_variable in variables
    if provider == "anthropic":
        for switch, kind in CLAUDE_CLOUDS.items():
            if is_on(variables, switch):
                return kind
        if has_key or "ANTHROPIC_AUTH_TOKEN" in variables:
            return AnthropicAccount
        return Subscription if "CLAUDE_CODE_OAUTH_TOKEN" in variables else None
    if provider == "openai":
        prefers_azure = not has_key or variables.get("OPENAI_API_TYPE", "").strip() == "azure"
        if "AZURE_OPENAI_ENDPOINT" in variables and prefers_azure:
            return AzureOpenAi
        return OpenAiAccount if has_key else None
    if provider == "google" and is_on(variables, "GOOGLE_GENAI_USE_VERTEXAI"):
        return GeminiOnVertex
    return Account if has_key else None
