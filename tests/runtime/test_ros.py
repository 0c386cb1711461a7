"""The real ROS clients listen on every interface, so each test has a network of its own."""

import os
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from support.studies import run

import armwright
from armwright.verification import write_example

CLIENTS, DEBIAN = Path(__file__).with_name("ros"), Path("/usr/lib/python3/dist-packages")
UNSHARE = ["unshare", "-npf", "--mount-proc", "--kill-child"]
OURS = [*site.getsitepackages(), str(Path(armwright.__file__).parents[1])]
ROS2_HOMES = os.environ.get("ARMWRIGHT_ROS2_VENV", "").split(os.pathsep)


@pytest.fixture
def isolated(tmp_path):
    """Runs a shell line in the example's folder, with a Python that has Armwright and a ROS."""
    if not shutil.which("ip") or subprocess.run([*UNSHARE, "true"], check=False).returncode:
        pytest.skip("needs iproute2, and the right to make a network namespace")
    write_example("teleop-ros", tmp_path)
    example = tmp_path / "teleop-ros.yaml"
    example.write_text(example.read_text().replace("# joy:", "joy:"))
    shutil.copytree(CLIENTS, tmp_path, dirs_exist_ok=True)
    venv.create(home := tmp_path / "venv")
    program = home / "bin/armwright"
    program.write_text(f"#!{home}/bin/python\nfrom armwright.cli import main\nmain()")
    program.chmod(0o755)

    paths = "\n".join([*OURS, str(DEBIAN)])
    next(home.glob("lib/*/site-packages")).joinpath("ros.pth").write_text(paths)

    def shell(line, **more):
        own = {"PATH": f"{home}/bin:{os.environ['PATH']}", "ROS_HOME": str(tmp_path / "log")}
        own |= {
            "ROS_IP": "127.0.0.1",
            "ROS_PACKAGE_PATH": f"{tmp_path}:/usr/share",
            "SCREEN": str(tmp_path),
        }
        # With its own process ids too, nothing that it starts outlives it.
        command = [*UNSHARE, "sh", "-c", f"ip link set lo up && {line}"]
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env=os.environ | own | more,
            capture_output=True,
            text=True,
            timeout=240,
            check=False,
        )
        assert done.returncode == 0, (done.stdout + done.stderr)[-5000:]
        return done.stdout

    return shell


@pytest.mark.slow
@pytest.mark.real_time
def test_ros_1_through_rostest_with_rviz(isolated, tmp_path):
    if not all(map(shutil.which, ("rostest", "rviz", "xvfb-run"))) or sys.version_info[:2] != (
        3,
        11,
    ):
        pytest.skip("needs Debian's ROS 1, RViz and Xvfb, and their Python version")
    assert run("convert", "rover", tmp_path / "arm.urdf").exit_code == 0
    (tmp_path / "node.test").write_text(
        '<launch><include file="$(dirname)/ros1.launch"/>'
        '<test test-name="node" pkg="armwright_ros" type="ros1_client" time-limit="200" '
        'launch-prefix="$(dirname)/venv/bin/python"/></launch>'
    )
    shown = isolated('xvfb-run -a -s "-screen 0 1000x700x24 -fbdir $SCREEN" rostest node.test')
    assert "RESULT: SUCCESS" in shown and "TESTS: 1" in shown


@pytest.mark.slow
@pytest.mark.parametrize("home", ROS2_HOMES, ids=lambda home: Path(home).name)
@pytest.mark.real_time
def test_ros_2_from_rclpy(isolated, home):
    if not home:
        pytest.skip("needs a virtual environment with rclpy; ARMWRIGHT_ROS2_VENV names it")
    assert "all checks pass" in isolated(
        f"{home}/bin/python ros2_client.py", PYTHONPATH=os.pathsep.join(OURS)
    )


@pytest.mark.parametrize("version", [1, 2])
def test_without_ros_it_says_so(version):
    done = run("teleop", "--ros", version)
    assert done.exit_code == 2 and f"ROS {version} is not on Python's path" in done.stderr
