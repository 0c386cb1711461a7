import json
import shlex
from xml.etree import ElementTree

import numpy as np
import pytest
from support.studies import LIMITED_ARM, WORN, edited, run, with_own_law

import armwright as aw

FIXED = WORN[: WORN.index("vary:")]


def assert_replays(path, campaign):
    for name, worst in campaign.worst.items():
        result = aw.verify(path, json.loads(json.dumps(worst.set)))
        (case,) = result.cases
        assert result.campaign is None
        if worst.check:
            assert worst.check in case.checks or np.isnan(worst.check.value)
        else:
            assert name in case.failures
    # The replay is the very run that the batch made.
    batch = campaign._details.space.evaluate(
        campaign._details.worst_points, False, 1
    ).requirement_margins
    for row, (name, worst) in zip(batch, campaign.worst.items(), strict=True):
        if worst.check and np.isfinite(
            margin := row[campaign._details.space.requirements.index(name)]
        ):
            assert margin == pytest.approx(worst.check.margin, abs=1e-9)


def test_worn_gears(real):
    path = real / "studies/worn-gears.yaml"
    result = aw.verify(path)
    campaign, worst = result.campaign, result.campaign.worst["overshoot"]
    assert not result.passed and result.cases[0].passed
    assert campaign.failing_share == pytest.approx(0.29, abs=0.02)
    assert campaign.failures == {"overshoot": campaign.failed}
    assert worst.check.value == pytest.approx(0.72e-3, abs=0.01e-3)
    assert [worst.set["plant.payload"], worst.set["plant.friction_scale"]] == pytest.approx(
        [0, 1.3], abs=0.01
    )
    first = campaign.parameters[0]
    assert first.name == "plant.friction_scale" and first.effects["overshoot"] > 0.9
    assert first.passes == pytest.approx((0.7, 1.11), abs=0.01)
    assert_replays(path, campaign)


@pytest.mark.parametrize(("payload", "passes"), [(0.27, True), (0.29, False)])
def test_an_unknown_payload_is_tracked_up_to_280_grams(real, payload, passes):
    changes = {"controller.payload": 0, "plant.friction_scale": 1, "vary.plant.payload.to": payload}
    campaign = aw.verify(real / "studies/worn-gears.yaml", changes | {"samples": 64}).campaign
    assert campaign.worst["tracking_error"].check.passed == passes


def test_the_estimators_on_worn_gears(real):
    path, fixed = (
        real / "studies/worn-gears.yaml",
        {"plant.payload": 0.5, "plant.friction_scale": 1},
    )
    (weighed,) = aw.verify(path, fixed | {"controller.payload": "identify"}).cases
    assert weighed.passed and weighed.metrics["tracking_error"].max() < 2.2e-3
    assert weighed.run.payload_estimate == pytest.approx(0.499, abs=0.005)
    observer = {"controller.payload": 0, "controller.observer.bandwidth": "60 rad/s"}
    (observed,) = aw.verify(path, fixed | observer).cases
    assert observed.metrics["tracking_error"].max() < 2.5e-3
    assert observed.metrics["overshoot"].max() < 0.68e-3


@pytest.mark.parametrize(
    "vary",
    [
        "{loop.noise: {from: 0, to: 0.1 mrad}, loop.rate: [1 kHz, 2 kHz], loop.delay: [0, 1 ms]}",
        "{move: {to: {from: [1, 1.8], to: [1.2, 1.8]}, duration: {from: 900 ms, to: 1.2 s}}}",
        "{move.by: {from: 0.2, to: 30 deg}, move.from: {from: [0, 0.5], to: [0.1, 0.7]}}",
        "{Controller.Omega: {from: 4 Hz, to: 30}, controller.observer.bandwidth: "
        "{from: 2 Hz, to: 5 Hz}}",
        "{controller.type: [pd, computed-torque], plant.mass_scale: {from: 90 %, to: 1.1}}",
        "{move.band: {from: 1 %, to: 2 %}, loop.velocity_filter: {from: 0.9, to: 0.3}}",
        "{plant.armature: [[0.19, 0.018]], plant.flexibility.resonance: {from: 40 Hz, to: 90 Hz}}",
        "{plant.payload: [0, 250 g]}",
    ],
)
def test_every_worst_case_replays_alone(write, vary):
    text = edited(FIXED, "0.5 mrad", "0.05 %\n  settling_time: 1 s", "200", "16")
    path = write("study.yaml", f"{text}vary: {vary}\ncases: [{{set: {{plant.payload: 0.1}}}}]")
    campaign = aw.verify(path).campaign
    assert {"tracking_error", "overshoot", "settling_time"} <= campaign.worst.keys()
    assert_replays(path, campaign)


