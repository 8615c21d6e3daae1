"""Deciding where on the design a patch lies: at its hint, near it, or after a splice somewhere else."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from acquisition.kernels import F
from acquisition.patch import Lock, Planes
from inspector.detectors.comparison.alignment import MOST_ROUNDS, REACH_PX, jumped
from inspector.detectors.comparison.arrays import halved
from inspector.detectors.comparison.design import Design, Pose
from inspector.detectors.comparison.searching import LargeOverview, Overview
from inspector.detectors.comparison.trial import Trial

CLEAR_LEAD = 1.1  # in misfit, of the best place over the next
HOPELESS = 2.0  # times its misfit, after one round of alignment
FAR_BETTER = 0.6  # of the misfit at the hint, to leave one that fits

# "tentative": other places would do as well, as in a flat or periodic design.
# "torn": the patch is flawed where the patches before it lead, but flawless at such a place elsewhere.
Certainty = Literal["sure", "tentative", "torn", "wrong"]


class Located(NamedTuple):
    trial: Trial
    certainty: Certainty
    lock: Lock | None  # for the patches that follow


def _at(trial: Trial, sure: bool) -> Located:
    return Located(trial, "sure" if sure else "tentative", trial.pose.lock(sure))


class Locator:
    def __init__(
        self, design: Design, overview: Overview | LargeOverview, patch: Planes, try_at: Callable[[Pose, int], Trial]
    ) -> None:
        self._design, self._overview, self._patch, self._try_at = design, overview, patch, try_at

    def locate(self, hint: Lock | None) -> Located:
        if hint is None or len(hint.ink_shifts_px) != len(self._patch):
            return self._search()
        hinted = self._try_at(Pose.of(hint), MOST_ROUNDS)
        if hinted.hidden:
            found = _at(hinted, hint.sure) if hinted.agreement == "shown" else self._search()
            return found if found.certainty == "sure" else Located(hinted, "tentative", None)
        if not (hinted.faults or hinted.rough) and (hint.sure or not hinted.named):
            return _at(hinted, hint.sure)
        hinted = self._nearby(hinted)
        if hinted.fits and not hinted.rough and (hint.sure or hinted.flawless):
            return _at(hinted, hint.sure)

        found = self._search()
        better = FAR_BETTER if self._apart(found.trial, hinted) else 1
        if found.certainty == "sure" and (
            not (hinted.fits and hint.sure) or found.trial.misfit < better * hinted.misfit
        ):
            return found
        # A sure lock is given up only for another. Else a feature that was not printed would pass for background.
        if not hint.sure and found.certainty == "tentative":
            if not hinted.fits and found.trial.agreement == "shown":
                return found._replace(certainty="torn") if found.trial.flawless else found
            if found.trial.flawless:
                return Located(hinted, "torn", None) if hinted.faults or hinted.named or not hinted.fits else found
        return _at(hinted, hint.sure) if hinted.fits else Located(hinted, "wrong", None)

    def _apart(self, one: Trial, other: Trial) -> bool:
        return self._design.apart_px(one.pose, other.pose) > REACH_PX / 2

    def _nearby(self, trial: Trial) -> Trial:
        """The trial, or a better one with the patch or one of its inks some way off."""
        if (pose := jumped(self._patch, trial.alignment)) is None:
            return trial
        other = self._try_at(pose, MOST_ROUNDS)
        return other if other.fits and (not trial.fits or other.misfit < trial.misfit) else trial

    def _search(self) -> Located:
        likeliest, *rivals = self._overview.search(halved(self._patch.astype(F), 2))
        trials = [first := self._try_at(likeliest, MOST_ROUNDS)]
        for pose in rivals:
            glance = self._try_at(pose, 1)
            if not first.fits or glance.misfit < HOPELESS * first.misfit:
                trials.append(glance if glance.alignment.settled else self._try_at(glance.pose, MOST_ROUNDS))
        best, *others = sorted(trials, key=lambda trial: (not trial.fits, trial.misfit))
        if not best.hidden and (best.faults or best.rough):
            best = self._nearby(best)
        if not best.fits:
            return Located(best, "wrong", None)
        rivalled = any(
            other.fits and other.misfit <= CLEAR_LEAD * best.misfit + 0.01 and self._apart(other, best)
            for other in others
        )
        return _at(best, best.agreement == "shown" and not rivalled)
