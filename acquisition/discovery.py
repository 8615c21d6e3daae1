"""Finding producers and their cameras, before there is a config."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from acquisition.camera import image_in, open_device, open_producer
from acquisition.errors import InputError, naming_the_file
from acquisition.pixels import Layout

SEARCH_PATH = "GENICAM_GENTL64_PATH"
FRAME_SECONDS = 5.0


class Device(NamedTuple):
    serial_number: str
    model: str
    facts: list[str]


def installed_producers() -> list[Path]:
    folders = (Path(folder) for folder in os.environ.get(SEARCH_PATH, "").split(os.pathsep) if folder)
    return [file for folder in folders for file in sorted(folder.glob("*.[cC][tT][iI]"))]


def _is_supported(pixel_format: str) -> bool:
    try:
        return bool(Layout.named(pixel_format))
    except ValueError:
        return False


def _test_capture(acquirer: Any, path: Path) -> str:
    """With the camera's own settings, which stay as they are."""
    features = acquirer.remote_device.node_map
    if not _is_supported(pixel_format := features.PixelFormat.value):
        return f"no test capture, as it is set to {pixel_format}"
    acquirer.start()
    if (buffer := acquirer.try_fetch(timeout=FRAME_SECONDS, is_raw=True)) is None:
        return f"no frame in {FRAME_SECONDS:g} s; it may wait for a trigger"
    _, offset, padding = image_in(buffer, pixel_format)
    bands = Layout.named(pixel_format).bands(
        buffer.raw_buffer, offset, features.Height.value, features.Width.value, padding
    )
    with naming_the_file(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(cv2.imencode(".png", np.dstack(bands[::-1]))[1].tobytes())
    return f"test capture: {path}"


def devices(producer: Path, save_in: Path | None) -> Iterator[Device]:
    with open_producer(producer) as harvester:
        for index, info in enumerate(each.property_dict for each in harvester.device_info_list):
            serial_number, facts = str(info["serial_number"]), []
            try:
                with open_device(harvester, index, serial_number) as acquirer:
                    features = acquirer.remote_device.node_map
                    formats = [name if _is_supported(name) else f"({name})" for name in features.PixelFormat.symbolics]
                    facts += [f"up to {features.Width.max} × {features.Height.max} px", f"formats: {' '.join(formats)}"]
                    if save_in:
                        name = "".join(filter(str.isalnum, f"{producer.stem}{serial_number}"))
                        facts.append(_test_capture(acquirer, save_in / f"{name}.png"))
            except InputError as error:
                facts.append(f"{error}; another program may have it open")
            yield Device(serial_number, f"{info['vendor']} {info['model']}", facts)
