"""The line service: one account of the web, from all cameras' reports."""

import logging
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing

from acquisition.lifecycle import stop_on_signals
from acquisition.metrics import serve_metrics
from acquisition.stream.channel import Network
from acquisition.stream.messages import Receipt, Report
from acquisition.stream.settings import HEARTBEAT_SECONDS
from inspector.config import LineConfig
from inspector.line.account import Account
from inspector.line.metrics import LineMetrics
from inspector.outputs.events import Event, Output, StatusEvent
from inspector.outputs.text import TextOutput
from inspector.outputs.zeromq import EventPublisher

STATUS_SECONDS = 0.5
# After a restart, cameras deliver what they held at once, and PUB drops it unless subscribers are back by then.
SUBSCRIBERS_SECONDS = 0.5

log = logging.getLogger(__name__)


class _LineService:
    def __init__(self, config: LineConfig, network: Network, account: Account, outputs: Sequence[Output]) -> None:
        self._camera_names = set(config.camera_names)
        self._network = network
        self._cameras = network.listen(config.reports_address, "reports")
        self._account = account
        self._outputs = outputs
        self._now = 0.0
        self._stepped_at = time.monotonic()
        self._status_at = 0.0

    def step(self) -> None:
        self._network.wait(HEARTBEAT_SECONDS)
        # This clock skips the time for which we were frozen, so that our own silence is not blamed on the cameras.
        stepped_at = time.monotonic()
        self._now += min(stepped_at - self._stepped_at, 1.0)
        self._stepped_at = stepped_at

        receipts: dict[bytes, Receipt] = {}
        for peer, report, _ in self._cameras.receive():
            if not isinstance(report, Report):
                self._cameras.refuse(report)
            elif report.camera not in self._camera_names:
                self._network.refuse("unexpected", f"the rig has no camera named {report.camera}")
            else:
                receipts[peer] = self._account.enter(report, self._now)
        status_due = self._now >= self._status_at
        if status_due:
            self._status_at = self._now + STATUS_SECONDS
            self._cameras.mend()
            self._account.watch(self._now)
        self._commit([*self._account.take_events(), *([self._account.status()] if status_due else [])])
        for peer, receipt in receipts.items():
            self._cameras.send(receipt, peer=peer)

    def finish(self) -> StatusEvent:
        self._account.close()
        events, status = self._account.take_events(), self._account.status(final=True)
        self._commit([*events, status])
        return status

    def _commit(self, events: list[Event]) -> None:
        """The one commit point. Cameras let go of their results only after it returns."""
        for event in events:
            for output in self._outputs:
                output.publish(event)


def run_line(config: LineConfig, on_ready: Callable[[], None] = lambda: None) -> StatusEvent:
    """Until SIGINT or SIGTERM. Gives the final account."""
    with (
        stop_on_signals() as stop,
        serve_metrics(config.line_metrics_address) as registry,
        Network(registry) as network,
        ExitStack() as stack,
    ):
        account = Account(config)
        outputs: list[Output] = [
            EventPublisher(network.context, config.events_address),
            TextOutput(sys.stdout.fileno(), account.mm_per_px),
            LineMetrics(account, registry),
        ]
        for output in outputs:
            stack.enter_context(closing(output))
        service = _LineService(config, network, account, outputs)
        time.sleep(SUBSCRIBERS_SECONDS)
        log.info("publishing events on tcp://%s", config.events_address)
        on_ready()
        while not stop.is_set():
            service.step()
        return service.finish()
