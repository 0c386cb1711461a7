"""What the app's pages do on threads, all at once in a process that has done nothing yet.

`python -m support.at_once FOLDER` prints each job's result, with any errors, as JSON. With a
further argument, the jobs take turns.
"""

import hashlib
import json
import sys
import threading
import traceback
from functools import partial
from pathlib import Path

from armwright.app.arm.loaded_arm import load
from armwright.app.workspace import Workspace
from armwright.lab import load_setup
from armwright.lab.canvas_fit import fit_canvas
from armwright.lab.matrix_c.syntax import parse
from armwright.runtime import load_config


def draw(space, name):
    loaded = load(space, name)
    if loaded.error:
        raise loaded.error
    drawing = loaded.drawing
    return drawing.scene, drawing.poses(drawing.home), drawing.arm.warnings, drawing.arm.range


def jobs_in(folder):
    space = Workspace(folder)
    names = ["two-link", "rover", "seven-axis", "painter"]
    names += sorted(path.name for path in folder.glob("arm*"))
    jobs = {name: partial(draw, space, name) for name in names}
    jobs["teleoperation"] = lambda: load_config(None).limits
    jobs["canvas"] = lambda: fit_canvas(load_setup(None, {"arm": "two-link"})).changes
    for number in (1, 2):
        jobs[f"program {number}"] = partial(parse, f"int main() {{ return {number}; }}")
    return jobs


def main(folder, is_in_turns):
    jobs = jobs_in(folder)
    start = threading.Barrier(1 if is_in_turns else len(jobs))
    results = {}

    def work(name):
        start.wait()
        try:
            results[name] = hashlib.sha256(repr(jobs[name]()).encode()).hexdigest()
        except Exception:
            results[name] = traceback.format_exc()

    sys.setswitchinterval(1e-4)
    threads = [threading.Thread(target=work, args=(name,)) for name in jobs]
    for thread in threads:
        thread.start()
        if is_in_turns:
            thread.join()
    for thread in threads:
        thread.join()
    print(json.dumps(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]), is_in_turns=len(sys.argv) > 2)
