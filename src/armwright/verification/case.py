"""One case of a study: what to simulate, and the limits that it is judged by."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from armwright.description.obstacles import merged_obstacles, read_obstacles
from armwright.description.reader import locate, read_description
from armwright.errors import InputError, Place, match, quoted
from armwright.files.input_record import InputFiles, current_inputs
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.motion import Job, Move
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.settings.amended_arm import amended_arm
from armwright.settings.payload import read_payload
from armwright.settings.section_reader import read_section
from armwright.settings.true_joints import read_true_joints
from armwright.simulation import Loop, Plant, Run, Simulator
from armwright.simulation.faults import FAULT_KINDS
from armwright.simulation.integrators import INTEGRATORS
from armwright.simulation.metrics.catalog import usual_metrics
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.setup import Setup
from armwright.simulation.setup_keys import study_key
from armwright.simulation.step_size import ENGINES
from armwright.simulation.validation import checked
from armwright.user_code.loader import class_file
from armwright.verification.changes import SECTIONS, apply_changes, section_of, study_changes
from armwright.verification.custom_metrics import metric_files, read_metrics
from armwright.verification.forces_section import read_forces
from armwright.verification.job_section import read_job
from armwright.verification.joint_changes import JointNames, entry_at
from armwright.verification.laws import check_inherited_settings, is_user_law, read_controller
from armwright.verification.move_section import read_move
from armwright.verification.requirements import MARGIN_METRICS, METRICS, Limits
from armwright.verification.step_limits import Requirements, read_all_requirements
from armwright.verification.waivers import read_waivers

STUDY_KEYS = (
    "version",
    "title",
    "arm",
    *SECTIONS,
    "metrics",
    "waive",
    "cases",
    "vary",
    "samples",
    "seed",
    "tune",
)
_KEYS_THAT_A_CASE_MAY_SET = ("arm", *SECTIONS, "waive")
_SPELT_IN_A_STUDY = {
    "controller.law": "controller.type",
    "integrator": "simulation.integrator",
    "step": "simulation.step",
}
"""The keys in simulation errors, other than parameters, that a study names differently."""

UNCHANGED = Entry(None, Place())
"""The item of `cases` that stands for the study as written."""


@dataclass(frozen=True, eq=False)
class Case:
    """A study with one case's changes, read and checked."""

    name: str
    document: Entry
    """The study with this case's changes made."""
    changes: Mapping[str, Entry]
    """The case's own `set`."""
    setup: Setup
    integrator: str
    step: float | None
    engine: str
    limits: Limits
    """Every requirement, with its tightest limit in any step."""
    expect_failure: tuple[str, ...]
    files: tuple[Path, ...]
    """The files that it is made from. The first is the arm's."""
    waived: tuple[str, ...] = ()
    """The kinds of fault that the study accepts."""
    inputs: InputFiles = field(default_factory=InputFiles, repr=False)
    """The study's files. Every variant of the case is made from the same bytes."""
    metrics: Mapping[str, MetricDefinition] = field(default_factory=lambda: METRICS, repr=False)
    """The definition of each metric that the case may require or report, by name."""
    loaded_arm: Arm | None = field(default=None, repr=False)
    """The arm as its file has it, before the study's `joints` amend it."""
    job_requirements: Requirements | None = field(default=None, repr=False)

    @property
    def requirements(self) -> Requirements:
        """Which limit holds where. All of a single move's are on its whole run."""
        return self.job_requirements or Requirements(self.limits)

    @property
    def arms(self) -> dict[Path, Arm]:
        """The arm that has been read, by its file, so that a variant need not read it again."""
        return {self.arm_file: self.loaded_arm or self.setup.arm}

    @property
    def arm_file(self) -> Path:
        return self.files[0]

    @property
    def reported_metrics(self) -> tuple[str, ...]:
        """The metrics that a result shows, whether or not the case requires them."""
        custom = [name for name in self.custom_metrics if not self.metrics[name].does_not_apply]
        usual = [name for name in usual_metrics(self.setup) if not self.metrics[name].is_custom]
        return (*usual, *custom)

    @property
    def custom_metrics(self) -> dict[str, type]:
        """The classes of the user's own metrics, by name."""
        return {
            name: metric.implementation
            for name, metric in self.metrics.items()
            if metric.is_custom and metric.implementation is not None
        }

    def simulator(self, integrator: str, metrics: tuple[str, ...]) -> Simulator:
        """Return a simulator that measures these metrics, and those that the case requires."""
        setup = self.setup.with_amended_arm()
        wanted = (*metrics, *(name for name in self.limits if name not in MARGIN_METRICS))
        custom = {name: cls for name, cls in self.custom_metrics.items() if name in wanted}
        return Simulator(
            setup.arm,
            setup.move,
            setup.controller,
            setup.loop,
            setup.plant,
            obstacles=setup.obstacles,
            integrator=integrator,
            step=self.step,
            engine=self.engine,
            metrics=wanted,
            custom_metrics=custom,
        )

    def run(self) -> Run:
        """Simulate the case on its own, with all the metrics that a result shows."""
        return self.simulator(self.integrator, self.reported_metrics).run()


