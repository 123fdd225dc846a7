"""Proof that a context reached the model, taken from the requests that the gateway carries."""

from dataclasses import dataclass

from cohortlab.errors import InfraError, Reason
from cohortlab.gateway.wires.base import Json, Wire
from cohortlab.running.plan import Cell


@dataclass
class Delivery:
    cell: Cell
    confirmed: bool = False

    def inspect(self, wire: Wire, request: Json) -> None:
        """Judge the first request that offers tools, before it is paid for. Earlier ones are side calls."""
        if self.confirmed or not self.cell.agent.lists_context:
            return
        conversation = wire.read(request)
        if not conversation.tools:
            return
        listings = conversation.listings(self.cell.eval.prompt)
        for skill in self.cell.context.skills:
            if not skill.is_listed_in(listings):
                raise InfraError(Reason.NOT_DELIVERED, f"the agent did not list the skill '{skill.name}' to the model")
        self.confirmed = True

    def require(self) -> None:
        if self.cell.agent.lists_context and self.cell.context.skills and not self.confirmed:
            raise InfraError(Reason.NOT_DELIVERED, "no request showed the context to the model")
