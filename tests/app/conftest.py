import pytest
from support.app import Server, Visitor


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def server(folder):
    yield (server := Server(folder))
    server.stop()
    assert "Traceback" not in server.errors
    assert server.process.returncode == 0


@pytest.fixture
def visit(browser, server):
    """Every test of a page also fails on a script error, or on a request to another host."""
    context, visitors = browser.new_context(viewport={"width": 1280, "height": 720}), []

    def visit(path="/"):
        visitors.append(Visitor(context, server, path))
        return visitors[-1]

    yield visit
    context.close()
    assert [x for visitor in visitors for x in visitor.trouble] == []
