from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.patch import Box, Finding, Lock, Patch
from acquisition.stream.dispatcher import MAX_WORKERS_LOST, Dispatcher
from acquisition.stream.messages import Captured, Credit, LateFindings, Leg, Result, Verdict
from acquisition.stream.settings import StreamLimits
from tests.line_kit import patch, place

PLANES = patch("left", 0).planes
SPOT = Finding(box_px=Box(1, 1, 2, 2), ink="K", kind="spot", score=2)


class Camera:
    """A dispatcher with a clock that the test turns."""

    def __init__(self, **limits):
        self.now, self.entries, self.held, self.credits, self.dead = 0.0, [], {}, {}, set()
        self.dispatcher = Dispatcher(7, StreamLimits(**limits), self._send, self.entries.append)
        self.dispatcher.legs = [Leg(from_px=0, recipe="recipe")]

    def _send(self, offer, _, peer):
        if peer not in self.dead:
            self.held[peer].append(offer.number)
        return peer not in self.dead

    def join(self, peer, credit):
        self.credits[peer] = credit
        self.held.setdefault(peer, [])
        self.dead.discard(peer)
        self.wait(0)

    def capture(self, patches=1):
        self.dispatcher.admit([Patch(place("left", 0), PLANES)] * patches, 0.0, None, self.now)
        self.wait(0)

    def answer(self, peer, findings=(), start=7):
        verdict = Verdict(start=start, number=self.held[peer].pop(0), uninspected=None, findings=list(findings))
        self.dispatcher.on_verdict(peer, verdict, self.now)
        self.wait(0)

    def wait(self, seconds):
        self.now += seconds
        for peer, credit in self.credits.items():
            self.dispatcher.on_credit(peer, Credit(patches=credit), self.now)
        self.dispatcher.step(self.now)

    @property
    def results(self):
        return [(entry.number, entry.uninspected) for entry in self.entries if isinstance(entry, Result)]


def test_workers_share_patches_within_their_credit():
    camera = Camera()
    camera.join(b"a", 3)
    camera.join(b"b", 1)
    camera.capture(6)
    assert camera.held == {b"a": [0, 2, 3], b"b": [1]}
    camera.answer(b"b")
    assert camera.held[b"b"] == [4]


def test_a_full_queue_and_the_deadline_have_their_causes():
    camera = Camera(queue_patches=2, deadline_seconds=5)
    camera.capture(3)
    camera.wait(5)
    camera.join(b"a", 1)
    camera.capture(2)
    camera.wait(5)
    assert camera.results == [(0, "queue_full"), (1, "no_worker"), (2, "no_worker"), (3, "deadline"), (4, "deadline")]


def test_a_late_verdict_gives_its_findings_and_no_second_result():
    camera = Camera()
    camera.join(b"a", 1)
    camera.capture()
    camera.wait(10)
    camera.answer(b"a", [SPOT])
    assert camera.results == [(0, "deadline")]
    assert camera.entries[-1] == LateFindings(place=place("left", 0), findings=[SPOT])


def test_a_verdict_for_an_earlier_start_of_the_camera_settles_nothing():
    camera = Camera()
    camera.join(b"a", 1)
    camera.capture()
    camera.answer(b"a", start=6)
    assert (camera.results, camera.dispatcher.duplicates) == ([], 1)


def test_an_idle_worker_takes_over_from_one_that_is_stuck():
    camera = Camera()
    camera.join(b"stuck", 1)
    camera.capture()
    camera.join(b"idle", 1)
    assert camera.held[b"idle"] == []
    camera.wait(5.1)
    camera.answer(b"idle", [SPOT])
    camera.answer(b"stuck", [SPOT])
    assert (camera.results, len(camera.entries)) == ([(0, None)], 2)


def test_a_patch_that_kills_workers_is_given_up_and_its_neighbours_are_not():
    camera = Camera(deadline_seconds=100)
    camera.capture(4)
    for life in range(MAX_WORKERS_LOST + 1):
        camera.join(peer := bytes([life]), 4)
        while camera.held[peer] and 1 not in camera.held[peer]:
            camera.answer(peer)
        del camera.credits[peer]
        camera.wait(3)
    assert dict(camera.results) == {0: None, 1: "worker_lost", 2: None, 3: None}


