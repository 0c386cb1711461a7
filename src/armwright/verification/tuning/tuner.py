"""`tune`: find the design, and check it as a study of its own on fresh samples."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from armwright.errors import match
from armwright.files.encoders import json_ready
from armwright.files.writing import write_output
from armwright.progress import Progress
from armwright.type_aliases import FilePath, Json
from armwright.verification.campaign.axes import read_axes
from armwright.verification.campaign.campaign import space_of
from armwright.verification.campaign.results import details_of
from armwright.verification.campaign.workers import Workers
from armwright.verification.case_result import case_of
from armwright.verification.list_changes import one_spelling
from armwright.verification.matrix import case_verdict
from armwright.verification.results import JSON_VERSION, StudyResult
from armwright.verification.study import Study, read_study
from armwright.verification.tuning.best_design import best_rows, explore, find_conflict
from armwright.verification.tuning.study_text import with_paths
from armwright.verification.tuning.trials import Trials
from armwright.verification.tuning.tuned_text import tuned_text
from armwright.verification.verifier import open_workers, run_study

DIGITS = 3
"""Tuned values are rounded to this many digits of their range's span."""
ATTEMPTS = 4
"""How many designs may fail their campaign before the search gives up."""
MAX_ANALYSED_SAMPLES = 500
"""The most samples that check a design, if each must be analysed on its own."""
_THIN_PHASE_MARGIN = math.radians(30)
_LEAST_QUOTED_MARGIN = -10


@dataclass(frozen=True, eq=False)
class Tuning:
    """The best design that `tune` found. It is true if that design passes.

    Attributes:
        passed: Whether the design passed the whole study, on fresh samples too.
        summary: What was found, or why no design passes, in a few sentences.
        values: The best design, as `--set` values by dotted key.
        conflict: If no design passes, the fewest requirements that none met together.
        designs: How many designs were tried.
        unstable: How many of those were rejected as unstable.
        notices: Remarks that do not change the verdict, such as a thin phase margin.
        result: The design's check on fresh samples, or None if none was good enough to check.

    Example:
        >>> import armwright as aw
        >>> from armwright.verification import write_example
        >>> (study,) = write_example("pick-and-place")
        >>> with study.open("a") as file:
        ...     print("tune: {controller.omega: [10 rad/s, 30 rad/s]}", file=file)
        >>> tuning = aw.tune(study)
        >>> tuning.summary
        'Tuned: controller.omega = 30 rad/s. Of 2 designs, 0 were rejected as unstable.'
        >>> tuning.save("tuned.yaml")
    """

    passed: bool
    summary: str
    values: dict[str, Json]
    conflict: tuple[str, ...]
    designs: int
    unstable: int
    notices: tuple[str, ...]
    result: StudyResult | None = field(repr=False)
    _study: Study = field(repr=False)

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Json]:
        """Return what `armwright tune --json` prints.

        Returns:
            The attributes as plain data, in which a number that is not finite is None.
        """
        data: dict[str, Json] = {
            "version": JSON_VERSION,
            "passed": self.passed,
            "summary": self.summary,
            "values": self.values,
            "conflict": self.conflict,
            "designs": self.designs,
            "unstable": self.unstable,
            "notices": self.notices,
            "result": None if self.result is None else self.result.to_dict(),
        }
        return json_ready(data)

    def save(self, path: FilePath) -> None:
        """Write the study's own text with the new values, and its paths adjusted to the new folder.

        Args:
            path: The file to write.

        Raises:
            InputError: If the path is a file that the study read, the study itself included, or
                if it can't be written.
        """
        path = Path(path)
        self._study.check_output(path)
        text = with_paths(tuned_text(self._study, self.values), self._study.folder, path.parent)
        write_output(path, text.encode())


