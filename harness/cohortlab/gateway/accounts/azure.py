"""OpenAI's models on Azure OpenAI, and Claude on Microsoft Foundry. On both, a model is named by its deployment."""

import logging
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

from cohortlab.errors import LabError
from cohortlab.gateway.accounts.anthropic import ClaudeAccount
from cohortlab.gateway.accounts.base import Outgoing
from cohortlab.gateway.accounts.cloud import CloudAccount

SCOPE = "https://ai.azure.com/.default"


class Azure(CloudAccount):
    extra, library, chain = "azure", "azure.identity", "Microsoft Entra ID"
    secret_variables: ClassVar[Mapping[str, str]]  # the header for each, in the order that they are tried

    @property
    def other_address(self) -> None:
        """Each resource has its own."""

    @property
    def key_variable(self) -> str:
        return next((name for name in self.secret_variables if name in self.variables), "")

    @cached_property
    def credentials(self) -> dict[str, str]:
        if not (header := self.secret_variables.get(self.key_variable)):
            return {}
        return {header: "Bearer " * (header == "authorization") + self.key}

    @property
    def proof(self) -> str:
        return self.key_variable or super().proof

    @cached_property
    def _token(self) -> Any:
        """azure-identity reads the shell's variables itself, but not the lab's .env."""
        from azure import identity

        logging.getLogger("azure.identity").setLevel(logging.ERROR)  # it would print what it also raises
        options: dict[str, Any] = {"session": self.trust.session()}
        if authority := self.variables.get("AZURE_AUTHORITY_HOST"):  # the public cloud cannot vouch for another
            options |= {"authority": authority, "disable_instance_discovery": True}
        tenant, client = (self.variables.get(name, "").strip() for name in ("AZURE_TENANT_ID", "AZURE_CLIENT_ID"))
        if (secret := self.secret("AZURE_CLIENT_SECRET")) and tenant and client:
            return identity.get_bearer_token_provider(
                identity.ClientSecretCredential(tenant, client, secret, **options), SCOPE
            )
        return identity.get_bearer_token_provider(identity.DefaultAzureCredential(**options), SCOPE)

    def sign(self, outgoing: Outgoing) -> Mapping[str, str]:
        self.secrets.add(token := self._token())
        return {"authorization": f"Bearer {token}"}

    def is_outage(self, error: Exception) -> bool:
        from azure.core.exceptions import ServiceRequestError, ServiceResponseError

        return any(isinstance(each, ServiceRequestError | ServiceResponseError) for each in (error, error.__cause__))


class AzureOpenAi(Azure):
    kind, title = "azure", "Azure OpenAI"
    secret_variables: ClassVar = {"AZURE_OPENAI_AD_TOKEN": "authorization", "AZURE_OPENAI_API_KEY": "api-key"}

    @cached_property
    def base_url(self) -> str:
        """The portal shows an endpoint with and without the API's path."""
        return re.sub(r"/openai(/v1)?$", "", str(self.address_in("AZURE_OPENAI_ENDPOINT"))) + "/openai/v1"


class Foundry(ClaudeAccount, Azure):
    kind, title = "foundry", "Microsoft Foundry"
    has_structured_output = False  # a deployment that is hosted on Azure lacks it
    secret_variables: ClassVar = {
        "ANTHROPIC_FOUNDRY_AUTH_TOKEN": "authorization",
        "ANTHROPIC_FOUNDRY_API_KEY": "x-api-key",
    }

    @cached_property
    def base_url(self) -> str:
        if url := self.address_in("ANTHROPIC_FOUNDRY_BASE_URL"):
            return url
        if not re.fullmatch(r"[\w-]+", resource := self.variables.get("ANTHROPIC_FOUNDRY_RESOURCE", "").strip()):
            raise LabError(f"{self.title} needs ANTHROPIC_FOUNDRY_RESOURCE, as a name, or ANTHROPIC_FOUNDRY_BASE_URL.")
        return f"https://{resource}.services.ai.azure.com/anthropic"
