import pytest

from acquisition.commissioning import save_flat_field, save_prints
from acquisition.errors import InputError
from acquisition.images import read_image
from acquisition.simulator.rig import rig_for


def test_the_flat_field_removes_vignetting_and_adds_little_grain(write_press, tmp_path):
    rig = rig_for(write_press(bare_paper=True), triggered=False)
    flat_field = tmp_path / "calibration" / "flat.tif"
    save_flat_field(rig, "camera0", flat_field)
    corrected = rig.model_copy(update={"cameras": [rig.cameras[0].model_copy(update={"flat_field": flat_field})]})

    (before,) = save_prints(rig, "camera0", tmp_path / "before", 1)
    after = save_prints(corrected, "camera0", tmp_path / "after", 9)[-1]  # paper that the flat field did not see

    assert read_image(before).planes[3, :64, :64].mean() > 8
    assert read_image(after).planes[3, :64, :64].mean() < 2.5
    assert read_image(after).planes[3].std() < 1.5


def test_prints_are_whole_captures_in_cmyk_with_their_resolution(write_press, tmp_path):
    path = write_press(bare_paper=True, faults=[{"kind": "dead_flash", "first_capture": 1, "last_capture": 1}])
    paths = save_prints(rig_for(path, triggered=False), "camera0", tmp_path / "prints", 2)
    assert [path.name for path in paths] == ["0000000007-camera0.tif", "0000000978-camera0.tif"]
    image = read_image(paths[1])
    assert (image.mode, image.planes.shape, image.um_per_px) == ("CMYK", (4, 512, 512), pytest.approx((43, 43)))


def test_a_dead_flash_gives_no_flat_field(write_press, tmp_path, monkeypatch):
    monkeypatch.setattr("acquisition.commissioning.MAX_FAULTS_IN_A_ROW", 2)
    rig = rig_for(write_press(bare_paper=True, faults=[{"kind": "dead_flash", "flash": 3}]), triggered=False)
    with pytest.raises(InputError, match=r"2 captures in a row were void \(dead_flash\)"):
        save_flat_field(rig, "camera0", tmp_path / "flat.tif")
    assert not (tmp_path / "flat.tif").exists()


def test_a_stopped_web_is_reported(write_press, tmp_path, monkeypatch):
    monkeypatch.setattr("acquisition.commissioning.PATIENCE_SECONDS", 0.05)
    rig = rig_for(write_press(bare_paper=True)).model_copy(update={"trigger_source": "Software"})
    with pytest.raises(InputError, match="is the web moving"):
        save_prints(rig, "camera0", tmp_path, 1)