def test_the_printed_options_replay_and_every_output_has_the_campaign(write, tmp_path):
    path = write("study.yaml", edited(WORN, "encoder: 0.1 mrad", "noise: 0.01 mrad"))
    report, junit = tmp_path / "report.html", tmp_path / "junit.xml"
    shown = run("verify", path, "--report", report, "--junit", junit)
    assert shown.exit_code == 1 and "evidence, not proof" in shown.stdout
    options = shlex.split(shown.stdout.partition("Replay with: ")[2].splitlines()[0])
    assert any(option.startswith("loop.noise_seed=") for option in options)
    whole, alone = (
        json.loads(run("verify", path, "--json", "--no-report", *o).stdout) for o in ([], options)
    )
    assert alone["campaign"] is None
    assert whole["campaign"]["worst"]["overshoot"]["value"] == max(
        alone["cases"][0]["metrics"]["overshoot"]
    )
    failed = ElementTree.parse(junit).findall("testsuite[@name='campaign']/testcase[failure]")
    assert [test.get("name") for test in failed] == ["every run", "overshoot"]
    for title in ("Where runs fail", "Error envelope", "Parameters, by effect", "The worst run"):
        assert title in report.read_text("utf-8")


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_a_narrow_band_that_corners_and_samples_miss(write, seed):
    path = with_own_law(
        write,
        "requirements: {tracking_error: 12 mrad}\nsamples: 8\nvary:\n"
        "  controller.settings.bump: {from: 0, to: 1}\n  plant.payload: {from: 0, to: 1 g}\n",
    )
    campaign = aw.verify(path, {"seed": seed}).campaign
    assert (campaign.failing_share, campaign.failed) == (0, 1)
    assert campaign.worst["tracking_error"].set["controller.settings.bump"] == pytest.approx(
        0.6183, abs=1e-4
    )
    assert_replays(path, campaign)


def test_a_diverging_run_does_not_disturb_its_neighbours(write):
    path = write("study.yaml", FIXED + "vary: {controller.omega: {from: 20, to: 200}}")
    campaign = aw.verify(path).campaign
    points, outcome = (
        campaign._details.plotted_points[:32],
        campaign._details.plotted_outcome.rows(slice(32)),
    )
    assert 0 < outcome.faults[:, 0].sum() < 32
    for point, margins in zip(points, outcome.requirement_margins, strict=True):
        np.testing.assert_array_equal(
            campaign._details.space.evaluate(point[None], False, 1).requirement_margins[0], margins
        )
    assert next(iter(campaign.worst)) == "stability"
    assert_replays(path, campaign)


def test_an_instability_that_time_hides_is_found_at_a_corner(write):
    changes = {
        "controller.omega": 42,
        "loop.velocity_filter": 0.3,
        "requirements": {"overshoot": 1},
    }
    worst = aw.verify(write("study.yaml", WORN), changes).campaign.worst["stability"]
    assert worst.set["plant.payload"] > 0.3
    changes |= {"plant.payload": 0.5, "plant.friction_scale": 1}
    margins = aw.verify(write("study.yaml", WORN), changes).cases[0].margins
    assert margins.radius[0] == pytest.approx(1.0135, abs=2e-4)


def test_a_required_margin_is_judged_on_every_run(write):
    changes = {"requirements.phase_margin": "25 deg", "samples": 16, "plant.friction_scale": 1}
    campaign = aw.verify(write("study.yaml", WORN), changes).campaign
    assert 0.3 < campaign.failing_share < 0.9
    assert np.degrees(campaign.worst["phase_margin"].check.value) == pytest.approx(16.3, abs=1)


def test_a_move_too_fast_for_the_arm_fails_its_runs(write):
    write("limited.yaml", LIMITED_ARM)
    text = edited(FIXED, "two-link", "limited.yaml", "0.5 mrad", "1", "5 mrad", "1")
    text = edited(text, "omega: 30", "omega: 15")
    campaign = aw.verify(
        write("study.yaml", text + "vary: {move.duration: {from: 0.5, to: 1.5}}")
    ).campaign
    assert campaign.parameters[0].passes == pytest.approx((1.875 * 1.2 / 3, 1.5), abs=0.01)
    assert campaign.failures["reference"] == pytest.approx(50, abs=3)


