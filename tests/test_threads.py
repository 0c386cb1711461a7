"""Several tabs that open together have the app load their arms on several threads."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pint
import trimesh

from armwright.parsing import units

XACRO = """<robot name="chain" xmlns:xacro="http://www.ros.org/wiki/xacro">
<xacro:macro name="segment" params="n">
  <link name="link${{n}}"><visual><geometry><mesh filename="{mesh}"/></geometry></visual></link>
  <joint name="joint${{n}}" type="continuous">
    <parent link="link${{n - 1}}"/><child link="link${{n}}"/><origin xyz="0 0.1 0"/>
  </joint>
</xacro:macro>
<link name="link0"/>{materials}
${{xacro.warning("check the materials of arm {number}")}}
<xacro:segment n="1"/><xacro:segment n="2"/>
</robot>"""
MJCF = """<mujoco><asset><mesh name="part" file="{mesh}"/></asset><worldbody>
<body name="link"><joint name="joint"/><geom type="mesh" mesh="part"/></body>
</worldbody></mujoco>"""


def results_of(folder, *arguments):
    """Each job's result, and the warnings that were logged."""
    done = subprocess.run(
        [sys.executable, "-m", "support.at_once", folder, *arguments],
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), sorted(done.stderr.splitlines())


def test_threads_that_start_together_get_what_they_would_in_turns(tmp_path, write):
    for number, kind in enumerate(("stl", "obj", "dae")):
        mesh = f"part.{kind}"
        trimesh.creation.box((0.1, 0.2, 0.3)).export(tmp_path / mesh)
        materials = "".join(f'<material name="m{i}"/>' for i in range(100 * (number + 1)))
        text = XACRO.format(mesh=mesh, materials=materials, number=number)
        write(f"arm{number}.urdf.xacro", text)
        write(f"arm{number}.xml", MJCF.format(mesh=mesh))
    results, warnings = results_of(tmp_path, "in turns")
    assert not [text for text in results.values() if "Traceback" in text]
    for number in range(3):
        (said,) = (line for line in warnings if f"materials of arm {number}" in line)
        assert f"arm{number}.urdf.xacro" in said
    assert results_of(tmp_path) == (results, warnings)


def test_threads_that_read_their_first_units_together_share_one_registry(monkeypatch):
    built = []
    build = pint.UnitRegistry

    def build_slowly(definitions):
        built.append(definitions)
        time.sleep(0.1)
        return build(definitions)

    monkeypatch.setattr(pint, "UnitRegistry", build_slowly)
    units._registry.cache_clear()
    units._in_si.cache_clear()
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(units.is_unit, ["mm", "deg/s", "N m"]))
    assert len(built) == 1
