import time
from itertools import product
from string import ascii_lowercase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.patch import Box, Finding, Unseen
from acquisition.stream.messages import Captured, LateFindings, Receipt, Report, Result
from acquisition.stream.outbox import Outbox
from inspector.line.account import MAX_CAUSES, Account, Latencies
from inspector.line.plan import BEFORE_ALL, Job, Plan, Timeline
from tests.line_kit import place, two_lanes

SPOT = Finding(box_px=Box(10, 16, 5, 5), ink="C", kind="spot", score=3)


def captured(row):
    return Captured(first_number=row, taken_at=time.time() - 1, cores_px=[place("left", row).core_px])


def result(row, uninspected=None, findings=()):
    return Result(number=row, place=place("left", row), uninspected=uninspected, findings=list(findings))


def report(*entries, first=0, start=1):
    return Report(camera="left", start=start, oldest_held=first, first_sequence=first, entries=list(entries))


def new_account(**settings):
    return Account(two_lanes(**settings), Plan(Timeline([(BEFORE_ALL, Job(1, "oak"))])), {}, lambda *_: None)


def counts(account):
    status = account.status(0)
    return status.patches_captured, status.patches_inspected, status.patches_uninspected_by_cause


def test_the_status_is_in_millimetres_of_the_web():
    account = new_account()
    account.enter(report(captured(0), captured(1), captured(2), result(0), result(1, findings=[SPOT])), 0)
    status = account.status(0)
    assert (status.patches_pending, status.captured_mm) == (1, {"left": (0, 0, 50, 150)})
    assert status.area_m2 == pytest.approx({"good": 0.0025, "defective": 0.0025, "pending": 0.0025, "uninspected": 0})
    assert status.latency_p99_seconds >= 1
    assert 0 < status.megapixels_per_second <= 0.5


def test_late_findings_are_reported_and_the_patch_stays_uninspected():
    account = new_account()
    late = LateFindings(place=place("left", 0), findings=[SPOT])
    account.enter(report(captured(0), result(0, "deadline"), late), 0)
    assert (account.sightings, [gap.cause for gap in account.gaps]) == ([late], ["deadline"])
    assert counts(account) == (1, 0, {"deadline": 1})


def test_a_masked_part_of_a_good_patch_is_uninspected_area():
    account = new_account()
    masked = [Unseen(box_px=Box(400, 0, 112, 106), cause="masked")]  # reaches into the margins
    account.enter(report(captured(0), result(0).model_copy(update={"unseen": masked})), 0)
    assert [(gap.cause, gap.box_px) for gap in account.gaps] == [("masked", Box(400, 0, 100, 100))]
    assert account.status(0).area_m2 == pytest.approx(
        {"good": 24e-4, "uninspected": 1e-4, "defective": 0, "pending": 0}
    )


def test_a_silent_cameras_patches_are_given_up_once():
    account = new_account(deadline_seconds=1)
    account.enter(report(captured(0)), 0)
    account.watch(2)
    assert counts(account) == (1, 0, {})
    account.watch(4)
    account.enter(report(result(0, findings=[SPOT]), first=1), 5)
    assert counts(account) == (1, 0, {"camera_silent": 1})
    assert account.sightings[0].findings == [SPOT]


def test_a_restarted_camera_may_use_its_numbers_again():
    account = new_account()
    account.enter(report(captured(0)), 0)
    account.enter(report(captured(0), result(0), start=2), 0)
    assert counts(account) == (2, 1, {"camera_restarted": 1})
    assert account.status(0).area_m2["good"] == 0


def test_causes_are_bounded():
    account = new_account()
    for row, letters in enumerate(product(ascii_lowercase, "xyz")):
        account.enter(report(captured(row), result(row, "".join(letters)), first=2 * row), 0)
    assert len(counts(account)[2]) == MAX_CAUSES + 1


def test_the_quantile_is_at_most_a_hundredth_too_high():
    latencies = Latencies()
    assert latencies.quantile(0.99) is None
    for milliseconds in range(1, 1001):
        latencies.add(milliseconds / 1000)
    assert 0.99 <= latencies.quantile(0.99) <= 0.99 * 1.01


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["add", "deliver", "lose", "repeat", "lose receipt", "wait"]), max_size=60), st.booleans()
)
def test_each_patch_counts_once_over_a_bad_network(actions, overflows):
    account, wire, rows, now = new_account(), [], 0, 0.0
    outbox = Outbox("left", 1, lambda sent: wire.append(sent) or True, max_held=7 if overflows else 1000)
    for action in [*actions, "add", *["lose"] * 200, "wait", "deliver", "deliver"]:
        if action == "add":
            outbox.add(captured(rows))
            outbox.add(result(rows))
            rows += 1
        elif action == "wait":
            now += 2
        elif wire and action == "lose":
            wire.pop(0)
        elif wire:
            receipt = Receipt(start=1, next_sequence=account.enter(wire[0] if action == "repeat" else wire.pop(0), now))
            if action != "lose receipt":
                outbox.on_receipt(receipt, now)
        outbox.step(now)
    status = account.status(0)
    assert (len(outbox), status.patches_pending) == (0, 0)
    assert status.patches_captured == status.patches_inspected + status.patches_uninspected <= rows
    assert status.area_m2["good"] <= status.patches_inspected * 0.0025 + 1e-9
    assert outbox.dropped or status.patches_inspected == rows
