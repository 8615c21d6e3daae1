import weakref
from base64 import b64decode
from html.parser import HTMLParser
from io import BytesIO

import numpy as np
import pytest
from PIL import Image as Pillow

from acquisition.errors import InputError
from acquisition.images import Image
from acquisition.images.colours import separate_rgb
from acquisition.patch import Box, Unseen
from inspector import report as module
from inspector.inspection import Result
from inspector.line.merging import Defect
from inspector.report import Report


class Page(HTMLParser):
    def __init__(self, report, folder):
        super().__init__()
        self.tags, self.text = [], ""
        report.write(folder / "report.html")
        self.feed((folder / "report.html").read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += f" {data}"

    def pictures(self, caption):
        uris = [attrs["src"] for tag, attrs in self.tags if tag == "img" and attrs["alt"].startswith(caption)]
        return [np.asarray(Pillow.open(BytesIO(b64decode(uri.split(",")[1])))) for uri in uris]


def paper(rows=200, columns=300, inks=4):
    return Image(np.zeros((inks, rows, columns), np.uint8), "CMYK" if inks == 4 else "grey", None)


def blank(box):
    return paper(box.height, box.width).planes


def defect(score=2.0, box=(100, 50, 10, 4), ink="M", contrast=None):
    return Defect(1, Box(*box), ink, "spot", score, contrast)


def test_the_summary_counts_verdicts_and_names_what_went_uninspected(tmp_path):
    report = Report("cascade, oak")
    report.add(Result("fine.tif", 0.4), paper(), blank)
    report.add(Result("bad.tif", 2, [defect()]), paper(), blank)
    report.add(Result("cut.tif", cause="damaged image"), None, blank)
    report.add(Result("half.tif", 2, [defect()], cause="1 of 2 patches had no score"), paper(), blank)
    page = Page(report, tmp_path)
    summary, sections = page.text.split("✓ GOOD fine.tif")
    for words in ("cascade, oak", "1 good", "1 defective", "2 uninspected", "cut.tif : damaged image", "no score"):
        assert words in summary
    assert "UNINSPECTED cut.tif Not known to be good: damaged image" in sections
    assert "GOOD" not in sections
    assert (len(page.pictures("Overview")), len(page.pictures("Print"))) == (3, 2)
    assert "without" not in page.text


def test_design_print_and_difference_show_the_defect(tmp_path):
    image, report = paper(), Report("")
    image.planes[1, 50:54, 100:110] = 20
    report.add(Result("a.tif", 2, [defect(contrast=0.08)], um_per_px=(40, 50)), image, blank)
    page = Page(report, tmp_path)
    (design,), (printed,), (difference,), (overview,) = map(page.pictures, ("Design", "Print", "Diff", "Overview"))
    assert design.shape == printed.shape == (50, 50, 3)
    assert design.min() == 255
    assert printed[25, 25].tolist() == [255, 235, 255]
    assert (difference[0, 0], difference[25, 25], np.sum(difference != 128)) == (128, 128 - 3 * 20, 40)
    assert "Difference in M, amplified 3 ×" in page.text
    assert "1 spot M 4.00, 2.50 mm 0.40 × 0.20 mm +8 % 2.00" in page.text
    assert overview[58, 100:110, 0].max() < 200 < overview[150:].min()


def test_without_a_design_or_a_resolution_there_is_the_print_in_pixels(tmp_path):
    rgb = np.random.default_rng(0).integers(0, 256, (30, 20, 3), np.uint8)
    report = Report("")
    report.add(Result("a.png", 2, [defect(box=(0, 0, 3, 3), ink=None)]), Image(separate_rgb(rgb), "RGB", None), None)
    page = Page(report, tmp_path)
    assert np.array_equal(page.pictures("Print"), [rgb])
    assert page.pictures("Design") == page.pictures("Difference") == []
    assert "spot – 0, 0 px 3 × 3 px – 2.00" in page.text


@pytest.mark.parametrize(("image_inks", "design_inks", "ink"), [(1, 1, "K"), (4, 1, "K"), (1, 4, None), (4, 4, None)])
def test_missing_ink_is_light_whatever_the_planes(tmp_path, image_inks, design_inks, ink):
    def views(box):
        return paper(box.height, box.width, design_inks).planes + 10

    report = Report("")
    report.add(Result("a", 2, [defect(ink=ink)]), paper(inks=image_inks), views)
    assert np.unique(Page(report, tmp_path).pictures("Difference")) == [158]


def test_crops_stay_in_the_image_and_show_the_middle_of_a_long_defect(tmp_path):
    asked, report = [], Report("")
    defects = [defect(2, (298, 1998, 2, 2)), defect(3, (100, 0, 2, 2000))]
    report.add(Result("a", 3, defects), paper(rows=2000), lambda box: asked.append(box) or blank(box))
    assert asked == [Box(80, 744, 42, 512), Box(258, 1958, 42, 42)]
    assert Page(report, tmp_path).text.count("middle") == 1


def test_the_worst_defects_have_pictures_and_all_are_listed(tmp_path):
    report = Report("")
    for number in range(22):
        report.add(Result("a", 2, [defect(100 * (number + 1) + rank) for rank in range(21)]), paper(60, 120), None)
    page = Page(report, tmp_path)
    assert len(page.pictures("Print")) == 400
    assert page.text.count(" spot ") == 462
    assert "400 of 462 defects have pictures" in page.text
    _, *sections = page.text.split("DEFECTIVE")
    assert [section.count("Shown") for section in sections] == [0, 0] + 20 * [20]
    pictured, listed = sections[-1].split("Listed without pictures")
    assert pictured.index("2220.00") < pictured.index("2201.00")
    assert "2200.00" in listed


def test_memory_and_file_size_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "CROP_BYTES", 50_000)
    monkeypatch.setattr(module, "OVERVIEW_BYTES", 50_000)
    report = Report("")
    for seed in range(30):
        image = Image(np.random.default_rng(seed).integers(0, 256, (4, 100, 150), np.uint8), "CMYK", None)
        report.add(Result("a", 2, [defect()]), image, blank)
    planes = weakref.ref(image.planes)
    del image
    assert planes() is None
    assert "overview is left out" in Page(report, tmp_path).text
    assert (tmp_path / "report.html").stat().st_size < 150_000


