"""Proof that a context reached the model, taken from the requests that the gateway carries."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from cohortlab.agents.listings import Listing
from cohortlab.errors import InfraError, Reason
from cohortlab.gateway.wires.base import Conversation, Json, Wire
from cohortlab.lab.contexts import Context, Skill, is_quoted
from cohortlab.running.identity import PreparedCell


@dataclass
class Delivery:
    prepared: PreparedCell
    inspected: bool = False
    listed_by_name: list[str] = field(default_factory=list)
    withheld: dict[str, str] = field(default_factory=dict)  # skills whose own settings keep them out of the list: why
    _all_seen: bool = False

    def inspect(self, wire: Wire, request: Json) -> None:
        """Judge the agent's first request, before it is paid for."""
        cell, context = self.prepared.cell, self.prepared.context
        if self.inspected or not cell.agent.lists_context:
            return
        if not cell.agent.is_main_request(conversation := wire.read(request)):
            return
        listing = Listing(conversation.listings(cell.eval.prompt), (context, *self.prepared.rivals), cell.agent)
        others = dict(self._beside_skills(context, conversation))
        seen = [*self._own_skills(listing, conversation), *others.values()]
        for what, listed in others.items():
            if listed is False:
                raise _undelivered(what)
        if self.withheld and not (seen or context.plugins):
            name, why = next(iter(self.withheld.items()))
            raise _undelivered(f"the skill '{name}'", why)
        own = {skill.own_name for skill in context.listable}
        for rival in self.prepared.rivals:
            strays = [each for each in rival.listable if each.own_name not in own and listing.entry_of(each)]
            shown = [f"the skill '{skill.name}'" for skill in strays]
            shown += [
                what for what, listed in self._beside_skills(rival, conversation) if listed and what not in others
            ]
            if shown:
                raise InfraError(
                    Reason.CONTAMINATED, f"the model was shown {shown[0]}, which only {rival.name} should have"
                )
        self.inspected, self._all_seen = True, bool(seen) and all(seen)

    def _own_skills(self, listing: Listing, conversation: Conversation) -> Iterator[bool | None]:
        """True for each that the request has, and None for one that a later request may have."""
        cell, self.listed_by_name = self.prepared.cell, []
        for skill in self.prepared.context.listable:
            if entry := listing.entry_of(skill):
                self.listed_by_name += [] if entry.description else [skill.name]
                yield True
            elif not (withheld := cell.agent.withholds(skill)):
                raise _undelivered(f"the skill '{skill.name}'", self._why_missing(skill, listing))
            elif skill.is_called_for(cell.eval.prompt) and skill.is_loaded_in(conversation.opening):
                yield True
            else:
                self.withheld[skill.name] = withheld.why
                yield from [None] * withheld.for_now

    def _why_missing(self, skill: Skill, listing: Listing) -> str | None:
        if listing.named_like(skill):
            return "it listed another of that name in its place. Take that one out of the starting files or the image"
        return self.prepared.cell.agent.objection_to(skill)

    def _beside_skills(self, context: Context, conversation: Conversation) -> Iterator[tuple[str, bool | None]]:
        """Each other entry that this context should add, and whether the request has it."""
        cell = self.prepared.cell
        for server in context.server_names:
            is_listed = cell.agent.lists_server(conversation, cell.eval.prompt, server)
            yield f"any tool of the MCP server '{server}'", is_listed
        if context.instructions and context.instructions.strip():
            yield "the instructions file", is_quoted(context.instructions, conversation.listings(cell.eval.prompt))

    def require(self) -> None:
        if self.prepared.cell.agent.lists_context and self.prepared.context.parts and not self.inspected:
            raise InfraError(Reason.NOT_DELIVERED, "no request showed the context to the model")

    @property
    def state(self) -> Literal["confirmed", "unconfirmed"] | None:
        """A plugin of hooks alone has no entry to look for."""
        if not self.prepared.context.parts:
            return None
        return "confirmed" if self._all_seen else "unconfirmed"


def _undelivered(what: str, why: str | None = None) -> InfraError:
    return InfraError(Reason.NOT_DELIVERED, f"the agent did not show the model {what}" + f": {why}" * bool(why))
