import subprocess
import sys
import time

import pytest

from acquisition.errors import InputError
from acquisition.simulator.gentl import clock
from acquisition.simulator.gentl.clock import WebClock

HOLD_CAMERA_0 = """
import pathlib, sys
from acquisition.simulator.gentl.clock import WebClock
with WebClock(pathlib.Path(sys.argv[1]), 2).arm(0):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def press_file(write_press, monkeypatch):
    monkeypatch.setattr(clock, "ARMING_SECONDS", 1000)
    return write_press()


def test_the_web_waits_for_all_cameras_and_a_restarted_one_finds_it_moving(press_file):
    one, other = WebClock(press_file, 2), WebClock(press_file, 2)
    with one.arm(0) as moving_seconds:
        assert moving_seconds == 0
        assert one.starts_at() > time.monotonic()
        with other.arm(1) as moving_seconds:
            assert moving_seconds == 0
            started_at = one.starts_at()
            assert started_at <= time.monotonic()
        with other.arm(1) as moving_seconds:
            assert moving_seconds > 0
            assert other.starts_at() == started_at
    assert not list(press_file.parent.glob("virtual-press-*/*"))


def test_the_web_starts_without_a_camera_that_never_comes(press_file, monkeypatch):
    monkeypatch.setattr(clock, "ARMING_SECONDS", 0)
    web = WebClock(press_file, 2)
    with web.arm(0):
        assert web.starts_at() <= time.monotonic()


def test_each_press_has_its_own_clock(press_file, write_press):
    one, other = WebClock(press_file, 2), WebClock(write_press(), 2)
    with one.arm(0), other.arm(1):
        assert one.starts_at() > time.monotonic()


def test_processes_share_a_run_and_a_killed_one_leaves_nothing_stale(press_file):
    web = WebClock(press_file, 2)
    command = [sys.executable, "-c", HOLD_CAMERA_0, press_file]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with web.arm(1):
            assert web.starts_at() <= time.monotonic()
        process.kill()
    with web.arm(1) as moving_seconds:
        assert moving_seconds == 0
        assert web.starts_at() > time.monotonic()


def test_a_folder_that_others_can_write_to_is_refused(press_file):
    WebClock(press_file, 1)
    next(press_file.parent.glob("virtual-press-*")).chmod(0o777)
    with pytest.raises(InputError, match="only you can use"):
        WebClock(press_file, 1)