def tune(
    path: FilePath,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Tuning:
    """Search the keys under a study's `tune` for the largest worst-case margin.

    This writes no file. `Tuning.save` does.

    Args:
        path: The study's YAML file.
        jobs: How many threads the runs take. The default is one for each core.
        cluster: The address of a Dask scheduler that is to run the search.
        progress: A function that the search calls as `progress(stage, done, total)`.

    Returns:
        The best design and its check. That no design passes raises no error.

    Raises:
        InputError: If the study or an argument is wrong, or if there is nothing to tune.

    Example:
        >>> import armwright as aw
        >>> from armwright.verification import write_example
        >>> (study,) = write_example("pick-and-place")
        >>> with study.open("a") as file:
        ...     print("tune: {controller.omega: [10 rad/s, 30 rad/s]}", file=file)
        >>> aw.tune(study).values
        {'controller.omega': '30 rad/s'}
    """
    return tune_study(read_study(Path(path), {}), jobs, cluster, progress)


def tune_study(
    study: Study,
    jobs: int | None,
    cluster: str | None,
    progress: Progress | None,
    out: Path | None = None,
) -> Tuning:
    """Tune a study that has been read.

    `out` is where the result will be saved, so that a wrong path is refused before the search.
    """
    section = study.document.child("tune")
    axes = read_axes(section, study, DIGITS)
    varied = space_of(study)
    if not axes:
        raise section.error("names no key", "Add `tune: {controller.omega: {from: 20, to: 60}}`.")
    varied_keys = [one_spelling(study.document, axis.key) for axis in varied.axes] if varied else []
    for axis in axes:
        if match(one_spelling(study.document, axis.key), varied_keys):
            raise axis.entry.error("is under `vary` too", "Keep it under one of the two.")
    with open_workers(jobs, cluster, progress) as workers:
        trials = Trials(study, axes, varied, workers)
        if not trials.has_aim:
            raise section.error(
                "has nothing to aim for", "Add requirements, and a case that should meet them."
            )
        if out:
            study.check_output(out)
        explore(trials, study.seed)
        values, result = _choose_design(study, trials, workers)
        return _conclude(study, trials, values, result)


def _choose_design(
    study: Study, trials: Trials, workers: Workers
) -> tuple[dict[str, Json], StudyResult | None]:
    """Return the best design and its check, or None for a check if it failed its trials already.

    If a design fails its campaign, the runs that it failed join the trials, and the best design
    is chosen again.
    """
    for attempt in range(1, ATTEMPTS + 1):
        (row,) = best_rows(trials, 1)
        values = trials.space.axis_settings(trials.designs[row])
        if trials.margins[row].min() < 0:
            return values, None
        result = _verify_design(study, values, study.seed + attempt, workers)
        if not result.campaign or result.campaign.passed:
            break
        failing = [not worst.result.passed for worst in result.campaign.worst.values()]
        trials.add_scenarios(np.unique(details_of(result.campaign).worst_points[failing], axis=0))
    return values, result


def _verify_design(
    study: Study, values: Mapping[str, Json], fresh_seed: int, workers: Workers
) -> StudyResult:
    """Verify the exact text that will be saved: with its own seed and then with a fresh one.

    The second check is made only if the first passes.
    """
    with study.inputs.recording():  # The files as the search had them, even if they have changed.
        tuned = read_study(study.path, {}, tuned_text(study, values))
    space = space_of(tuned)
    if space and space.needs_per_run_analysis:
        tuned = replace(tuned, samples=min(tuned.samples, MAX_ANALYSED_SAMPLES))
    result = run_study(tuned, space, workers)
    if space and result.passed:
        return run_study(replace(tuned, seed=fresh_seed), space, workers)
    return result


def _conclude(
    study: Study, trials: Trials, values: dict[str, Json], result: StudyResult | None
) -> Tuning:
    passed = result is not None and result.passed
    conflict = () if passed else find_conflict(trials)
    unstable = int((trials.margins_of("stability") < 0).sum())
    design = ", ".join(f"{key} = {value}" for key, value in values.items())
    tried = f"Of {len(trials.designs)} designs, {unstable} were rejected as unstable."
    notices = study.notices
    if result is None:
        reason = _describe_conflict(trials, conflict)
        summary = f"No design passes. {reason} {tried} The nearest has {design}."
    elif not passed:
        summary = f"No design passes. The best has {design}, but {_why_it_failed(result)}. {tried}"
    else:
        summary = f"Tuned: {design}. {tried}"
        notices = (*result.notices, *_thin_margin_notices(result))
    return Tuning(
        passed=passed,
        summary=summary,
        values=values,
        conflict=conflict,
        designs=len(trials.designs),
        unstable=unstable,
        notices=notices,
        result=result,
        _study=study,
    )


def _describe_conflict(trials: Trials, conflict: tuple[str, ...]) -> str:
    if len(conflict) != 1:
        return f"These conflict, though each can be met without the rest: {', '.join(conflict)}."
    (name,) = conflict
    margins = trials.margins_of(name)
    best = margins[np.isfinite(margins)].max(initial=-math.inf)
    sentence = f"No design in these ranges meets {name}"
    if best > _LEAST_QUOTED_MARGIN:
        sentence += f", where its margin is at best {100 * best:+.3g} %"
    return f"{sentence}."


def _why_it_failed(result: StudyResult) -> str:
    wrong = [case for case in result.cases if not case.as_expected]
    if not wrong:
        return f"the campaign failed it, as they did {ATTEMPTS - 1} others"
    return "; ".join(f"the case '{case.name}' {case_verdict(case)}" for case in wrong)


def _thin_margin_notices(result: StudyResult) -> list[str]:
    """Warn of a small phase margin, unless the study has a requirement on it."""
    cases = list(result.cases)
    if result.campaign:
        cases += [worst.result for worst in result.campaign.worst.values()]
    cases = [case for case in cases if case.passed and case.margins]
    least = min((case.metrics["phase_margin"].min() for case in cases), default=math.pi)
    if least >= _THIN_PHASE_MARGIN or any("phase_margin" in case_of(case).limits for case in cases):
        return []
    return [
        f"this design has as little as {math.degrees(least):.0f} degrees of phase margin; to keep "
        "more, add a requirement such as `phase_margin: 45 deg`"
    ]
