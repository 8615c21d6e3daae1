"""Real workers and a real line service, over TCP, fed by senders in this process."""

import re
import signal
import subprocess
import sys

import pytest

from acquisition.patch import Box
from tests.line_kit import GIVES_NAN, KILLS, RAISES, ROOT, WAITS, Bench, metric, patch, place, wait_for

SPOT = Box(100, 100, 20, 10)


def test_results_become_defects_uninspected_spans_and_a_final_account(tmp_path):
    example = re.findall(r"```python\n(.*?)```", (ROOT / "docs/messages.md").read_text(), re.DOTALL)[0]
    with Bench(tmp_path) as bench:
        example = example.replace("127.0.0.1:7400", str(bench.config.events_address))
        reader = subprocess.Popen([sys.executable, "-uc", example], stdout=subprocess.PIPE, text=True)
        bench.enter_context(reader)
        bench.callback(reader.kill)
        worker, line = bench.start("worker"), bench.serve()
        assert reader.stdout.readline() == "cleared to None mm\n"

        on_the_corner = Box(490, 480, 30, 40)
        with bench.camera("left") as left, bench.camera("right") as right:
            for row in range(2):
                left.capture(patch("left", row, on_the_corner))
                right.capture(patch("right", row, on_the_corner))
            left.capture(patch("left", 2, order=GIVES_NAN), patch("left", 3, order=RAISES))
            right.send_void([place("right", 2)], "dead_flash")
        with bench.camera("right") as right:
            right.capture(patch("right", 4))
        for process in (worker, line):
            process.send_signal(signal.SIGINT)
            assert process.wait() == 0
        bench.wait_for(lambda: bench.status.final)

        assert [defect.box_px for defect in bench.defects] == [on_the_corner]
        assert sorted(bench.uninspected) == [
            (place("left", 2).core_px, "no_score"),
            (place("left", 3).core_px, "detector_error"),
            (place("left", 4).core_px, "stopped"),
            (place("right", 2).core_px, "dead_flash"),
            (place("right", 3).core_px, "not_captured"),
        ]
        assert (bench.status.cleared_mm, bench.subscriber.missed) == (250, 0)
        printed = line.stdout.read()
        assert re.findall(
            r"^defect (\d+): spot, ink K, x 49.00 mm, y 4\d.\d0 mm, .* score 1.70, \w+$", printed, re.M
        ) == ["1"]
        assert "uninspected: camera right, y 100.00 to 150.00 mm, dead_flash\n" in printed
        assert "patches: 8 captured, 5 inspected, 3 uninspected" in printed
        assert "defect 1 K [49.0, " in reader.stdout.read()


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_losing_one_of_two_workers_loses_nothing(tmp_path, fault):
    with Bench(tmp_path) as bench:
        victim, survivor = bench.start("worker", 0), bench.start("worker", 1)
        bench.serve()
        camera = bench.enter_context(bench.camera("left"))
        wait_for(lambda: camera.metric("workers") == 2)
        camera.capture(*(patch("left", row, SPOT.moved(0, row * 500), WAITS) for row in range(20)))
        wait_for((bench.recipe / f"busy-{victim.pid}").exists)
        victim.send_signal(fault)
        (bench.recipe / "go").touch()
        assert bench.settled(20).patches_inspected == 20
        assert camera.metric("resends_total") >= 1
        if fault == signal.SIGSTOP:  # it wakes with old verdicts, and works on
            victim.send_signal(signal.SIGCONT)
            wait_for(lambda: camera.metric("duplicates_total"))
            survivor.terminate()
        camera.capture(patch("left", 20))
        assert (bench.settled(21).patches_inspected, bench.status.patches_captured) == (21, 21)
        assert sum(event.type == "defect" for event in bench.events) == 20


def test_results_wait_for_a_line_service_that_is_restarted(tmp_path):
    with Bench(tmp_path) as bench:
        bench.start("worker")
        line = bench.serve()
        camera = bench.enter_context(bench.camera("left"))
        camera.capture(patch("left", 0, SPOT, WAITS))
        bench.wait_for(lambda: bench.status.patches_captured)
        line.kill()
        line.wait()
        camera.capture(patch("left", 1, SPOT.moved(0, 500)))
        (bench.recipe / "go").touch()
        wait_for(lambda: camera.metric("patches_total") == 2 and not camera.metric("pending_patches"))
        assert camera.metric("outbox_entries") >= 3
        bench.serve()
        assert (bench.settled(2).patches_inspected, bench.status.patches_captured) == (2, 2)
        assert len(bench.defects) == 2


def test_a_slow_detector_misses_the_deadline_and_its_findings_still_come(tmp_path):
    with Bench(tmp_path, deadline_seconds=3) as bench:
        bench.start("worker")
        bench.serve()
        camera = bench.enter_context(bench.camera("left"))
        wait_for(lambda: camera.metric("workers"))
        camera.capture(patch("left", 0, SPOT, WAITS))
        assert bench.settled(1).patches_uninspected_by_cause == {"deadline": 1}  # so its heartbeats went on
        (bench.recipe / "go").touch()
        assert bench.wait_for(lambda: bench.defects)[0].box_px == SPOT
        assert metric(bench.config.line_metrics_address, "inspector_line_patches_inspected_total") == 0


def test_a_patch_that_kills_workers_ends_as_uninspected(tmp_path):
    with Bench(tmp_path) as bench:
        workers = [bench.start("worker", index) for index in range(3)]
        bench.serve()
        camera = bench.enter_context(bench.camera("left"))
        wait_for(lambda: camera.metric("workers") == 3)
        camera.capture(patch("left", 0, order=KILLS))
        assert bench.settled(1).patches_uninspected_by_cause == {"worker_lost": 1}
        assert [worker.wait() for worker in workers] == [-signal.SIGKILL] * 3


def test_a_stop_reports_what_it_cannot_drain(tmp_path):
    with Bench(tmp_path, drain_seconds=0) as bench:
        bench.serve()
        with bench.camera("left") as camera:
            camera.capture(patch("left", 0))
        assert bench.settled(1).patches_uninspected_by_cause == {"stopped": 1}


@pytest.mark.parametrize(("order", "last_words"), [(WAITS, "in _assess"), (RAISES, "patches in a row")])
def test_a_hung_or_broken_worker_exits_to_be_restarted(tmp_path, monkeypatch, order, last_words):
    monkeypatch.setenv("STUCK_SECONDS", "0")
    with Bench(tmp_path, deadline_seconds=1, drain_seconds=0) as bench:
        bench.serve()
        camera = bench.enter_context(bench.camera("left"))
        worker = bench.start("worker", stderr=subprocess.PIPE)
        wait_for(lambda: camera.capture(*[patch("left", 0, order=order)] * 4) or worker.poll())
        assert last_words in worker.stderr.read()
