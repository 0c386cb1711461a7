"""Paint the even coat over and over in the app, and watch what the page and the server hold.

Run it from the repository's root. It needs Linux, the `test` extra, and Chromium on the path.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from soak import megabytes

sys.path.insert(0, "tests")
from support.app import Server, Visitor, chromium


def soak(user, minutes):
    tools, start = user.page.context.new_cdp_session(user.page), time.monotonic()
    user.example("4-jacobian-solved.mc")
    user.press("50×")
    while (minute := (time.monotonic() - start) / 60) < minutes:
        user.press("Run")
        user.sees(".clock", "running")
        user.tab("Plots")
        user.page.wait_for_timeout(3000)
        user.tab("Canvas")
        user.sees(".clock", "finished")
        user.page.wait_for_timeout(1000)
        tools.send("HeapProfiler.collectGarbage")
        print(
            f"{minute:4.1f} min: {user.view('v.texture.version')} repaints, "
            f"{user.view('v.renderer.info.memory')}, "
            f"{tools.send('Memory.getDOMCounters')['nodes']} nodes, "
            f"heap {tools.send('Runtime.getHeapUsage')['usedSize'] / 1e6:.1f} MB, "
            f"server {megabytes(user.server.process.pid):.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    minutes = parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        Path(scratch, "work").mkdir()
        server = Server(Path(scratch, "work"))
        try:
            soak(Visitor(browser.new_context(), server, "/paint"), minutes)
        finally:
            server.stop()
