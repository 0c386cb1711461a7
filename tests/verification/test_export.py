import ctypes
import subprocess

import numpy as np
import pytest
from support.c_compilers import STRICT, pointer, shared_library, tool
from support.references import close
from support.studies import STUDY, edited, run, with_own_law

import armwright as aw

REAL = {"loop.encoder": "0.1 mrad", "loop.velocity_filter": 0.5, "plant.payload": 0.3}
DESIGNS = {
    "feedforward-pid": {"controller.payload": "known", "loop.noise": "0.05 mrad"},
    "clipped, with limits": {
        "move.duration": 0.4,
        "controller.integral_limit": 2,
        "controller.inertia": "full",
    },
    "pd": {
        "controller.type": "pd",
        "controller.scheduled": True,
        "move.profile": "step",
        "controller.omega": 8,
    }
    | {"requirements.tracking_error": None, "loop.velocity_filter": None},
    "computed-torque": {
        "controller.type": "computed-torque",
        "move.profile": "trapezoid",
        "move.duration": 0.9,
    }
    | {"move.cycles": 1, "controller.observer.bandwidth": "30 rad/s"},
    "identify": {
        "controller.payload": "identify",
        "move.via": [[0.5, 1.5]],
        "loop.delay": "2 ms",
        "controller.omega": 20,
    },
    "tv-lqr": {
        "controller.type": "tv-lqr",
        "controller.Q": [1e4, 1e3, 1, 0.1],
        "controller.R": 0.01,
    }
    | {"controller.payload": "known", "move.profile": "time-optimal"},
    "seven joints": {
        "arm": "seven-axis",
        "move.from": "home",
        "move.by": 0.3,
        "requirements.peak_torque": None,
    }
    | {"controller.type": "computed-torque"},
}


def assert_gives_the_run(path, changes, folder):
    _, source = aw.export_c(path, folder, changes, name="law")
    law, case = shared_library(source), aw.verify(path, changes).cases[0]
    simulated, setup, n = case.run, case._case.setup, case.run.q.shape[1]
    delay, count = setup.delay_ticks, setup.loop.encoder
    rest = np.where(
        count > 0, count * np.rint(simulated.q[0] / np.where(count > 0, count, 1)), simulated.q[0]
    )
    held = setup.model().gravity_torque(setup.move.start)
    state, reference, commands = (
        np.full(200, np.nan),
        np.empty(3 * n),
        np.empty((len(simulated.t) - 1, 2 * n)),
    )
    law.law_init(pointer(state), pointer(rest))
    for k, command in enumerate(commands):
        qd = simulated.qd[k] * (1 if setup.loop.velocity_filter is None else np.nan)
        last = simulated.torque[k - 1] if k else held
        measured = np.hstack([simulated.t[k], simulated.measured[k], qd, last, setup.plant.payload])
        law.law_move(ctypes.c_double(simulated.t[k]), pointer(reference))
        assert law.law_step(*map(pointer, (state, measured, reference, command))) == 0
    close(commands[:, :n], simulated.demand[:-1], 1e-9)
    close(commands[: len(commands) - delay, n:], simulated.torque[delay:-1], 1e-9)
    measured[1] = np.nan
    assert law.law_step(*map(pointer, (state, measured, reference, commands[0]))) == 1


@pytest.mark.parametrize("design", DESIGNS)
def test_fed_a_runs_measurements_it_gives_that_runs_torques(write, tmp_path, design):
    assert_gives_the_run(write("study.yaml", STUDY), REAL | DESIGNS[design], tmp_path / "c")


def test_a_users_law(write, tmp_path):
    assert_gives_the_run(with_own_law(write, ""), {}, tmp_path / "c")


@pytest.mark.parametrize("design", DESIGNS)
def test_it_builds_for_a_cortex_m_and_needs_only_libm(write, tmp_path, design):
    _, source = aw.export_c(write("study.yaml", STUDY), tmp_path / "c", REAL | DESIGNS[design])
    target, built = ["-mcpu=cortex-m4", "-mthumb"], tmp_path / "law.o"
    subprocess.run(
        [tool("arm-none-eabi-gcc"), *STRICT, *target, "-c", source, "-o", built], check=True
    )
    needed = subprocess.check_output([tool("arm-none-eabi-nm"), "-uj", built], text=True).split()
    libm = {"sin", "cos", "tanh", "exp", "sqrt", "fma", "fmin", "fmax", "floor", "rint"}
    assert {name for name in needed if not name.startswith("__aeabi_")} <= libm | {
        "memset",
        "memcpy",
    }


def test_users_text_stays_in_its_comment(write, tmp_path):
    text = edited(STUDY, "A move", '"*/ oops /* ??/\\n#error é \\\\"')
    assert run("export", write("2 fast & loose.yaml", text), "--c", tmp_path / "c").exit_code == 0
    subprocess.run(
        [tool("gcc"), *STRICT, "-fsyntax-only", tmp_path / "c/law_2_fast_loose.c"], check=True
    )


def test_what_cannot_be_exported_says_why(write, tmp_path):
    path = with_own_law(write, "")
    assert "not a name in C" in run("export", path, "--c", tmp_path / "c", "--name", "a b").stderr
    law = path.with_name("law.py")
    law.write_text(
        law.read_text().replace("* (reference.qd", "* float(measured.t > 0) * (reference.qd")
    )
    done = run("export", path, "--c", tmp_path / "c")
    assert done.exit_code == 2 and "law.py:11" in done.stderr and not (tmp_path / "c").exists()


def test_a_file_that_no_export_wrote_is_kept(write, tmp_path):
    study, own = write("main.yaml", STUDY), write("c/main.c", "int main(void) { return 0; }")
    with pytest.raises(aw.InputError, match="no export wrote"):
        aw.export_c(study, own.parent)
    assert list(own.parent.iterdir()) == [own]
    assert aw.export_c(study, tmp_path) == aw.export_c(study, tmp_path)