def test_a_law_that_is_designed_for_each_run(write):
    text = edited(
        FIXED, "feedforward-pid, omega: 30 rad/s", "tv-lqr, Q: [1e4, 1e3, 1, 0.1], R: 0.01"
    )
    text = edited(text, "delay: 1 ms", "rate: 500 Hz", "200", "2")
    path = write(
        "study.yaml",
        text + "vary: {plant.payload: [0, 0.2], plant.friction_scale: {from: 1, to: 1.1}}",
    )
    assert_replays(path, aw.verify(path).campaign)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("vary: {loop.rate: {from: 500, to: 1000}}", "Give a list"),
        ("vary: {loop.delay: {from: 0, to: 2 ms}}", "Give a list"),
        ("vary: {plant.paylod: {from: 0, to: 1}}", "Did you mean 'payload'"),
        ("vary: {plnt.payload: [1]}", "Did you mean 'plant'"),
        ("vary: {requirements.overshoot: [1, 2]}", "can't be varied"),
        ("vary: {plant.payload: 1}", "not a range or a list"),
        ("vary: {plant.payload: []}", "not a range or a list"),
        ("vary: {plant.payload: {from: 0}}", "is missing"),
        ("vary: {plant.payload: {from: 0, too: 1}}", "Did you mean 'to'"),
        ("vary: {plant.payload: {from: 1 kg, to: 1000 g}}", "the same"),
        ("vary: {plant.payload: {from: 0, to: 1 m}}", "mass"),
        ("vary: {plant.payload: {from: -1, to: 1}}", "zero or more"),
        ("vary: {plant.payload: [0, 1, heavy]}", "heavy"),
        ("vary: {loop.velocity_filter: {from: 0.5, to: 2}}", "at most 1"),
        (
            "vary: {move.profile: [time-optimal], plant.payload: {from: 0, to: 0.5}}",
            "move to be planned",
        ),
        (f"vary: {{plant.payload: {list(range(300))}}}", "256 combinations"),
        ("seed: -1", "zero or more"),
        ("tune: {controller.omga: [1, 2]}", "Did you mean 'omega'"),
    ],
)
def test_bad_input_is_refused_at_its_line(write, text, cause):
    with pytest.raises(aw.InputError, match=cause) as caught:
        aw.verify(write("study.yaml", FIXED + text))
    assert caught.value.line == FIXED.count("\n") + 1


@pytest.mark.parametrize("samples", [0, 1.5, 1e9])
def test_a_bad_number_of_samples(write, samples):
    with pytest.raises(aw.InputError, match="samples"):
        aw.verify(write("study.yaml", WORN), {"samples": samples})


def test_the_passing_stretch_leaves_out_runs_that_are_only_linearly_unstable(write):
    text = edited(WORN, "0.25}", "0.3}", "0.5 mrad", "5 mrad", "200", "64").partition("  plant.")[0]
    path = write(
        "study.yaml", text + "  controller.omega: {from: 25, to: 42}\nplant: {payload: 0.5}"
    )
    campaign = aw.verify(path).campaign
    edge = campaign.parameters[0].passes[1]
    assert set(campaign.failures) == {"stability"}
    assert campaign.failing_share == pytest.approx((42 - edge) / 17, abs=0.03)
    assert aw.verify(path, {"controller.omega": edge - 0.5}).passed
    assert not aw.verify(path, {"controller.omega": edge}).passed


def test_a_margin_that_fails_only_where_another_search_ends_fails_the_campaign(write):
    rest = "samples: 4\nvary: {controller.settings.bump: {from: 0, to: 1}}\n"
    path = with_own_law(write, "requirements: {tracking_error: 1, phase_margin: 1 deg}\n" + rest)
    law = path.with_name("law.py")
    law.write_text(edited(law.read_text(), "1 - 0.9 /", "1 + 9 /"))
    text = edited(path.read_text(), "tracking_error: 1,", "peak_torque: 900,", "1 deg", "35 deg")
    campaign = aw.verify(write("own/study.yaml", text + "loop: {encoder: 1 mrad}")).campaign
    assert not campaign.passed and not campaign.worst["phase_margin"].check.passed


def test_a_key_that_is_varied_twice_is_refused(write):
    path = write("study.yaml", WORN + "  plant: {payload: [0]}\n")
    with pytest.raises(aw.InputError, match=r"line 13.*given twice|:13.*given twice"):
        aw.verify(path)


def test_null_is_a_value_to_try(write):
    text = WORN.partition("  plant.")[0] + "  plant.payload: [null, 0.1 kg]\n"
    assert aw.verify(write("study.yaml", text)).campaign.runs == 2
