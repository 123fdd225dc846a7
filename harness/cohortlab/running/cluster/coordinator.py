"""Placing trials on workers. The coordinator alone holds the budget and writes the results."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence

from cohortlab.concurrency import for_each
from cohortlab.errors import CohortlabError, InfraError, LabError, Reason
from cohortlab.gateway.ledger import Budget
from cohortlab.lab.evals import Eval
from cohortlab.notices import say
from cohortlab.results.records import TrialRecord
from cohortlab.results.writer import RunWriter
from cohortlab.running.cluster.host import Host
from cohortlab.running.cluster.shipment import Shipment
from cohortlab.running.identity import Trial
from cohortlab.running.preflight import require_private
from cohortlab.running.resources import Resources
from cohortlab.running.schedule import Schedule
from cohortlab.running.trial import TrialRun
from cohortlab.text import count


@contextlib.asynccontextmanager
async def hosts_at(address: str, shipment: Shipment, budget: Budget) -> AsyncIterator[list[Host]]:
    """The scheduler's workers, each with its images built and in agreement with the coordinator."""
    try:
        from distributed import Client, Security
    except ImportError:
        raise LabError("--scheduler needs Dask. Install cohortlab with its `cluster` extra.") from None
    if address.startswith("tls://") and not (Security().tls_ca_file and Security().tls_client_cert):
        names = ", ".join(f"DASK_DISTRIBUTED__COMM__TLS__{name}" for name in ("CA_FILE", "CLIENT__CERT", "CLIENT__KEY"))
        raise LabError(f"{address} needs this machine's certificate. Set {names}.")
    async with contextlib.AsyncExitStack() as stack:
        try:
            client = await stack.enter_async_context(
                Client(address, asynchronous=True, set_as_default=False, timeout=10)
            )
        except (OSError, TypeError, ValueError) as error:
            raise CohortlabError(f"No Dask scheduler could be reached at {address}: {error}") from None
        if not (addresses := sorted(await client.nthreads())):
            raise CohortlabError(f"The scheduler at {address} has no workers. Start one on each Docker host.")
        for each in addresses:
            require_private(each)
        hosts = [Host(client, each, budget) for each in addresses]
        say(f"Making {count(len(hosts), 'worker')} ready.")
        try:
            await for_each(hosts, lambda host: host.prepare(shipment), len(hosts))
            yield hosts
        finally:
            await asyncio.gather(*(host.close() for host in hosts))


class ClusterSchedule(Schedule):
    """All of an eval's trials go to one host, so that no host's speed can pass for a difference between arms."""

    def __init__(
        self, resources: Resources, writer: RunWriter, report: Callable[[TrialRecord], None], hosts: Sequence[Host]
    ) -> None:
        super().__init__(resources, writer, report)
        self._hosts, self._placed = hosts, dict[Eval, Host]()
        self._sizes: Counter[Eval] = Counter()

    async def take_all(self, trials: Sequence[Trial], concurrency: int) -> None:
        self._sizes.update(trial.cell.eval for trial in trials)
        shares: dict[Host, list[Trial]] = {}
        hosts = {eval_: self._host_of(eval_) or self._hosts[0] for eval_, _ in self._sizes.most_common()}
        for trial in trials:
            shares.setdefault(hosts[trial.cell.eval], []).append(trial)
        take_all = super().take_all
        await for_each(shares, lambda host: take_all(shares[host], host.room), len(shares))

    def _host_of(self, eval_: Eval) -> Host | None:
        def load(host: Host) -> float:
            return sum(self._sizes[each] for each, own in self._placed.items() if own is host) / host.room

        if eval_ not in self._placed or self._placed[eval_].lost:
            if not (alive := [host for host in self._hosts if not host.lost]):
                return None
            self._placed[eval_] = min(alive, key=load)
        return self._placed[eval_]

    async def execute(self, running: TrialRun) -> TrialRecord:
        """Work that was saved before goes to a worker too, since its grading may need a key."""
        after, saved = None, running.saved is not None
        while host := self._host_of(running.trial.cell.eval):
            async with host.slots:
                if not host.lost:
                    if not saved:
                        running.folder.begin_attempt(after)
                    try:
                        return await host.run(running.trial, running.folder, saved)
                    except InfraError as fault:
                        after = fault.reason
        return running.ended_by(InfraError(Reason.WORKER_LOST, "no worker is left"))