def read_case(
    study: Entry, item: Entry, folder: Path, arms: dict[Path, Arm], number: int = 1
) -> Case:
    """Read one case.

    Args:
        study: The whole study, before the case's changes.
        item: The case's item in `cases`, or `UNCHANGED`.
        folder: The folder that the study's paths start from.
        arms: The arms that have been read already, by their files. A new one is added.
        number: The case's place in `cases`, from 1, which names it if it has no name.
    """
    own = item.fields(("name", "set", "expect_failure"))
    changes = _read_changes(own["set"])
    document = apply_changes(study, changes, joint_names_in(folder, arms))
    keys = document.fields(STUDY_KEYS)
    loaded_arm = _read_arm(keys["arm"], folder, arms)
    arm = amended_arm(loaded_arm, keys["joints"], folder)
    setup = _read_setup(document, keys, arm, folder)
    simulation = keys["simulation"].fields(("integrator", "step", "engine"))
    step = simulation["step"]
    with errors_placed_in(document):
        custom = read_metrics(keys["metrics"], setup, folder, built_in=METRICS)
    metrics = METRICS | custom
    requirements = read_all_requirements(document, setup, metrics)
    limits = requirements.tightest(metrics)
    files = _files_of(keys, arm, folder)
    expect_failure = _read_expected_failures(own["expect_failure"], limits)
    return Case(
        name=own["name"].text(f"case {number}" if item else "nominal"),
        document=document,
        changes=changes,
        setup=setup,
        integrator=simulation["integrator"].choice(("auto", *INTEGRATORS), "auto", "integrator"),
        step=step.positive(units.TIME) if step else None,
        engine=simulation["engine"].choice(ENGINES, "native", "engine"),
        limits=limits,
        job_requirements=requirements if setup.job else None,
        expect_failure=expect_failure,
        files=files,
        waived=read_waivers(keys["waive"], expect_failure),
        inputs=current_inputs(),
        metrics=metrics,
        loaded_arm=loaded_arm,
    )


def variant(case: Case, values: Mapping[str, object], folder: Path) -> Case:
    """Return a case with more changes, as `--set` would make them."""
    arms = case.arms
    with case.inputs.recording():
        document = apply_changes(case.document, study_changes(values), joint_names_in(folder, arms))
        return read_case(document, UNCHANGED, folder, arms)


def joint_names_in(folder: Path, arms: dict[Path, Arm]) -> JointNames:
    """Return the function that reads the joints' names of a study in this folder."""

    def joint_names(document: Entry) -> tuple[str, ...]:
        arm = _read_arm(document.child("arm"), folder, arms)
        return amended_arm(arm, document.child("joints"), folder).joint_names

    return joint_names


