"""From a GenTL buffer to bands of 8 bits."""

import re
from typing import NamedTuple

import cv2
import numpy as np

from acquisition.frames import Band

_NAME = re.compile(r"(Mono|RGB|BGR|RGBa|BGRa|Bayer(?:RG|GR|GB|BG))(8|10|12|14|16)(p|Packed)?")
_CHANNELS = {"RGB": (0, 1, 2), "BGR": (2, 1, 0), "RGBa": (0, 1, 2, 3), "BGRa": (2, 1, 0, 3)}
_MOSAICS = {
    "BayerRG": cv2.COLOR_BayerRGGB2RGB,
    "BayerGR": cv2.COLOR_BayerGRBG2RGB,
    "BayerGB": cv2.COLOR_BayerGBRG2RGB,
    "BayerBG": cv2.COLOR_BayerBGGR2RGB,
}


class Layout(NamedTuple):
    colours: str
    bits: int
    packing: str  # "p" fills bytes from their lowest bit. GigE Vision's "Packed" gives two pixels three bytes

    @classmethod
    def named(cls, name: str) -> "Layout":
        if match := _NAME.fullmatch(name):
            layout = cls(match[1], int(match[2]), match[3] or "")
            if not layout.packing or (layout.bits in (10, 12) and layout.colours not in _CHANNELS):
                return layout
            if layout[1:] == (8, "Packed") and layout.colours in _CHANNELS:  # GigE Vision's name for RGB8
                return layout._replace(packing="")
        raise ValueError(f"{name} is not Mono, Bayer, RGB or BGR with 8 to 16 bits, such as Mono8, Mono12p or BayerRG8")

    @property
    def group(self) -> tuple[int, int]:
        """So many samples fill so many bytes."""
        if self.packing:
            return (4, 5) if self[1:] == (10, "p") else (2, 3)
        return 1, 1 + (self.bits > 8)

    def bands(self, memory: memoryview | bytes, offset: int, rows: int, columns: int, padding: int) -> list[Band]:
        """Fresh copies, of each sample's upper 8 bits."""
        channels, (samples, size) = _CHANNELS.get(self.colours, (0,)), self.group
        groups = columns * len(channels) // samples
        raw = np.ndarray((rows, groups, size), np.uint8, memory, offset, (groups * size + padding, size, 1))
        pixels = self._upper_bits(raw).reshape(rows, columns, len(channels))
        if self.colours in _MOSAICS:
            pixels, channels = np.asarray(cv2.cvtColor(pixels, _MOSAICS[self.colours]), np.uint8), (0, 1, 2)
        return [np.asarray(cv2.extractChannel(pixels, channel), np.uint8) for channel in channels[:3]]

    def _upper_bits(self, raw: Band) -> Band:
        if self.packing == "Packed":
            return np.ascontiguousarray(raw[..., ::2])
        if self.bits == 8:
            return raw
        upper = np.empty((*raw.shape[:2], self.group[0]), np.uint8)
        for sample in range(self.group[0]):
            byte, shift = divmod((sample + 1) * self.bits - 8, 8)
            upper[..., sample] = raw[..., byte : byte + 2].view("<u2")[..., 0] >> shift if shift else raw[..., byte]
        return upper
