"""The search for a design that passes, and in which no joint can take a cheaper row."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from armwright.progress import Progress
from armwright.verification.sizing.design import Choice, Design, with_choice
from armwright.verification.sizing.full_check import FullCheck
from armwright.verification.sizing.screen import Screen
from armwright.verification.sizing.trial import Trial

PATIENCE = 25
"""The search gives up after this many designs in a row fail the study and come no nearer to it."""

_NEARER = 0.99  # The most of a design's badness that is left after a step which counts.
_JOINTS_TO_RESTART = 2
_ROWS_TO_RESTART = 4


class Search:
    """Changes one joint's row at a time.

    Args:
        choices: The rows that each joint can take, the best first.
        joint_names: The joints, each after those that carry it.
        screen: The quick judge.
        full_check: The judge that decides.
        progress: It is told of each joint that is done.

    Attributes:
        gave_up: Whether it stopped with designs left that the screen passes.
    """

    def __init__(
        self,
        choices: Sequence[Sequence[Choice]],
        joint_names: Sequence[str],
        *,
        screen: Screen,
        full_check: FullCheck,
        progress: Progress,
    ) -> None:
        self._choices = choices
        self._names = joint_names
        self._screen = screen
        self._full_check = full_check
        self._progress = progress
        self._tool_inward = list(reversed(range(len(joint_names))))
        self.gave_up = False

    def run(self) -> Design:
        """Return a design that `passes`, or else the one that came nearest."""
        design = self._made_to_pass(self._chosen_in_the_loop(self._chosen_on_the_reference()))
        return self._cheapened(design) if self.passes(design) else design

    def passes(self, design: Design) -> bool:
        """Return whether a design has been verified, and has passed."""
        trial = self._full_check.trials.get(design)
        return trial is not None and not trial.failures

    def trials(self, design: Design, j: int) -> list[Trial]:
        """Return what is known of the design with each row in turn on joint `j`."""
        designs = [with_choice(design, j, choice) for choice in self._choices[j]]
        screened = self._screen.trials(design, designs, j)
        verified = self._full_check.trials
        return [verified.get(each, trial) for each, trial in zip(designs, screened, strict=True)]

    def trial(self, design: Design) -> Trial:
        """Return what is known of one design."""
        return self._full_check.trials.get(design) or self._screen.trials(design, [design], 0)[0]

    def _chosen_on_the_reference(self) -> Design:
        """Give each joint, from the tool inward, the best row that the inverse dynamics allow."""
        design = tuple(choices[0] for choices in self._choices)
        for j in self._tool_inward:
            designs = [with_choice(design, j, choice) for choice in self._choices[j]]
            needs = np.array([self._screen.reference_needs(each)[j] for each in designs])
            shares = needs / [choice.ratings for choice in self._choices[j]]
            design = designs[np.argmin(np.maximum(shares.max(axis=1), 1.0))]
        return design

    def _chosen_in_the_loop(self, design: Design) -> Design:
        """Give each joint, from the tool inward, the best row with which it fails nothing."""
        for done, j in enumerate(self._tool_inward):
            self._progress("screening joints", done, len(design))
            badness = [trial.badness(self._names[j]) for trial in self.trials(design, j)]
            design = with_choice(design, j, self._choices[j][badness.index(min(badness))])
        self._progress("screening joints", len(design), len(design))
        return design

    def _made_to_pass(self, design: Design) -> Design:
        """Verify the design that screens best, and go on from each that fails."""
        nearest = design
        least_badness = math.inf
        fruitless = 0
        while fruitless < PATIENCE:
            design = self._improved(design)
            trial = self.trial(design)
            if trial.is_verified or self._screen.rules_out(design, trial):
                return nearest if self._full_check.trials else design
            self._progress("verifying a design", 0, 1)
            badness = self._full_check.verify(design).badness()
            self._progress("verifying a design", 1, 1)
            if not badness:
                return design
            fruitless = 0 if badness < _NEARER * least_badness else fruitless + 1
            if badness < least_badness:
                nearest = design
                least_badness = badness
        self.gave_up = True
        return nearest

    def _improved(self, design: Design) -> Design:
        """Change rows for as long as that brings the whole arm nearer to passing.

        The joints that fail are tried first. The others follow, since a joint may fail because of
        another's motor: by its mass, or by how it moves.
        """
        while (trial := self.trial(design)).failures:
            blamed = [self._names.index(each.joint) for each in trial.failures if each.joint]
            joints = list(dict.fromkeys([*blamed, *self._tool_inward]))
            to_beat = _NEARER * trial.badness()
            better = self._with_one_change(design, joints, to_beat)
            better = better or self._with_two_changes(design, joints, to_beat)
            if better is None:
                break
            design = better
        return design

    def _with_one_change(
        self, design: Design, joints: Sequence[int], to_beat: float
    ) -> Design | None:
        """Return the design with the best row on the first joint that has a good enough one."""
        for j in joints:
            badness = [trial.badness() for trial in self.trials(design, j)]
            if min(badness) < to_beat:
                return with_choice(design, j, self._choices[j][badness.index(min(badness))])
        return None

    def _with_two_changes(
        self, design: Design, joints: Sequence[int], to_beat: float
    ) -> Design | None:
        """Try a few other rows on the joints that fail most, each with a change to another."""
        starts = []
        for j in joints[:_JOINTS_TO_RESTART]:
            trials = zip(self._choices[j], self.trials(design, j), strict=True)
            others = [
                pair for pair in trials if pair[0] is not design[j] and not pair[1].is_hopeless
            ]
            others.sort(key=lambda pair: pair[1].badness(self._names[j]))
            starts += [(j, choice) for choice, _ in others[:_ROWS_TO_RESTART]]
        for done, (j, choice) in enumerate(starts):
            self._progress("trying pairs of rows", done, len(starts))
            rest = [k for k in joints if k != j]
            if better := self._with_one_change(with_choice(design, j, choice), rest, to_beat):
                return better
        return None

    def _cheapened(self, design: Design) -> Design:
        """Try each joint's cheaper rows against the rest of the design, until none passes."""
        previous = None
        while design != previous:
            previous = design
            for done, j in enumerate(self._tool_inward):
                self._progress("trying cheaper rows on joints", done, len(design))
                design = self._with_cheapest_row(design, j)
        for done, j in enumerate(self._tool_inward):
            # The promise about the next cheaper row rests on the study itself, not on the screen.
            self._progress("verifying the next cheaper rows", done, len(design))
            if rank := self._choices[j].index(design[j]):
                cheaper = with_choice(design, j, self._choices[j][rank - 1])
                if not self._full_check.verify(cheaper).failures:
                    return self._cheapened(cheaper)
        self._progress("verifying the next cheaper rows", len(design), len(design))
        return design

    def _with_cheapest_row(self, design: Design, j: int) -> Design:
        choices = self._choices[j]
        trials = self.trials(design, j)
        for rank in range(choices.index(design[j])):
            cheaper = with_choice(design, j, choices[rank])
            if self._screen.rules_out(cheaper, trials[rank]):
                continue
            if not self._full_check.verify(cheaper).failures:
                return cheaper
            trials = self.trials(design, j)  # The screen may have learnt a worst run.
        return design
