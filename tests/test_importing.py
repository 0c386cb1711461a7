import subprocess
import sys
from pathlib import Path

import armwright as aw

PROGRAM = """\
import sys
import armwright as aw

assert not hasattr(aw, "no_such_name") and not hasattr(aw, "__main__")
assert not [name for name in sys.modules if name.startswith(("armwright.", "numpy"))]
for name in sys.argv[1:]:
    # An earlier package may have imported this one, which must not be what finds it.
    vars(aw).pop(name, None)
    assert getattr(aw, name).__name__ == f"armwright.{name}"
"""


def test_importing_loads_nothing_and_every_package_is_an_attribute():
    packages = [path.parent.name for path in Path(aw.__file__).parent.glob("*/__init__.py")]
    assert "motion" in packages
    subprocess.run([sys.executable, "-c", PROGRAM, *packages], check=True)
