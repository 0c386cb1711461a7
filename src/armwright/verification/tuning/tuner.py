"""`tune`: find the design, and check it as a study of its own on fresh samples."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from armwright.errors import match
from armwright.files.encoders import json_ready
from armwright.files.writing import write_output
from armwright.settings.changes import given_changes
from armwright.verification.campaign.axes import read_axes
from armwright.verification.campaign.campaign import space_of
from armwright.verification.campaign.workers import Progress, Workers, workers
from armwright.verification.changes import SECTIONS, apply_changes
from armwright.verification.matrix import case_verdict
from armwright.verification.results import JSON_VERSION, StudyResult
from armwright.verification.study import Study, read_study
from armwright.verification.tuning.best_design import best, conflict, explore
from armwright.verification.tuning.study_text import with_paths, with_values
from armwright.verification.tuning.trials import Trials
from armwright.verification.verifier import run_study

DIGITS, ATTEMPTS, COSTLY_SAMPLES = 3, 4, 500
_THIN_MARGIN = math.radians(30)


@dataclass(frozen=True, eq=False)
class Tuning:
    """`values` is the best design, as `--set` values, and `result` its check on fresh samples.

    If none passes, `conflict` names the fewest requirements that no design met together.
    `unstable` counts the designs that were rejected for that.
    """

    passed: bool
    summary: str
    values: dict[str, Any]
    conflict: tuple[str, ...]
    designs: int
    unstable: int
    notices: tuple[str, ...]
    result: StudyResult | None = field(repr=False)
    _study: Study = field(repr=False)

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        plain = {k: v for k, v in vars(self).items() if k not in ("result", "_study")}
        check = self.result and self.result.to_dict()
        return json_ready({"version": JSON_VERSION} | plain | {"result": check})

    def save(self, path: str | os.PathLike[str]) -> None:
        """The study's own text with the new values, and with its paths mended for that folder.

        It is never written over a file that the study read, the study itself included.
        """
        self._study.check_output(Path(path))
        text = with_paths(
            _tuned_text(self._study, self.values), self._study.folder, Path(path).parent
        )
        write_output(Path(path), text.encode())


def tune(
    path: str | os.PathLike[str],
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Tuning:
    """Search the keys under `tune` for the largest worst-case margin. Writes nothing.

    The other arguments are those of `verify`.
    """
    return tune_study(read_study(Path(path), {}), jobs, cluster, progress)


def tune_study(
    study: Study,
    jobs: int | None,
    cluster: str | None,
    progress: Progress | None,
    out: Path | None = None,
) -> Tuning:
    """`out` is where the result will be saved, to be refused before the search if it must be."""
    section = study.document.child("tune")
    axes, varied = read_axes(section, study, DIGITS), space_of(study)
    if not axes:
        raise section.error("names no key", "Add `tune: {controller.omega: {from: 20, to: 60}}`.")
    for axis in axes:
        if varied and match(axis.key, [other.key for other in varied.parts]):
            raise axis.entry.error("is under `vary` too", "Keep it under one of the two.")
    with workers(jobs, cluster, progress) as team:
        trials = Trials(study, axes, varied, team)
        if not trials.has_aim:
            raise section.error(
                "has nothing to aim for", "Add requirements, and a case that should meet them."
            )
        if out:
            study.check_output(out)
        explore(trials, study.seed)
        return _checked(study, trials, team)


def _checked(study: Study, trials: Trials, team: Workers) -> Tuning:
    result = None
    for attempt in range(1, ATTEMPTS + 1):
        (row,) = best(trials, 1)
        design = trials.designs[row]
        values = {axis.key: axis.setting(design[part]) for axis, part in trials.space.parts.items()}
        if trials.margins[row].min() < 0:
            result = None
            break
        result = _verified(study, values, study.seed + attempt, team)
        if not result.campaign or result.campaign.passed:
            break
        failing = [not worst.result.passed for worst in result.campaign.worst.values()]
        trials.learn(np.unique(result.campaign._worst_points[failing], axis=0))
    names = () if result else conflict(trials)
    unstable = int((trials.margins[:, trials.names.index("stability")] < 0).sum())
    design_text = ", ".join(f"{key} = {value}" for key, value in values.items())
    tried = f"Of {len(trials.designs)} designs, {unstable} were rejected as unstable."
    if result is None:
        summary = f"No design passes. {_why(trials, names)} {tried} The nearest has {design_text}."
    elif not result.passed:
        cases = [
            f"the case '{c.name}' {case_verdict(c)}" for c in result.cases if not c.as_expected
        ]
        reason = "; ".join(cases) or f"the campaign failed it, as they did {ATTEMPTS - 1} others"
        summary = f"No design passes. The best has {design_text}, but {reason}. {tried}"
    else:
        summary = f"Tuned: {design_text}. {tried}"
    notices = (*result.notices, *_thin_margins(result)) if result else study.notices
    passed = bool(result and result.passed)
    return Tuning(
        passed, summary, values, names, len(trials.designs), unstable, notices, result, study
    )


def _verified(study: Study, values: dict[str, Any], seed: int, team: Workers) -> StudyResult:
    """From the very text that will be saved: on its own seed, and if it passes on a fresh one."""
    with study.inputs.recording():  # The files as the search had them, even if they have changed.
        tuned = read_study(study.path, {}, _tuned_text(study, values))
    space = space_of(tuned)
    samples = min(tuned.samples, COSTLY_SAMPLES) if space and space.is_costly else tuned.samples
    result = run_study(replace(tuned, samples=samples), space, team)
    if not (space and result.passed):
        return result
    return run_study(replace(tuned, seed=seed, samples=samples), space, team)


def _tuned_text(study: Study, values: dict[str, Any]) -> str:
    """Without the keys that the values displace, such as `kp` for `omega`."""
    changed = apply_changes(study.document, given_changes(values, SECTIONS))
    gone = [
        f"{section}.{key}"
        for section in SECTIONS
        for key in study.document.child(section).mapping()
        if not changed.child(section).child(key)
    ]
    kept = {key: value for key, value in values.items() if value != "null"}
    return with_values(study.text, kept | dict.fromkeys(gone))


def _why(trials: Trials, names: tuple[str, ...]) -> str:
    if len(names) != 1:
        return f"These conflict, though each can be met without the rest: {', '.join(names)}."
    column = trials.margins[:, trials.names.index(names[0])]
    nearest = column[np.isfinite(column)].max(initial=-math.inf)
    by = f", where its margin is at best {100 * nearest:+.3g} %" if nearest > -10 else ""
    return f"No design in these ranges meets {names[0]}{by}."


def _thin_margins(result: StudyResult) -> list[str]:
    worst = [w.result for w in result.campaign.worst.values()] if result.campaign else []
    cases = [case for case in (*result.cases, *worst) if case.passed and case.margins]
    least = min((case.metrics["phase_margin"].min() for case in cases), default=math.pi)
    if least >= _THIN_MARGIN or any("phase_margin" in case._case.limits for case in cases):
        return []
    return [
        f"this design has as little as {math.degrees(least):.0f} degrees of phase margin; to keep "
        "more, add a requirement such as `phase_margin: 45 deg`"
    ]
