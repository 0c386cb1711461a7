import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings
from support import browsers, scheduling

import armwright as aw

settings.register_profile("quick", max_examples=100, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# A shell's background job ignores Ctrl-C, and so would every process that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The workers fill the cores already.
gc.set_threshold(20_000)  # A worker holds millions of objects, which makes each collection slow.

REAL_FILES = Path(os.environ.get("ARMWRIGHT_REAL_FILES", Path(__file__).parents[2] / "shared"))


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("firefox"):
        metafunc.parametrize("browser", ["chromium", "firefox"], indirect=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests in a browser are slow, as are those that are marked so."""
    is_wanted = os.environ.get("CI") or config.getoption("markexpr")
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
        if item.get_closest_marker("slow") and not is_wanted:
            item.add_marker(pytest.mark.skip(reason="is slow; CI runs it, and so does -m slow"))
        if config.getoption("loadgroup", default=False):
            scheduling.assign_group(item)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.config.getoption("loadgroup", default=False):
        scheduling.set_priority(item)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"In CI a skip is a failure: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """The cache of kernels is empty at the start of a run, and its workers share it."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARMWRIGHT_CACHE", str(folder / "kernels"))
        yield


@pytest.fixture(scope="session")
def real():
    """Other people's arms, logs and studies, which the project may not carry."""
    if not (REAL_FILES / "arms").is_dir():
        pytest.skip("needs the real arm files; ARMWRIGHT_REAL_FILES names their folder")
    return REAL_FILES


@pytest.fixture(scope="session")
def pin():
    return pytest.importorskip("pinocchio", reason="Pinocchio has no wheel for this system")


@pytest.fixture(scope="session")
def two_link():
    return aw.load_arm("two-link")


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture(scope="session")
def playwright():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="session")
def chromium(playwright):
    if browsers.CHROMIUM is None:
        pytest.skip("needs chromium on the path")
    with browsers.launch_chromium(playwright) as browser:
        yield browser


@pytest.fixture(scope="session")
def firefox(playwright):
    if browsers.FIREFOX is None or browsers.XVFB is None:
        pytest.skip("needs firefox and Xvfb on the path")
    with browsers.firefox(playwright) as browser:
        yield browser


@pytest.fixture(scope="session")
def browser(request):
    """Chromium. A test that is marked `firefox` runs a second time, in Firefox."""
    return request.getfixturevalue(getattr(request, "param", "chromium"))
