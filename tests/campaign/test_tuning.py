import json

import pytest
from ruamel.yaml import YAML
from support.studies import WORN, edited, run, with_own_law

import armwright as aw
from armwright.verification.tuning import tuner
from armwright.verification.tuning.study_text import with_values

TUNE = (
    "tune:\n  controller.omega: {from: 20, to: 60}\n  loop.velocity_filter: {from: 0.2, to: 0.9}\n"
)


@pytest.mark.slow
def test_worn_gears_passes_on_another_seed_once_tuned(real, tmp_path):
    study, out = real / "studies/worn-gears.yaml", tmp_path / "tuned.yaml"
    assert run("tune", study, "--out", out).exit_code == 0
    assert aw.verify(out, {"seed": 77}).passed
    before, after = (path.read_text("utf-8").splitlines() for path in (study, out))
    changed = [new.partition(":")[0] for old, new in zip(before, after, strict=True) if old != new]
    assert changed == ["controller", "loop"]


def test_a_design_that_is_better_in_time_and_unstable_is_rejected(write):
    text = edited(WORN, "0.25}", "0.3}", "0.5 mrad", "0.8 mrad")
    better, worse = (
        aw.verify(write("study.yaml", text), {"controller.omega": omega}).campaign
        for omega in (42, 30)
    )
    assert better.worst["overshoot"].check.margin > worse.worst["overshoot"].check.margin
    tuning = aw.tune(write("study.yaml", text + "tune: {controller.omega: [42, 30]}"))
    assert (tuning.passed, tuning.values, tuning.unstable) == (True, {"controller.omega": "30"}, 1)


@pytest.mark.slow
def test_a_margin_requirement_shapes_the_design(write):
    free = aw.tune(write("study.yaml", WORN + TUNE))
    assert "degrees of phase margin" in free.notices[-1]
    text = edited(WORN, "requirements:", "requirements:\n  phase_margin: 35 deg", "200", "16")
    held = aw.tune(write("study.yaml", text + TUNE))
    assert held.passed and held.result.campaign.seed != 0
    assert not aw.verify(write("study.yaml", text), free.values).passed


@pytest.mark.parametrize(
    ("changes", "conflict", "words"),
    [
        (
            ("error: 5 mrad", "error: 0.01 mrad"),
            ["tracking_error"],
            "No design in these ranges meets",
        ),
        (
            ("requirements:", "requirements:\n  crossover: 250 rad/s"),
            ["crossover", "overshoot"],
            "conflict",
        ),
    ],
)
@pytest.mark.slow
def test_it_says_what_cannot_be_met_and_writes_nothing(write, changes, conflict, words):
    path = write(
        "study.yaml", edited(WORN, *changes) + "tune: {controller.omega: {from: 15, to: 60}}"
    )
    done = run("tune", path, "--out", path.with_name("tuned.yaml"), "--json")
    found = json.loads(done.stdout)
    assert (done.exit_code, found["passed"], sorted(found["conflict"])) == (1, False, conflict)
    assert words in found["summary"] and not path.with_name("tuned.yaml").exists()


def test_cases_count_and_paths_follow_the_file(write, tmp_path):
    path = with_own_law(
        write,
        "requirements: {tracking_error: 3 mrad}\ncases: [{}, {set: {plant.payload: 0.1}}]\n"
        "tune: {controller.settings.stiffness: {from: 100, to: 6000}}",
    )
    aw.tune(path).save(tmp_path / "tuned.yaml")
    assert aw.verify(tmp_path / "tuned.yaml").passed and not aw.verify(path).passed


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "names no key"), ("tune: {plant.payload: [0, 1]}", "under `vary` too")],
)
def test_bad_input(write, text, cause):
    with pytest.raises(aw.InputError, match=cause):
        aw.tune(write("study.yaml", WORN + text))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "a: {b: 1 kg, c: 2}  # kept\nd: 3\n",
        "a:\n  B: [1, 2]  # kept\n  c: 2\nd: 3\n",
        "a:\n  b:\n    - 1\n    - 2\n  # kept\n  c: 2\nd: 3\n",
        "a:\n  b:\n    x: 1\n    y: 2\n  c: 2 # kept\nd: 3\n",
        "a:\n  # kept\n  c: 2\nd: 3\n",
        "a: {c: 2} # kept\nd: 3\n",
        "d: &three 3 # kept\na: {b: *three, c: 2}\n",
        "a: {b: 'é', c: 2} # kept\nd: 3",
    ],
)
def test_rewriting_changes_one_value_and_keeps_the_comments(text, newline):
    new = with_values(text.replace("\n", newline), {"a.b": 7.5, "e.f.g": "4 Hz"})
    data = YAML(typ="safe").load(new.replace("B:", "b:"))
    assert data == {"a": {"b": 7.5, "c": 2}, "d": 3, "e": {"f": {"g": "4 Hz"}}}
    assert "# kept" in new


def test_a_case_that_should_fail_goes_on_failing(write):
    cases = (
        "cases:\n- name: as built\n- name: blind\n  expect_failure: tracking_error\n"
        "  set: {plant.payload: 0.1 kg, controller.payload: 0, requirements.overshoot: null}\n"
    )
    text = edited(WORN.partition("samples")[0], "0.25}", "0.6}", "0.5 mrad", "2 mrad")
    aim = "tune: {controller.omega: {from: 15, to: 50}}\n"
    free, held = (aw.tune(write("study.yaml", text + extra + aim)) for extra in ("", cases))
    assert free.passed and held.passed
    assert not aw.verify(write("study.yaml", text + cases), free.values).passed


@pytest.mark.parametrize(
    "gains",
    [
        "{type: pd, kp: 9, kd: 1}",
        "\n  kp: 9  # P\n  kd:\n  - 1\n  - 1\n  type: pd",
    ],
)
def test_a_tuned_key_displaces_its_rivals(write, tmp_path, gains):
    text = edited(WORN.partition("samples")[0], "0.5 mrad", "0.5", "5 mrad", "0.5")
    text = edited(text, "{type: feedforward-pid, omega: 30 rad/s, payload: known}", gains)
    aw.tune(write("study.yaml", text + "tune: {controller.omega: [30]}")).save(tmp_path / "t.yaml")
    saved = YAML(typ="safe").load(tmp_path / "t.yaml")
    assert saved["controller"] == {"type": "pd", "omega": 30}


def test_every_path_is_mended_for_another_folder(write, tmp_path):
    study = with_own_law(
        write,
        "requirements: {tracking_error: 1}\ntune: {controller.type: ['other.py:Law']}\n"
        "cases: [{name: a}, {name: b, set: {controller: {type: 'law.py:Law'}}}]\n",
    )
    write("own/other.py", study.with_name("law.py").read_text())
    aw.tune(study).save(tmp_path / "tuned.yaml")
    saved = YAML(typ="safe").load(tmp_path / "tuned.yaml")
    assert [saved["controller"]["type"]] == saved["tune"]["controller.type"] == ["own/other.py:Law"]
    assert aw.verify(tmp_path / "tuned.yaml").passed


def test_a_design_that_fails_its_last_check_is_printed_as_json(write, tmp_path, monkeypatch):
    study = write("study.yaml", WORN + "tune: {controller.omega: [30]}")
    failing = aw.verify(study, {"vary": None, "controller.omega": 5})
    monkeypatch.setattr(tuner, "_choose_design", lambda *_: ({"controller.omega": "30"}, failing))
    result = run("tune", study, "--out", tmp_path / "tuned.yaml", "--json")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["result"] == failing.to_dict()
