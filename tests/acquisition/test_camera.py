import signal
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import genicam
import numpy as np
import pytest
from harvesters.util.pfnc import Dictionary

from acquisition.camera import CameraLostError, copy_bands, open_camera
from acquisition.captures import Capture, open_captures
from acquisition.errors import InputError
from acquisition.images import read_image
from acquisition.pixels import Layout
from acquisition.settings import CameraSettings, FeatureNames
from acquisition.simulator.press import Press
from acquisition.simulator.rig import rig_for
from acquisition.simulator.settings import PressSettings

WAIT_SECONDS = 60


@pytest.fixture
def viky(make_rig):
    """genicam's own producer: a coloured ball on white, with no trigger, flash or encoder."""

    def make(**keys):
        defaults = {
            "producer": Path(genicam.__file__).with_name("viky.cti"),
            "flashes": 1,
            "position_from": "frame_id",
            "triggered": False,
            "frame_height_px": 520,
            "paper_level": 255,
            "max_saturated_share": 1,
        }
        return make_rig(**defaults | keys)

    return make


@pytest.mark.parametrize(("pixel_format", "inks"), [("RGBa8", [1, 2]), ("Mono8", [3])])
def test_an_independent_producer_runs_all_the_way_to_patches(viky, pixel_format, inks):
    rig = viky(pixel_format=pixel_format, features=[{"BouncingBallSize": 40, "AcquisitionFrameRate": 30.0}])
    with open_captures(rig, "camera0") as captures:
        first, second = captures.poll(WAIT_SECONDS), captures.poll(WAIT_SECONDS)
    assert isinstance(first, Capture)
    assert first.y_px == 480
    assert second.places[0].core_px.y == first.places[0].core_px.bottom
    (patch,) = first.patches()
    assert patch.planes.shape == (4, 512, 512)
    ball = (patch.planes[inks] > 50).all(axis=0)  # red is magenta and yellow
    assert 100 < ball.sum() < 10_000
    assert not patch.planes[:, ~ball].any()


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"cameras": [CameraSettings(name="camera0", serial_number="77", x_mm=0)]}, r"no serial number 77; .* 0, 1, 2"),
        ({"pixel_format": "BGR8"}, "refuses PixelFormat = 'BGR8': it offers RGBa8, Mono8"),
        ({"frame_width_px": 4000}, "refuses Width = 4000: .*800"),
        ({"triggered": True}, "has no feature TriggerSelector"),
        ({"position_from": "encoder"}, "has no feature ChunkEncoderValue"),
        ({"features": [{"Width": "wide"}]}, "refuses Width = 'wide'"),
        ({"features": [{"PayloadSize": 1}]}, "refuses PayloadSize = 1"),
        ({"features": [{"Width": 600}]}, "frames are 600 × 520 px, but the config says 512 × 520 px"),
        ({"features": [{"PixelFormat": "RGBa8"}]}, "features set RGBa8"),
        ({"producer": "absent.cti"}, "absent.cti: no such GenTL producer"),
        ({"producer": __file__}, "is not a GenTL producer"),
        ({"producer": "absent.toml"}, "absent.toml: No such file"),
    ],
)
def test_what_cannot_be_set_up_is_refused_in_one_line(viky, keys, complaint, capfd):
    with pytest.raises(InputError, match=complaint) as refusal, open_captures(viky(**keys), "camera0"):
        pass
    assert "\n" not in str(refusal.value)
    assert capfd.readouterr().err == ""


def test_frames_keep_their_pixels_and_chunks_after_their_buffers_are_reused(write_press):
    path = write_press(bare_paper=True)
    rig = rig_for(path, triggered=False).model_copy(update={"buffered_captures": 2, "encoder_bits": 16})
    press = Press(PressSettings(cameras=1, frame_width_px=512, frame_height_px=528, bare_paper=True))
    with open_camera(rig, "camera0", pytest.fail) as camera:
        frames = [camera.fetch(WAIT_SECONDS) for _ in range(16)]
        assert camera.frames_lost == 0
    exposures = [exposure for number in range(4) for exposure in press.capture(0, number)]
    for frame, exposure in zip(frames, exposures, strict=True):
        assert frame.flash == exposure.flash
        assert frame.y_px == pytest.approx(rig.to_px(exposure.position_mm), abs=0.02)
        assert np.array_equal(frame.bands, [exposure.pixels])


def test_padding_offset_and_channel_order_are_honoured(make_rig):
    rgb = np.random.default_rng(0).integers(0, 256, (528, 512, 3), np.uint8)
    lines = np.pad(rgb[:, :, ::-1].reshape(528, -1), ((0, 0), (0, 5)))
    buffer = SimpleNamespace(
        payload_type=1, raw_buffer=b"header" + lines.tobytes(), image_offset=6, padding_x=5, width=512, height=528
    )
    assert np.array_equal(np.dstack(copy_bands(buffer, make_rig(flashes=1, pixel_format="BGR8"))), rgb)


