import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.stream.messages import MAX_HEADER_BYTES, PATCH_BYTES, Credit, Offer, RefusedError, decode, encode
from tests.line_kit import place

OFFER = Offer(start=1, number=2, recipe="abc", place=place("left", 3), seconds_left=4)
PIXELS = bytes(PATCH_BYTES)


def header(version=1, **message):
    return json.dumps({"version": version, "message": message}).encode()


def verdict(box=(0, 0, 1, 1), score=2.0):
    finding = {"box_px": box, "ink": "K", "kind": "spot", "score": score}
    return header(type="verdict", start=1, number=1, uninspected=None, findings=[finding])


def test_an_offers_pixels_are_a_view_of_the_frame():
    pixels = np.random.default_rng(0).integers(0, 256, (4, 512, 512), np.uint8)
    message, planes = decode([memoryview(encode(OFFER)), pixels.data])
    assert message == OFFER
    assert np.shares_memory(planes, pixels)
    assert np.array_equal(planes, pixels)


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        ([], "malformed"),
        ([b"\xff not JSON"], "malformed"),
        ([b"[" * 100_000], "malformed"),
        ([b'{"message": {"type": "credit", "patches": 1}}'], "malformed"),
        ([header(type="credit", patches=10**6)], "malformed"),
        ([header(type="verdict", start=1, number=1, findings=[])], "malformed"),
        ([verdict(box=(0, 0, 10**9, 1))], "malformed"),
        ([verdict(score=float("nan"))], "malformed"),
        ([encode(OFFER)], "malformed"),
        ([encode(OFFER), PIXELS[1:]], "malformed"),
        ([encode(Credit(patches=1)), PIXELS], "malformed"),
        ([header(version=2, type="novelty")], "version"),
        ([encode(OFFER), PIXELS + b"!"], "oversized"),
        ([b" " * (MAX_HEADER_BYTES + 1)], "oversized"),
    ],
)
def test_a_bad_message_is_refused_with_its_reason(frames, reason):
    assert decode([memoryview(verdict())]).message.findings
    with pytest.raises(RefusedError) as refusal:
        decode([memoryview(frame) for frame in frames])
    assert refusal.value.reason == reason


@settings(derandomize=True, deadline=None)
@given(st.integers(0, len(encode(OFFER))), st.binary(max_size=4))
def test_a_damaged_header_is_refused_or_still_an_offer(at, damage):
    whole = encode(OFFER)
    try:
        message, _ = decode([memoryview(whole[:at] + damage + whole[at + 1 :]), memoryview(PIXELS)])
    except RefusedError:
        return
    assert isinstance(message, Offer)
