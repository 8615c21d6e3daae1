"""A detector over all patches of one image, with the lock on the design handed on as a camera does."""

from acquisition.patch import Box, Lock, Planes, nearest_lock
from acquisition.tiling import tile
from inspector.detectors.base import Assessment, Detector
from inspector.progress import Track, silently

NEAR_PATCHES = 128  # more than a row of the widest image


def assess_image(
    detector: Detector, planes: Planes, title: str = "", track: Track = silently, start: Lock | None = None
) -> dict[Box, Assessment]:
    """`start` is where the image is expected to lie on the design."""
    assessments: dict[Box, Assessment] = {}
    locked: list[tuple[Box, Lock]] = []
    guessed: list[tuple[Box, Lock]] = []

    def hint(box: Box) -> Lock | None:
        if locked or guessed:
            return nearest_lock((locked or guessed)[-NEAR_PATCHES:], box)
        return start.moved(box.x, box.y) if start else None

    def assess(boxes: list[Box]) -> None:
        results = detector.inspect([box.cut(planes) for box in boxes], [hint(box) for box in boxes])
        assessments.update(zip(boxes, results, strict=True))
        for box, result in zip(boxes, results, strict=True):
            if result.lock:
                (locked if result.lock.sure else guessed).append((box, result.lock))

    boxes, size = [box for box, _ in tile(*planes.shape[1:])], detector.batch_size
    unhinted: list[Box] = []
    # The first go ahead, so that their search of the design serves the rest.
    ahead = max(1, size // 4)
    for batch in track([boxes[:ahead], *(boxes[at : at + size] for at in range(ahead, len(boxes), size))], title):
        unhinted += [] if locked else batch
        assess(batch)
    # A flat or periodic patch fits many places. Once another has shown the right one, it is judged there.
    if locked and (unsure := [box for box in unhinted if not ((lock := assessments[box].lock) and lock.sure)]):
        assess(unsure)
    return assessments
