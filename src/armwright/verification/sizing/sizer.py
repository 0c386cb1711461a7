"""`size`: which motor and gear to buy for each joint."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from armwright.description.model import Joint
from armwright.errors import Place
from armwright.files.input_record import InputFiles
from armwright.progress import Progress
from armwright.type_aliases import FilePath
from armwright.verification.campaign.axes import read_axes
from armwright.verification.campaign.campaign import space_of
from armwright.verification.campaign.workers import Workers
from armwright.verification.sizing import listing, loads, notices, obstacles
from armwright.verification.sizing.catalog import Row, read_catalog
from armwright.verification.sizing.design import (
    Choice,
    Design,
    mounts_of,
    replaced_values,
)
from armwright.verification.sizing.full_check import FullCheck
from armwright.verification.sizing.results import SizedJoint, Sizing, check_arm_output
from armwright.verification.sizing.screen import Screen
from armwright.verification.sizing.search import Search
from armwright.verification.sizing.studies import Studies
from armwright.verification.sizing.trial import is_a_duty
from armwright.verification.study import Study


def size(
    path: FilePath,
    catalog: FilePath,
    set: Mapping[str, object] | None = None,
    *,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Sizing:
    """Choose a motor and a gear for each joint from a catalogue, so that the arm passes a study.

    The arm with the chosen rows passes the study within their ratings, and it does not with the
    next cheaper row on any one joint. This writes no file of yours. `Sizing.save` does.

    Args:
        path: The study's YAML file. The masses of its arm's links are without their motors.
        catalog: A CSV file with the columns name, mass, rated_torque, peak_torque, max_speed and
            rotor_inertia, and optionally gear_ratio, efficiency and price. A bare number is SI.
        set: New values by dotted key, as `verify` takes them.
        jobs: How many threads the runs take. The default is one for each core.
        progress: A function that the search calls as `progress(stage, done, total)`.

    Returns:
        Each joint's rows, the best first. That no design passes raises no error.

    Raises:
        InputError: If the study or the catalogue is wrong, or the arm's drives can't be sized.

    Example:
        >>> import armwright as aw
        >>> from armwright.verification import write_example
        >>> study, catalog = write_example("sizing")
        >>> [joint.choice.name for joint in aw.size(study, catalog).joints]
        ['M200-50', 'M50-50']
    """
    return size_study(Path(path), Path(catalog), set or {}, Workers(jobs, progress))


def size_study(
    path: Path,
    catalog_file: Path,
    values: Mapping[str, object],
    workers: Workers,
    out: Path | None = None,
) -> Sizing:
    """Size a study's motors. An `out` that may not be written is refused before the search."""
    with InputFiles().recording() as inputs, tempfile.TemporaryDirectory() as scratch:
        catalog = read_catalog(catalog_file)
        studies = Studies(path, values, Path(scratch))
        original = studies.original
        obstacles.refuse_sized_arm(original, studies.document.child("arm").place)
        obstacles.refuse_unsizable_drives(original.free_joints)
        obstacles.refuse_overrides(studies.document, original, catalog.rows)
        choices = [_choices(catalog.rows, joint, catalog_file) for joint in original.free_joints]
        unloaded = _unloaded_study(studies, choices)
        if out is not None:
            check_arm_output(out, inputs)

        screen = Screen(unloaded, mounts_of(original), workers.jobs)
        full_check = FullCheck(studies, screen, workers)
        names = [joint.name for joint in original.free_joints]
        search = Search(
            choices, names, screen=screen, full_check=full_check, progress=workers.progress
        )
        design = search.run()
        obstacles.refuse_unsuitable_step(studies.document, search.trial(design))
        joints = _sized_joints(studies, unloaded, search, choices, design)

    if search.passes(design):
        summary = listing.summary_of_a_pass(joints, design)
    else:
        trial = search.trial(design)
        summary = listing.summary_of_a_failure(joints, design, trial, gave_up=search.gave_up)
    remarks = [
        *catalog.notices,
        *notices.of_the_arm(original, catalog.rows),
        *notices.of_excused_cases(unloaded),
        *notices.of_unrequired_ratings(search, choices, design, joints),
        *notices.of_too_fast_moves(unloaded),
        *full_check.notices.get(design, unloaded.notices),
    ]
    return Sizing(
        passed=search.passes(design),
        summary=summary,
        joints=joints,
        notices=tuple(dict.fromkeys(remarks)),
        not_checked=full_check.not_checked.get(design, ()),
        # An absolute path still leads to the arm after a change of directory.
        _original=replace(original, files=(original.files[0].absolute(),)),
        _design=design,
        _inputs=inputs,
    )


def _choices(rows: Sequence[Row], joint: Joint, catalog_file: Path) -> list[Choice]:
    choices = [Choice.of(row, joint) for row in rows if row.joint_type in (None, joint.type)]
    if not choices:
        example = "628 rad/m" if joint.type == "prismatic" else "50"
        raise Place(str(catalog_file), key="gear_ratio").error(
            f"no row has a ratio for a {joint.type} joint such as '{joint.name}'",
            f"Add rows with one such as '{example}', or with an empty cell for the joint's own.",
        )
    return choices


def _unloaded_study(studies: Studies, choices: Sequence[Sequence[Choice]]) -> Study:
    """Read and check the whole study, with the rotors that are the easiest to integrate."""
    stand_ins = []
    for own in choices:
        heaviest = max(own, key=lambda choice: choice.armature)
        stand_ins.append(replace(heaviest, row=replace(heaviest.row, efficiency=None)))
    study = studies.unloaded(tuple(stand_ins))
    for case in study.cases:
        obstacles.refuse_unsizable_drives(case.setup.true_joints())
    read_axes(study.document.child("tune"), study, digits=1)  # `verify` reports its mistakes too.
    if space_of(study) is None and not any(map(is_a_duty, study.cases)):
        raise study.document.child("cases").error(
            "every case expects a failure, so none says what the motors must do",
            "Add a case with no `expect_failure`.",
        )
    return study


def _sized_joints(
    studies: Studies,
    unloaded: Study,
    search: Search,
    choices: Sequence[Sequence[Choice]],
    design: Design,
) -> tuple[SizedJoint, ...]:
    setups = loads.loaded_setups(studies.of(design))
    holding = loads.holding_torques(setups).tolist()
    bare_holding = loads.holding_torques(loads.loaded_setups(unloaded)).tolist()
    load_inertias = loads.load_inertias(setups).tolist()
    passes = search.passes(design)
    joints = []
    for j, joint in enumerate(studies.original.free_joints):
        candidates = [
            listing.candidate_of(
                choice, joint, j, trial, load_inertia=load_inertias[j], is_alone=not passes
            )
            for choice, trial in zip(choices[j], search.trials(design, j), strict=True)
        ]
        _, rated_torque, _ = design[j].ratings
        sized = SizedJoint(
            name=joint.name,
            type=joint.type,
            choice=candidates[choices[j].index(design[j])] if passes else None,
            passing=tuple(each for each in candidates if not each.lacks),
            failing=tuple(each for each in candidates if each.lacks),
            holding_torque=holding[j],
            bare_holding_torque=bare_holding[j],
            rated_torque=rated_torque if passes else None,
            can_hold=rated_torque >= holding[j] if passes else None,
            replaced=replaced_values(joint, design[j]),
            max_velocity=min(joint.max_velocity, design[j].top_speed) if passes else None,
        )
        joints.append(sized)
    return tuple(joints)
