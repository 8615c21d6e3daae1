"""Running the demo's line, and summing it up."""

import logging
import time
from pathlib import Path

from acquisition.errors import InputError
from acquisition.lifecycle import stop_on_signals
from acquisition.models import Model
from acquisition.simulator.truth import read_truth
from inspector.config import load_config
from inspector.demo.scoring import tally
from inspector.outputs.events import DefectEvent, Event, StatusEvent
from inspector.outputs.zeromq import EventSubscriber, standing_defects
from inspector.recipe.store import read_manifest
from inspector.supervisor import RunningLine

log = logging.getLogger(__name__)


class Summary(Model):
    method: str
    backbone: str | None
    patches_captured: int
    patches_inspected: int
    patches_uninspected: int
    defects_injected: int
    defects_found: int
    false_alarms: int
    megapixels_per_second: float
    latency_p99_seconds: float | None
    first_defect_seconds: float | None  # from the start of the demo, teaching included

    def as_text(self) -> str:
        return (
            f"Found {self.defects_found} of {self.defects_injected} injected defects, with {self.false_alarms} "
            f"false alarms ({', '.join(filter(None, [self.method, self.backbone]))}, simulated prints)."
        )


def run_demo(config_file: Path, seconds: float, started_at: float) -> Summary:
    """Until `seconds` after the first capture, or Ctrl-C."""
    config = load_config(config_file)
    log.info("Starting the line. Metrics: http://%s/metrics", config.line_metrics_address)
    log.info("The console: %s", config.console_url)
    defects: list[Event] = []
    end_at = float("inf")
    with EventSubscriber(config.events_address) as events:
        with RunningLine(config) as line, stop_on_signals() as stop:
            while time.time() < end_at and not stop.is_set():
                line.supervise()
                for event in events.receive(0.05):
                    if isinstance(event, DefectEvent):
                        defects.append(event)
                    elif isinstance(event, StatusEvent) and event.first_capture_at:
                        end_at = event.first_capture_at + seconds
        defects += [event for event in events.receive(0.5) if isinstance(event, DefectEvent)]
    account = line.account
    if account is None or not account.captured_mm:
        raise InputError("the line was stopped before its first capture")

    end_mm = max(y + height for _, y, _, height in account.captured_mm.values())
    reports = [defect.box_px for defect in standing_defects(defects)]
    result = tally(reports, read_truth(config_file.parent / "truth.jsonl"), end_mm, config.rig.um_per_px / 1000)
    for defect in result.missed:
        log.info("Missed: %s, ink %s, x %.2f mm, y %.2f mm, %.2f x %.2f mm", defect.kind, defect.ink, *defect.box_mm)
    for box in result.false_alarms:
        log.info("False alarm: x %d px, y %d px, %d x %d px", *box)
    manifest = read_manifest(config.recipe)
    return Summary(
        method=manifest.method,
        backbone=manifest.backbone,
        patches_captured=account.patches_captured,
        patches_inspected=account.patches_inspected,
        patches_uninspected=account.patches_uninspected,
        defects_injected=len(result.injected),
        defects_found=len(result.injected) - len(result.missed),
        false_alarms=len(result.false_alarms),
        megapixels_per_second=account.megapixels_per_second,
        latency_p99_seconds=account.latency_p99_seconds,
        first_defect_seconds=defects[0].time - started_at if defects else None,
    )