def test_names_stay_text_and_nothing_is_fetched(tmp_path):
    name = '<script>alert(1)</script>"&amp;ä.tif'
    report = Report(name)
    report.add(Result(name + "\udcff", 2, [defect()], cause=name), paper(), blank)
    page = Page(report, tmp_path)
    assert page.text.count(name) == 5
    assert not {tag for tag, _ in page.tags} & {"script", "link", "iframe", "object"}
    links = [attrs[key] for _, attrs in page.tags for key in ("src", "href") if key in attrs]
    assert {link.split("/")[0] for link in links} == {"data:image", "#image-1"}


@pytest.mark.parametrize("name", ["nowhere/report.html", "folder"])
def test_a_path_that_cannot_be_written_is_named_and_leaves_nothing(tmp_path, name):
    (tmp_path / "folder").mkdir()
    with pytest.raises(InputError, match=name):
        Report("").write(tmp_path / name)
    assert [path.name for path in tmp_path.rglob("*")] == ["folder"]


def test_the_overview_stripes_what_was_not_inspected(tmp_path):
    report, masked = Report(""), Unseen(box_px=Box(0, 0, 100, 200), cause="masked")
    report.add(Result("part.tif", 0.4, cause="33 % is masked", unseen=[masked]), paper(), blank)
    page = Page(report, tmp_path)
    (overview,) = page.pictures("Overview")
    assert overview[:, :96].mean() < 128 < 240 < overview[:, 112:].min()
    assert "stripes were not inspected" in page.text