@contextlib.contextmanager
def errors_placed_in(document: Entry) -> Iterator[None]:
    """Add the file and line in the study to simulation errors, which carry only a key."""
    try:
        yield
    except InputError as error:
        if error.key and error.key.startswith("joints."):  # The study may be at fault, not the arm.
            changed = entry_at(document, f"plant.{error.key}") or entry_at(document, error.key)
            if changed:
                raise changed.error(error.problem, error.fix) from None
        if error.file or not error.key:
            raise
        key = _SPELT_IN_A_STUDY.get(error.key) or study_key(error.key)
        law = document.child("controller").child("type").text()
        if section_of(key) == "controller" and not is_user_law(law):
            key = key.replace(".settings", "")  # A built-in law's settings are beside its type.
        raise entry_at(document, key).error(error.problem, error.fix) from None


def _read_changes(entry: Entry) -> dict[str, Entry]:
    changes = study_changes(entry.mapping())
    for key, value in changes.items():
        section = section_of(key)
        if not match(section, _KEYS_THAT_A_CASE_MAY_SET):
            problem = f"a case can't set {quoted(key)}"
            raise value.unknown(section, _KEYS_THAT_A_CASE_MAY_SET, problem)
    return changes


def _read_arm(entry: Entry, folder: Path, arms: dict[Path, Arm]) -> Arm:
    file = locate(entry.required("two-link").text(), folder, entry.place)
    if file not in arms:
        arms[file] = Arm(read_description(file))
    return arms[file]


def _read_setup(document: Entry, keys: Mapping[str, Entry], arm: Arm, folder: Path) -> Setup:
    description = description_of(arm)
    obstacles = read_obstacles(keys["obstacles"], description.link_names, folder)
    names = [obstacle.name for obstacle in merged_obstacles(description.obstacles, obstacles)]
    move = _read_move_or_job(keys, arm, folder, names)
    loop = read_section(Loop, keys["loop"], arm)
    controller = read_controller(keys["controller"], arm, folder)
    with errors_placed_in(document):
        plant = _read_plant(keys["plant"], arm, folder)
        setup = checked(Setup(arm, move, controller, loop, plant, obstacles=obstacles))
        check_inherited_settings(setup, keys["controller"].child("settings"))
    return setup


def _read_move_or_job(
    keys: Mapping[str, Entry], arm: Arm, folder: Path, obstacle_names: list[str]
) -> Move | Job:
    if keys["job"] and keys["move"]:
        raise keys["job"].error(
            "is given together with `move`", "Keep one of the two; a move can be a job's step."
        )
    if keys["job"]:
        return read_job(keys["job"], arm, folder, obstacle_names)
    return read_move(keys["move"], arm, folder)


def _read_plant(section: Entry, arm: Arm, folder: Path) -> Plant:
    payload = section.child("payload")
    is_a_body = isinstance(payload.value, dict)
    read_here = ("joints", "forces", "payload") if is_a_body else ("joints", "forces")
    plant = read_section(Plant, section, arm, read_elsewhere=read_here)
    if is_a_body:
        mass, com, inertia = read_payload(payload)
        plant = replace(plant, payload=float(mass), payload_com=com, payload_inertia=inertia)
    joints = read_true_joints(section.child("joints"), arm, folder)
    return replace(plant, joints=joints, forces=read_forces(section.child("forces"), arm))


def _files_of(keys: Mapping[str, Entry], arm: Arm, folder: Path) -> tuple[Path, ...]:
    files = list(description_of(arm).files)
    if law_file := class_file(keys["controller"].child("type"), folder):
        files.append(law_file)
    for owner in (keys["move"], *keys["job"].child("steps").items(), *keys["obstacles"].items()):
        if file := owner.child("file"):
            files.append(folder / file.text())
    return (*files, *metric_files(keys["metrics"], folder))


def _read_expected_failures(entry: Entry, limits: Limits) -> tuple[str, ...]:
    items = entry.one_or_more()
    choices = (*limits, *FAULT_KINDS)
    return tuple(item.choice(choices, what="requirement or fault") for item in items)