def test_an_overload_costs_no_patch_after_it_has_ended():
    camera = Camera(queue_patches=1000)
    camera.join(b"a", 2)
    for step in range(300):
        if step == 80:
            lost = [cause for _, cause in camera.results if cause]
        if step < 80 or step % 2:
            camera.capture(3 if step < 80 else 1)
        camera.wait(0.1)
        if camera.held[b"a"]:
            camera.answer(b"a")
    assert set(lost) == {"queue_full"}
    assert len([cause for _, cause in camera.results if cause]) <= len(lost) + 1


def test_under_overload_the_worker_still_finishes_most_patches_in_time():
    camera = Camera(deadline_seconds=5)
    camera.join(b"a", 1)
    for _ in range(100):  # three arrive for each that it can do
        camera.capture(3)
        camera.wait(0.9)
        camera.answer(b"a")
    assert Counter(cause for _, cause in camera.results)[None] >= 95


actions = st.tuples(
    st.sampled_from(["capture", "void", "join", "answer", "freeze", "kill", "wait"]),
    st.sampled_from([b"a", b"b", b"c"]),
)


@settings(derandomize=True, deadline=None)
@given(st.lists(actions, min_size=20, max_size=80))
def test_every_patch_gets_one_result_and_is_good_only_by_a_verdict(steps):
    camera, answered = Camera(queue_patches=5), set()
    for action, peer in steps:
        if action == "capture":
            camera.capture(3)
        elif action == "void":
            camera.dispatcher.admit_void([place("left", 0)], "encoder", 0.0)
        elif action == "join":
            camera.join(peer, 2)
        elif action == "answer" and camera.held.get(peer):
            answered.add(camera.held[peer][0])
            camera.answer(peer)
        elif action in ("freeze", "kill"):
            camera.credits.pop(peer, None)
            camera.dead |= {peer} if action == "kill" else set()
        else:
            camera.wait(2.5)
        assert camera.dispatcher.pending <= 5 + 3 * 2 + 3 * 2
    camera.dispatcher.abandon()
    announced = sum(len(entry.cores_px) for entry in camera.entries if isinstance(entry, Captured))
    assert sorted(number for number, _ in camera.results) == list(range(announced))
    assert {number for number, cause in camera.results if cause is None} <= answered


def test_a_worker_with_another_recipe_does_not_draw_patches_from_a_sound_one():
    camera = Camera()
    camera.join(b"stale", 2)
    camera.join(b"sound", 2)
    camera.capture(10)
    while camera.held[b"stale"]:
        refusal = Verdict(start=7, number=camera.held[b"stale"].pop(), uninspected="recipe_mismatch", findings=[])
        camera.dispatcher.on_verdict(b"stale", refusal, camera.now)
    while camera.held[b"sound"]:
        camera.answer(b"sound")
    assert sorted(camera.results) == [(number, None) for number in range(10)]


def test_a_lock_comes_back_as_the_next_patchs_hint():
    offers = []
    dispatcher = Dispatcher(7, StreamLimits(), lambda offer, *_: not offers.append(offer), lambda _: None)
    dispatcher.legs = [Leg(from_px=0, recipe="recipe")]
    dispatcher.on_credit(b"a", Credit(patches=1), 0)
    dispatcher.admit([patch("left", 0), patch("left", 1)], 0, None, 0)
    dispatcher.step(0)
    lock = Lock(matrix=((1, 0, 30), (0, 2, 40)), ink_shifts_px=[])
    dispatcher.on_verdict(b"a", Verdict(start=7, number=0, uninspected=None, findings=[], lock=lock), 0)
    dispatcher.step(0)
    travel_px = offers[1].place.box_px.y - offers[0].place.box_px.y
    assert (offers[0].hint, offers[1].hint.matrix) == (None, ((1, 0, 30), (0, 2, 40 + 2 * travel_px)))


def test_each_patch_has_the_recipe_of_its_leg_and_none_across_a_change():
    camera = Camera()
    camera.dispatcher.legs = [Leg(from_px=y, recipe=name) for y, name in ((9, "oak"), (700, "teak"), (1994, None))]
    camera.dispatcher.admit([patch("left", row) for row in range(5)], 0.0, None, 0)
    camera.wait(100)
    results = sorted((each.number, each.recipe or each.uninspected) for each in camera.entries[1:])
    assert [what for _, what in results] == ["oak", "job_change", "teak", "setup", "setup"]
