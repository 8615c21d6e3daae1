"""Which files of a folder are images."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from PIL import Image as Pillow

from acquisition.errors import InputError, naming_the_file
from acquisition.images.tiff import TIFF_STARTS


def _files_below(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    with naming_the_file(folder):
        entries = sorted(folder.iterdir())
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if not entry.is_dir():
            yield entry
        elif entry.resolve() not in above:  # a link may lead back up
            yield from _files_below(entry, above | {entry.resolve()})


def _begins_as_an_image(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(4).startswith((*TIFF_STARTS, b"\x89PNG", b"\xff\xd8\xff"))
    return False


def image_files(path: Path) -> list[Path]:
    """The file itself, or the images in a folder and the folders below it, apart from hidden ones."""
    if not path.is_dir():
        return [path]
    # Formats that cannot be read are listed too, so that they are refused and not passed over.
    suffixes = {*Pillow.registered_extensions(), ".btf", ".tf8", ".pdf", ".psb", ".heic", ".jxl", ".dng", ".raw"}
    files = [
        file
        for file in _files_below(path, frozenset({path.resolve()}))
        if file.suffix.lower() in suffixes or (file.is_file() and _begins_as_an_image(file))
    ]
    if not files:
        raise InputError(f"{path}: holds no images")
    return files
