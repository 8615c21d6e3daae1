import numpy as np
import pytest
from PIL import Image as Pillow

from acquisition.errors import InputError
from acquisition.images import write_cmyk
from acquisition.patch import to_planes
from inspector.progress import silently
from inspector.recipe.lesson import Lesson
from inspector.recipe.samples import LEAST_PATCHES, choose_samples
from inspector.recipe.sources import gather_sources
from inspector.recipe.synthetic import shuffled

RNG = np.random.default_rng(0)


def noisy(side, level=100, spread=5):
    return to_planes(RNG.normal(level, spread, (4, side, side)))


def samples_of(design=None, good=None, patches=32):
    return choose_samples(
        gather_sources(Lesson(design, good), (design or good).parent, silently), patches, np.random.default_rng(0)
    )


def test_no_print_is_on_both_sides(tmp_path):
    for index in range(5):
        write_cmyk(tmp_path / f"{index}.tif", noisy(1100), 43)
    samples = samples_of(good=tmp_path)
    training, held_out = ({s.origin.split(" near")[0] for s in side} for side in (samples.training, samples.held_out))
    assert (len(training), len(held_out), training & held_out) == (2, 3, set())
    assert len(samples.training) == len(samples.held_out) == 16


def test_a_few_small_prints_are_made_up_with_mirror_images(tmp_path):
    for index in range(8):
        write_cmyk(tmp_path / f"{index}.tif", noisy(200), 43)
    assert len(samples_of(good=tmp_path).held_out) == LEAST_PATCHES
    with pytest.raises(InputError, match="too little"):
        samples_of(good=tmp_path / "0.tif")


def test_a_large_design_stands_in_for_what_the_prints_do_not_show_and_takes_on_their_look(tmp_path):
    (tmp_path / "good").mkdir()
    for index in range(2):
        write_cmyk(tmp_path / "good" / f"{index}.tif", noisy(1600, level=120), 43)
    write_cmyk(tmp_path / "design.tif", np.full((4, 2600, 2600), 60, np.uint8), 43)
    rendered = [s.planes for s in samples_of(tmp_path / "design.tif", tmp_path / "good").training if not s.origin]
    assert len(rendered) == 8
    assert np.mean(rendered) == pytest.approx(120, abs=3)
    assert np.std(rendered, axis=(2, 3)).mean() == pytest.approx(5, rel=0.25)


def test_prints_that_do_not_match_each_other_are_refused(tmp_path):
    write_cmyk(tmp_path / "a.tif", noisy(64), 43)
    write_cmyk(tmp_path / "b.tif", noisy(64), 86)
    with pytest.raises(InputError, match=r"b\.tif: has 86\.0 µm pixels"):
        samples_of(good=tmp_path)
    Pillow.new("L", (64, 64)).save(tmp_path / "b.tif")
    with pytest.raises(InputError, match=r"b\.tif: is grey"):
        samples_of(good=tmp_path)


def test_shuffled_noise_keeps_each_inks_levels():
    planes = np.arange(4 * 64, dtype=np.uint8).reshape(4, 8, 8)
    noise = shuffled(planes, RNG)
    assert not np.array_equal(noise, planes)
    assert np.array_equal(np.sort(noise.reshape(4, -1)), planes.reshape(4, -1))
