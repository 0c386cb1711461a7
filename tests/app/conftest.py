import pytest
from support.app import Server, Visitor
from support.driving import clear
from support.relay import Relay

SMALL_VIEWS = """addEventListener("DOMContentLoaded", () => {
  window.addStyle?.(".view { max-width: 240px; max-height: 40px; }");
})"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


def serving(folder):
    yield (server := Server(folder))
    server.stop()
    assert "Traceback" not in server.errors
    assert server.process.returncode == 0


@pytest.fixture
def server(folder):
    yield from serving(folder)


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    """For a module whose tests all leave the simulated rover running."""
    folder = tmp_path_factory.mktemp("app") / "work"
    folder.mkdir()
    yield from serving(folder)


@pytest.fixture
def relay(server):
    """A test that stalls or cuts it gives its `proxy` in `context_options`."""
    relay = Relay(server)
    yield relay
    relay.close()


@pytest.fixture
def context_options():
    return {}


@pytest.fixture
def context(browser, server, context_options):
    context = browser.new_context(viewport={"width": 1280, "height": 720}, **context_options)
    yield context
    context.close()


@pytest.fixture
def small_views(context):
    """Without a graphics card, a 3D view of full size takes more time than all else."""
    context.add_init_script(SMALL_VIEWS)


@pytest.fixture
def visit(context, server):
    """Every test of a page also fails on a script error, or on a request to another host."""
    visitors = []

    def visit(path="/"):
        visitors.append(Visitor(context, server, path))
        return visitors[-1]

    yield visit
    assert [x for visitor in visitors for x in visitor.trouble] == []


@pytest.fixture
def driver(small_views, visit):
    """A person at the Drive page, with the simulated rover running and nothing latched."""
    user = visit("/drive")
    user.sees(".gauges", "°")
    clear(user)
    return user