@pytest.mark.parametrize("name", ["Mono10", "Mono12", "Mono16", "Mono10p", "Mono12p", "Mono10Packed", "Mono12Packed"])
def test_deep_and_packed_pixels_are_what_harvesters_unpacks(name):
    layout = Layout.named(name)
    raw = np.random.default_rng(0).integers(0, 256, 6 * 8 * layout.group[1] // layout.group[0], np.uint8)
    raw = raw if layout.packing else (raw.view(np.uint16) >> 16 - layout.bits).view(np.uint8)
    wanted = Dictionary.get_proxy(name).expand(raw).reshape(6, 8) >> layout.bits - 8
    assert np.array_equal(layout.bands(raw.tobytes(), 0, 6, 8, 0), [wanted])


@pytest.mark.parametrize("order", ["RGGB", "GRBG", "GBRG", "BGGR"])
def test_a_mosaic_gives_red_green_and_blue(order):
    mosaic = np.tile(np.reshape([{"R": 200, "G": 90, "B": 30}[each] for each in order], (2, 2)), (4, 4)) << 4
    bands = Layout.named(f"Bayer{order[:2]}12").bands(mosaic.astype("<u2").tobytes(), 0, 8, 8, 0)
    assert [np.unique(band).tolist() for band in bands] == [[200], [90], [30]]


def test_a_format_that_cannot_be_read_is_refused_with_the_config(make_rig):
    with pytest.raises(ValueError, match="YUV422_8 is not Mono, Bayer"):
        make_rig(pixel_format="YUV422_8")


def test_the_picture_is_taken_from_a_buffer_of_several_parts(viky):
    rig = viky(
        camera={
            "features": [{"ComponentSelector": "Range", "ComponentEnable": True}, {"ComponentSelector": "Intensity"}]
        },
        pixel_format="RGBa8",
    )
    with open_camera(rig, "camera0", pytest.fail) as camera:
        assert (np.array(camera.fetch(WAIT_SECONDS).bands) == 255).mean() > 0.9


def test_flashes_can_be_told_by_the_bits_of_another_chunk(write_press):
    rig = rig_for(write_press(bare_paper=True), triggered=False)
    with open_camera(
        rig.model_copy(update={"flash_values": (2, 0, 5, 6), "flash_mask": 2}), "camera0", pytest.fail
    ) as camera:
        assert [camera.fetch(WAIT_SECONDS).flash for _ in range(4)] == [1, 1, 0, 0]


def test_frames_that_overflow_the_buffers_are_counted(write_press):
    rig = rig_for(write_press(bare_paper=True, speed_mm_per_second=400)).model_copy(update={"buffered_captures": 2})
    with open_camera(rig, "camera0", pytest.fail) as camera:
        time.sleep(1)
        for _ in range(12):
            camera.fetch(WAIT_SECONDS)
        assert camera.frames_lost >= 4


def test_cameras_lists_what_the_installed_producers_find(inspector, tmp_path, monkeypatch):
    (tmp_path / "broken.cti").write_text("no library")
    monkeypatch.setenv("GENICAM_GENTL64_PATH", f"{tmp_path}:{Path(genicam.__file__).parent}")
    listed = inspector("cameras", "--save", tmp_path / "frames")
    assert (listed.returncode, listed.stdout.count("formats: RGBa8 Mono8")) == (0, 3), listed.stderr
    assert read_image(tmp_path / "frames/viky0.png").planes.shape == (4, 400, 400)


def test_feature_names_come_from_the_config(write_press):
    rig = rig_for(write_press(bare_paper=True), triggered=False)
    swapped = FeatureNames(flash_chunk="ChunkEncoderValue", encoder_chunk="ChunkSequencerSetActive")
    with open_camera(rig.model_copy(update={"feature_names": swapped}), "camera0", pytest.fail) as camera:
        assert [camera.fetch(WAIT_SECONDS).flash for _ in range(2)] == [0, 4]


def test_a_frame_without_its_chunks_counts_as_incomplete(write_press):
    rig = rig_for(write_press(bare_paper=True), triggered=False)
    rig = rig.model_copy(update={"features": [{"ChunkSelector": "EncoderValue", "ChunkEnable": False}]})
    incomplete = []
    with open_camera(rig, "camera0", lambda: incomplete.append(True)) as camera:
        assert camera.fetch(WAIT_SECONDS) is None
    assert incomplete == [True]


def test_a_camera_leaves_signals_threads_and_files_as_it_found_them(write_press, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    handler, threads = signal.getsignal(signal.SIGINT), set(threading.enumerate())
    with open_captures(rig_for(write_press(bare_paper=True)), "camera0"):
        assert signal.getsignal(signal.SIGINT) is handler
    assert set(threading.enumerate()) <= threads
    assert not list(temporary.iterdir())


def test_a_silent_camera_is_a_stopped_web_unless_there_is_a_limit(write_press):
    rig = rig_for(write_press(bare_paper=True)).model_copy(update={"trigger_source": "Software"})
    with open_captures(rig, "camera0") as captures:
        assert captures.poll(0) is None
    rig = rig.model_copy(update={"max_silence_seconds": 0.05})
    with open_captures(rig, "camera0") as captures, pytest.raises(CameraLostError, match=r"no frame for 0\.05 s"):
        captures.poll(WAIT_SECONDS)


def test_a_lost_camera_is_reported_released_and_can_be_opened_again(write_press, capfd):
    path = write_press(bare_paper=True, faults=[{"kind": "lost_camera", "first_capture": 1}])
    for _ in range(2):
        with open_captures(rig_for(path), "camera0") as captures:
            assert isinstance(captures.poll(WAIT_SECONDS), Capture)
            with pytest.raises(CameraLostError, match="camera0 no longer answers"):
                captures.poll(WAIT_SECONDS)
    assert capfd.readouterr().err == ""
