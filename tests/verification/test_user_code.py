"""A law's helpers are read afresh, and the checksums are those of what ran."""

import hashlib
import importlib
import os
import pickle
import py_compile
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import armwright as aw
from armwright.controllers import Measured
from armwright.controllers.running_law import RunningLaw
from armwright.motion import Reference
from armwright.verification.campaign.campaign import space_of
from armwright.verification.campaign.cluster import _pickle_space
from armwright.verification.case import variant
from armwright.verification.study import read_study

STUDY = """\
version: 1
arm: two-link
move: {from: [-1.7, 0.2], to: [-1.3, 0.6], duration: 1 s, settle: 0.3 s}
controller: {type: law.py:Law}
plant: {payload: 0.1}
requirements: {tracking_error: 5 mrad}
"""
LAW = """\
import sys
from pathlib import Path
import numpy as np
HERE = Path(__file__).parent
{top}
class Law:
    def __init__(self, context):
        self.arm = context.arm
        {init}
    def initial_state(self, m):
        return []
    def step(self, state, m, r):
        {step}
        feedback = {gain} * np.array([6, 1]) * (r.q - m.q) + np.array([20, 2]) * (r.qd - m.qd)
        return self.arm.inverse_dynamics(r.q, r.qd, r.qdd) + feedback, state
"""
BY_PATH = """\
import importlib.util
spec = importlib.util.spec_from_file_location("gains", HERE / "lib/gains.py")
gains = importlib.util.module_from_spec(spec)
spec.loader.exec_module(gains)"""
WAYS = {
    "namespace package": {"top": "from lib import gains"},
    "sub-package": {"top": "from package.inner import gains"},
    "added folder": {"top": "sys.path.append(str(HERE / 'lib')); import gains"},
    "by its path": {"top": BY_PATH},
    "in __init__": {"init": "from lib.gains import K; self.K = K", "gain": "self.K"},
    "in step": {"step": "from package.inner import gains"},
    "by name": {"top": "import importlib", "step": "gains = importlib.import_module('lib.gains')"},
    "folder added late": {"init": "sys.path.append(str(HERE / 'lib'))", "step": "import gains"},
}


def write_study(write, folder, gain, way, rest=""):
    parts = {"top": "", "init": "", "step": "", "gain": "gains.K"} | way
    write(f"{folder}/law.py", LAW.format(**parts))
    write(f"{folder}/lib/gains.py", f"K = {gain}")
    write(f"{folder}/package/__init__.py", "")
    write(f"{folder}/package/inner/__init__.py", "from lib import gains")
    return write(f"{folder}/study.yaml", STUDY + rest)


def gain_of(case):
    """As the law's third tick shows it."""
    law = RunningLaw(case.setup.controller, case.setup.context())
    zero = np.zeros(2)
    measured = Measured(0.0, np.array([0.0, -1.0]), zero, zero)
    for _ in range(3):
        torque, _ = law.step([], measured, Reference(zero, zero, zero))
    return round(torque[1] - case.setup.arm.gravity_torque(zero)[1])


