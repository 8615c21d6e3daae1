"""Telling a weak flash from too much ink."""

from acquisition.patch import PATCH_PX
from acquisition.stream.messages import Result

LEAST_DARKER = 0.06  # as a share of solid
INK_SHARE = 0.35  # of the contrast that so much more ink would have added


def under_a_weak_flash(result: Result) -> bool:
    """Both make a plane darker, but only ink adds contrast. Where the design has none, it stays a drift."""
    if not result.inks or not any(each.kind == "drift" and each.box_px.height == PATCH_PX for each in result.findings):
        return False
    worst = max(result.inks, key=lambda ink: ink.seen - ink.expected)
    darker = worst.seen - worst.expected
    return (
        darker > LEAST_DARKER and worst.most_gain is not None and worst.most_gain * worst.expected < INK_SHARE * darker
    )
