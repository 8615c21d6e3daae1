import time

import pytest

from acquisition.patch import Box, Finding, Unseen
from acquisition.stream.messages import MAX_FINDINGS, Offer
from inspector.detectors.base import Assessment
from inspector.worker.inbox import Inbox, Task
from inspector.worker.receiver import credit_a_camera
from inspector.worker.verdicts import judge
from tests.line_kit import GIVES_NAN, RAISES, DarkSpots, patch


def task(camera=0, number=0, seconds_left=1000, order=0):
    sent = patch("left", 0, order=order)
    offer = Offer(start=1, number=number, recipe="oak", place=sent.place, seconds_left=seconds_left)
    return Task(camera, offer, sent.planes, time.monotonic())


def test_cameras_take_turns_within_and_between_batches():
    inbox = Inbox(cameras=3, patches_a_camera=8)
    for camera in (0, 0, 0, 0, 0, 1, 1, 2):
        inbox.put(task(camera))
    assert [[task.camera for task in inbox.take(2, 1000, 0)] for _ in range(5)] == [[0, 1], [2, 0], [1, 0], [0, 0], []]


def test_a_short_batch_leaves_without_what_is_overdue_or_pushed_out():
    inbox = Inbox(cameras=1, patches_a_camera=2)
    for number, seconds_left in enumerate((1000, 0, 1000)):
        inbox.put(task(number=number, seconds_left=seconds_left))
    assert [task.offer.number for task in inbox.take(8, 0.01, 0)] == [2]


def test_a_slow_worker_takes_nothing_ahead_and_a_fast_one_does():
    assert credit_a_camera(batch_size=2, batch_seconds=4, cameras=2) == 1
    assert credit_a_camera(batch_size=32, batch_seconds=0.06, cameras=16) == 8


def test_a_failure_makes_its_own_patch_uninspected_and_no_other():
    verdicts = judge(DarkSpots(), [task(order=order) for order in (0, RAISES, GIVES_NAN, 0)])
    assert [verdict.uninspected for verdict in verdicts] == [None, "detector_error", "no_score", None]


@pytest.mark.parametrize(
    "assessments", [[], [Assessment(2, [Finding(box_px=Box(510, 0, 9, 9), ink=None, kind="spot", score=2)])]]
)
def test_a_wrong_answer_is_uninspected(assessments, monkeypatch):
    monkeypatch.setattr(DarkSpots, "inspect", lambda *_: assessments)
    assert judge(DarkSpots(), [task()])[0].uninspected == "detector_error"


@pytest.mark.parametrize(("rows", "cause", "parts"), [(100, None, 1), (506, "masked", 0)])
def test_a_patch_is_uninspected_when_all_of_its_core_is(rows, cause, parts, monkeypatch):
    assessment = Assessment(0.5, [], unseen=[Unseen(box_px=Box(0, 0, 500, rows), cause="masked")])
    monkeypatch.setattr(DarkSpots, "inspect", lambda *_: [assessment])
    (verdict,) = judge(DarkSpots(), [task()])
    assert (verdict.uninspected, len(verdict.unseen)) == (cause, parts)


def test_a_flood_of_findings_fits_a_message_and_stays_covered():
    flooded = task()
    flooded.planes[3, ::16, ::16] = 255
    (verdict,) = judge(DarkSpots(), [flooded])
    assert (verdict.uninspected, len(verdict.findings)) == (None, MAX_FINDINGS)
    for y, x in zip(*flooded.planes[3].nonzero(), strict=True):
        assert any(finding.box_px.near(Box(x, y, 1, 1)) for finding in reversed(verdict.findings))
