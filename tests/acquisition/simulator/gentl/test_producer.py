"""The producer, as plain harvesters sees it."""

import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
from genicam import gentl
from harvesters.core import Harvester

from acquisition.captures import open_captures
from acquisition.models import read_toml
from acquisition.simulator.gentl.clock import WebClock
from acquisition.simulator.gentl.library import virtual_producer
from acquisition.simulator.gentl.stream import Stream
from acquisition.simulator.press import Press
from acquisition.simulator.rig import rig_for
from acquisition.simulator.settings import PressSettings

WAIT_SECONDS = 60
TINY = {"bare_paper": True, "frame_width_px": 96, "frame_height_px": 64, "capture_pitch_mm": 1.0}


@pytest.fixture(autouse=True)
def _keep_the_interrupt_handler(monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *arguments: None)


@contextmanager
def harvest(press_file):
    with virtual_producer(press_file) as library, Harvester() as harvester:
        harvester.add_file(str(library), check_validity=True)
        harvester.update()
        yield harvester


def start(harvester, index=0, source="Encoder0", buffers=64):
    acquirer = harvester.create(index)
    acquirer.remote_device.node_map.TriggerSource.value = source
    acquirer.remote_device.node_map.TriggerMode.value = "On"
    acquirer.num_buffers = buffers
    acquirer.start()
    return acquirer


def frame_ids(acquirer, count):
    ids = []
    for _ in range(count):
        with acquirer.fetch(timeout=WAIT_SECONDS) as buffer:
            ids.append(buffer.module.frame_id)
    return ids


def test_devices_have_serial_numbers_and_standard_features(write_press):
    with harvest(write_press(cameras=3, **TINY)) as harvester:
        assert [device.serial_number for device in harvester.device_info_list] == ["VP0000", "VP0001", "VP0002"]
        features = harvester.create({"serial_number": "VP0002"}).remote_device.node_map
        assert (features.Width.value, features.Height.value, features.PixelFormat.value) == (96, 64, "Mono8")
        assert (features.DeviceSerialNumber.value, features.DeviceModelName.value) == ("VP0002", "VirtualPress")
        features.ExposureTime.value = 80.5
        assert features.ExposureTime.value == 80.5
        with pytest.raises(gentl.ResourceInUseException):
            harvester.create(2)


def test_a_software_trigger_gives_one_capture_with_exact_pixels_and_chunks(write_press):
    path = write_press(cameras=2, **TINY)
    press = Press(read_toml(path, PressSettings))
    with harvest(path) as harvester:
        acquirer = start(harvester, 1, "Software")
        features = acquirer.remote_device.node_map
        features.ChunkModeActive.value = True
        for chunk in features.ChunkSelector.symbolics:
            features.ChunkSelector.value = chunk
            assert not features.ChunkEnable.value
            features.ChunkEnable.value = True
        for number in range(2):
            assert acquirer.try_fetch(timeout=0.05) is None
            triggered_at_ns = time.monotonic_ns()
            features.TriggerSoftware.execute()
            for exposure in press.capture(1, number):
                with acquirer.fetch(timeout=WAIT_SECONDS) as buffer:
                    assert np.array_equal(buffer.payload.components[0].data.reshape(64, 96), exposure.pixels)
                    assert buffer.module.frame_id == 1 + 4 * number + exposure.flash
                    assert buffer.timestamp_ns >= triggered_at_ns
                    assert features.ChunkSequencerSetActive.value == exposure.flash
                    assert features.ChunkEncoderValue.value == round(exposure.position_mm * 1000)


def test_no_capture_comes_before_the_web_gets_there(write_press):
    with harvest(write_press(speed_mm_per_second=0.001, **TINY)) as harvester:
        acquirer = start(harvester)
        assert frame_ids(acquirer, 4) == [1, 2, 3, 4]
        assert acquirer.try_fetch(timeout=0.2) is None


def test_frames_are_lost_while_the_consumer_holds_every_buffer(write_press, monkeypatch):
    passed = []
    monkeypatch.setattr(Press, "log_truth", lambda self, camera, number: passed.append(number))
    with harvest(write_press(speed_mm_per_second=100.0, **TINY)) as harvester:
        acquirer = start(harvester, buffers=4)
        while len(passed) < 4:
            time.sleep(0.01)
        *held, after = frame_ids(acquirer, 5)
    assert held == [1, 2, 3, 4]
    assert after > 12


def test_a_press_that_fell_behind_the_web_catches_up_without_losing_frames(write_press, monkeypatch):
    monkeypatch.setattr(WebClock, "starts_at", lambda self: time.monotonic() - 10_000)  # ten captures ago
    with harvest(write_press(speed_mm_per_second=0.001, **TINY)) as harvester:
        acquirer = start(harvester, buffers=4)
        time.sleep(0.2)
        assert frame_ids(acquirer, 40) == list(range(1, 41))


def test_all_cameras_see_capture_0_and_a_restarted_one_rejoins_the_web(write_press):
    rig = rig_for(write_press(cameras=2, bare_paper=True, speed_mm_per_second=50.0))
    with open_captures(rig, "camera0") as first:
        assert first.poll(0.2) is None
        with open_captures(rig, "camera1") as second:
            assert first.poll(WAIT_SECONDS).y_px == second.poll(WAIT_SECONDS).y_px == 7
            left_at_px = second.poll(WAIT_SECONDS).y_px
        with open_captures(rig, "camera1") as second:
            assert second.poll(WAIT_SECONDS).y_px > left_at_px
    with open_captures(rig, "camera0") as first, open_captures(rig, "camera1"):
        assert first.poll(WAIT_SECONDS).y_px == 7


def test_an_interrupt_inside_the_producer_comes_out_as_itself(write_press, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(Stream, "next_filled", interrupt)
    with pytest.raises(KeyboardInterrupt), open_captures(rig_for(write_press(bare_paper=True)), "camera0") as captures:
        captures.poll(WAIT_SECONDS)


def test_a_process_exits_cleanly_after_losing_its_camera(write_press):
    script = """
import pathlib, sys
from acquisition.captures import CameraLostError, open_captures
from acquisition.simulator.rig import rig_for
try:
    with open_captures(rig_for(pathlib.Path(sys.argv[1])), "camera0") as captures:
        captures.poll(60)
except CameraLostError as error:
    print(kept := error)
"""
    path = write_press(bare_paper=True, faults=[{"kind": "lost_camera"}])
    result = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (0, "camera camera0 no longer answers\n", "")