def digests_of(study):
    return {path.resolve(): digest for path, digest in study.digests.items()}


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_an_edited_helper_changes_the_verdict(write):
    path = write_study(write, "a", 200, WAYS["namespace package"])
    assert aw.verify(path).passed
    helper = write("a/lib/gains.py", "K = 1")
    result = aw.verify(path)
    assert not result.passed
    assert digests_of(result._study)[helper] == digest(helper)


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_each_study_has_its_own_fresh_helpers(write, way):
    first, second = (write_study(write, name, k, way) for name, k in (("a", 200), ("b", 300)))
    helper = first.parent / "lib/gains.py"
    py_compile.compile(helper, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    search_path = list(sys.path)
    studies = [read_study(path, {}) for path in (first, second)]
    assert [gain_of(study.cases[0]) for study in studies] == [200, 300]

    before = helper.stat()
    helper.write_text("K = 100")
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    edited = read_study(first, {})
    assert gain_of(edited.cases[0]) == 100
    assert digests_of(edited)[helper] == digest(helper) != digests_of(studies[0])[helper]
    # A campaign or a remedy of the earlier study still runs the code that it has the checksum of.
    assert gain_of(variant(studies[0].base, {"plant.payload": 0}, first.parent)) == 200
    assert sys.path == search_path
    assert not [n for n in sys.modules if n.startswith(("lib.", "package", "gains", "_law_"))]


@pytest.mark.parametrize("way", ["sub-package", "in step"])
def test_the_users_script_keeps_the_modules_that_it_imported(write, monkeypatch, way):
    path = write_study(write, "a", 200, WAYS[way])
    monkeypatch.syspath_prepend(path.parent)
    try:
        theirs = importlib.import_module("lib.gains")
        write("a/lib/gains.py", "K = 50")
        assert gain_of(read_study(path, {}).cases[0]) == 50
        assert sys.modules["lib.gains"] is sys.modules["lib"].gains is theirs
        assert theirs.K == 200
    finally:
        del sys.modules["lib.gains"], sys.modules["lib"]


@pytest.mark.parametrize("folder", [".venv/lib/python3/site-packages", "vendored"])
def test_a_library_in_the_studys_folder_is_imported_once(write, monkeypatch, folder):
    library = write(f"a/{folder}/a_library.py", "imports = []")
    write(f"a/{folder}/a_library-1.dist-info/RECORD", "a_library.py,,\n" * (folder == "vendored"))
    monkeypatch.syspath_prepend(library.parent)
    way = {"top": "import a_library; a_library.imports.append(1)", "gain": "9"}
    path = write_study(write, "a", 0, way)
    studies = [read_study(path, {}) for _ in range(2)]
    assert sys.modules.pop("a_library").imports == [1, 1]
    assert library not in digests_of(studies[0])


def test_a_neighbour_hides_no_library_from_a_running_law(write, monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    path = write_study(write, "a", 0, {"step": "import colorsys", "gain": "3 / colorsys.ONE_THIRD"})
    write("a/colorsys.py", "raise SystemExit")
    assert gain_of(read_study(path, {}).cases[0]) == 9


def test_the_checksums_cover_a_laws_data_and_archives(write):
    top = "sys.path.append(str(HERE / 'code.zip')); import zipped"
    way = {"top": top, "init": "self.K = np.loadtxt(HERE / 'k.txt')", "gain": "self.K * zipped.K"}
    path, data = write_study(write, "a", 0, way), write("a/k.txt", "7")
    with zipfile.ZipFile(path.with_name("code.zip"), "w") as archive:
        archive.writestr("zipped.py", "K = 2")
    study = read_study(path, {})
    assert gain_of(study.cases[0]) == 14
    names = {"study.yaml", "two-link.yaml", "law.py", "code.zip", "k.txt"}
    assert {file.name for file in study.digests} == names
    assert digests_of(study)[data] == digest(data)


def test_the_checksums_cover_what_only_vary_and_tune_name(write):
    rest = "vary: {controller: {type: [law.py:Law, other.py:Law]}}\ntune: {move.file: [b.csv]}"
    path = write_study(write, "a", 200, WAYS["namespace package"], rest)
    files = {write("a/other.py", "class Law: ..."), write("a/b.csv", "time,q1,q2")}
    assert files <= digests_of(read_study(path, {})).keys()


def test_a_worker_gets_the_helpers_by_value(write, monkeypatch):
    step = "from lib import gains\n        if m.t > 0.5: from lib import late; assert late.K == 1"
    way = {"top": "import lib.cached", "step": step, "gain": "gains.K * lib.cached.one()"}
    path = write_study(write, "a", 200, way, "vary: {plant.payload: {from: 0, to: 0.1}}")
    write("a/lib/late.py", "import lib\nfrom . import gains\nK = gains.K / 200")
    write("a/lib/cached.py", "import functools\n@functools.cache\ndef one(): return 1")
    monkeypatch.setitem(sys.modules, "lib", type(sys)("lib"))  # The script's own, and another.
    sys.modules["lib"].__file__ = str(write("elsewhere/lib.py", ""))
    packed = _pickle_space(space_of(read_study(path, {})))
    path.parent.rename(path.parent.with_name("gone"))
    worker = """\
import pickle, sys, numpy as np
from armwright.controllers import Measured
from armwright.controllers.running_law import RunningLaw
from armwright.motion import Reference
setup = pickle.load(sys.stdin.buffer).cases[0].setup
law, zero = RunningLaw(setup.controller, setup.context()), np.zeros(2)
for t in (0.0, 1.0):
    torque, _ = law.step([], Measured(t, zero - 1, zero, zero), Reference(zero, zero, zero))
pickle.dump(torque - setup.model().gravity_torque(zero), sys.stdout.buffer)
"""
    answer = subprocess.check_output([sys.executable, "-c", worker], input=packed)
    assert pickle.loads(answer) == pytest.approx([1200, 200])


@pytest.mark.parametrize("where", ["top", "init", "step"])
def test_a_value_that_the_script_set_on_a_helper_gets_a_notice(write, monkeypatch, where):
    helper = write("tuned.py", "import numpy as np\nK = 200\nSAME = [np.ones(2), np.nan]\n")
    parts = {"top": "", "init": "", "step": "", "gain": "200"} | {where: "import tuned"}
    write("law.py", LAW.format(**parts))
    study = write("study.yaml", STUDY)
    monkeypatch.syspath_prepend(helper.parent)
    tuned = importlib.import_module("tuned")
    try:
        assert not read_study(study, {}).notices
        tuned.K = 1
        notices = aw.verify(study).notices
    finally:
        del sys.modules["tuned"]
    assert any("tuned.py was read afresh, so the law uses the file's K and" in n for n in notices)


@pytest.mark.parametrize(
    ("call", "meant"),
    [
        ("PD(context, omega=20, compensate='gravty')", "gravity"),
        ("PD(context, omega=20, scheduled='false')", "False"),
        ("FeedforwardPID(context, 20, inertia='ful')", "full"),
    ],
)
def test_a_wrapped_built_in_law_refuses_an_unknown_choice(write, call, meant):
    write("law.py", LAW.format(top="import armwright as aw", init=f"aw.{call}", step="", gain=200))
    with pytest.raises(aw.InputError, match=rf"law\.py:9: .*{meant}"):
        aw.verify(write("study.yaml", STUDY))
