import http.client
import socket

import pytest

from armwright.app.workspace import Workspace
from armwright.parsing import InputError
from armwright.verification import write_example

SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}


def get(server, path, **headers):
    connection = http.client.HTTPConnection(server.host)
    connection.request("GET", path, headers=headers | (UPGRADE if path == SOCKET else {}))
    response = connection.getresponse()
    connection.close()
    return response


def cookie_of(server):
    return get(server, f"/?{server.query}").headers["Set-Cookie"].split(";")[0]


def test_a_foreign_origin_or_host_or_a_missing_token_is_refused(server):
    cookie, port = cookie_of(server), int(server.host.split(":")[1])
    for path in ("/", "/paint", "/verify", "/drive", "/canvas.png", SOCKET):
        welcome = 101 if path == SOCKET else 200
        assert get(server, path, Cookie=cookie, Origin=server.origin).status == welcome
        for headers in (
            {},
            {"Cookie": cookie[:-1]},
            {"Cookie": cookie, "Origin": "http://example.org"},
            {"Cookie": cookie, "Origin": "null"},
            {"Cookie": cookie, "Origin": f"http://127.0.0.1:{port + 1}"},
            {"Cookie": cookie, "Host": f"example.org:{port}"},
            {"Cookie": cookie, "Sec-Fetch-Site": "same-site"},
        ):
            assert get(server, path, **headers).status == 403, (path, headers)
    assert get(server, "/?token=").status == get(server, "/?token=%ff").status == 403
    with socket.create_server(("127.0.0.2", port)):  # It would be taken, if the app bound all.
        pass


def test_no_address_reads_outside_the_folder(server, folder, write):
    secret, cookie = write("secret.html", "secret"), cookie_of(server)
    (folder / "link.html").symlink_to(secret)
    write("work/own.html", "own")
    write("work/own.yaml", "own")
    assert get(server, "/report/own.html", Cookie=cookie).status == 200
    for name in ("../secret.html", "..%2Fsecret.html", secret, "link.html", "own.yaml", "%00.html"):
        assert get(server, f"/report/{name}", Cookie=cookie).status == 404, name


def test_no_name_writes_outside_the_folder(folder, write):
    kept = write("kept.yaml", "kept")
    (folder / "link.yaml").symlink_to(kept)
    (folder / "up").symlink_to(folder.parent)
    space = Workspace(folder)
    for name in ("../kept.yaml", str(kept), "link.yaml", "up/new.yaml"):
        for action in (lambda x: space.write(x, "new"), lambda x: space.add(x, b"new"), space.read):
            with pytest.raises(InputError, match="outside the working folder"):
                action(name)
    assert kept.read_text() == "kept"
    assert sorted(path.name for path in folder.parent.iterdir()) == ["kept.yaml", "work"]


def test_a_file_in_the_folder_cannot_name_one_outside_it(visit, folder, write):
    write("secret.yaml", "version: 1\nconvention: standard\njoints: [{a: 1}]\n")
    write("secret.xml", "<mujoco/>")
    write("work/arm.xml", '<mujoco><include file="../secret.xml"/></mujoco>')
    write("work/lab.yaml", "version: 1\narm: ../secret.yaml\n")
    study = write_example("pick-and-place", folder)[0]
    study.write_text(study.read_text().replace("arm: two-link", "arm: ../secret.yaml"))
    user = visit()
    user.choose("Arm", "arm.xml")
    user.sees(".problem", "outside the working folder")
    user.go("Paint")
    user.press("New")  # An exercise has its own set-up, so it does not read lab.yaml.
    user.page.get_by_text("Matrix/C", exact=True).click()
    user.sees(".problem", "outside the working folder")
    user.go("Verify")
    user.press("Run")
    user.sees(".run-status", "outside the working folder")
