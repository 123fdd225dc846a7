"""Proof that a context reached the model, taken from the requests that the gateway carries."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from cohortlab.errors import InfraError, Reason
from cohortlab.gateway.wires.base import Conversation, Json, Wire
from cohortlab.lab.contexts import Context, is_quoted
from cohortlab.running.identity import Setting


@dataclass
class Delivery:
    setting: Setting
    inspected: bool = False
    listed_by_name: list[str] = field(default_factory=list)
    _all_seen: bool = False

    def inspect(self, wire: Wire, request: Json) -> None:
        """Judge the agent's first request, before it is paid for."""
        agent = self.setting.cell.agent
        if self.inspected or not agent.lists_context or not agent.is_main_request(conversation := wire.read(request)):
            return
        own = dict(self._listed(self.setting.context, conversation))
        for what, listed in own.items():
            if listed is False:
                raise InfraError(Reason.NOT_DELIVERED, f"the agent did not show the model {what}")
        entries = "\n".join(f"{skill.name} {skill.description}" for skill in self.setting.context.all_skills)
        for rival in self.setting.rivals:
            # A plugin's entry, `plugin:skill`, also reads as the entry of that skill alone.
            shared = {f"the skill '{skill.name}'" for skill in rival.all_skills if skill.is_listed_in(entries)}
            for what, listed in self._listed(rival, conversation):
                if listed and what not in own and what not in shared:
                    raise InfraError(
                        Reason.CONTAMINATED, f"the model was shown {what}, which only {rival.name} should have"
                    )
        self.inspected, self._all_seen = True, bool(own) and all(own.values())

    def _listed(self, context: Context, conversation: Conversation) -> Iterator[tuple[str, bool | None]]:
        """Each entry that this context should add, and whether the request has it."""
        cell = self.setting.cell
        listings = conversation.listings(cell.eval.prompt)
        for skill in (*context.all_skills, *(helper for plugin in context.plugins for helper in plugin.helpers)):
            yield f"the skill '{skill.name}'", skill.is_listed_in(listings)
        of_plugins = [f"plugin_{plugin.name}_{server}" for plugin in context.plugins for server in plugin.servers]
        for server in (*(server.name for server in context.servers), *of_plugins):
            yield (
                f"any tool of the MCP server '{server}'",
                cell.agent.lists_server(conversation, cell.eval.prompt, server),
            )
        if context.instructions and context.instructions.strip():
            yield "the instructions file", is_quoted(context.instructions, listings)

    def require(self) -> None:
        if self.setting.cell.agent.lists_context and self.setting.context.parts and not self.inspected:
            raise InfraError(Reason.NOT_DELIVERED, "no request showed the context to the model")

    @property
    def state(self) -> str | None:
        """A plugin of hooks alone has no entry to look for."""
        if not self.setting.context.parts:
            return None
        return "confirmed" if self._all_seen else "unconfirmed"
