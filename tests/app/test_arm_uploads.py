"""Opening packages and adding meshes, without a browser."""

import io
import stat
import zipfile

import pytest
import trimesh

import armwright as aw
from armwright.app.arm import uploads
from armwright.app.arm.routes import open_files
from armwright.app.components.drawing import Drawing
from armwright.app.workspace import Workspace
from armwright.mechanics.arm import description_of

BOX = trimesh.creation.box([1, 0.1, 0.1]).export(file_type="stl")
BALL = trimesh.creation.icosphere(0).export(file_type="stl")
MJCF = b"""<mujoco><compiler meshdir="assets"/><asset><mesh name="boom" file="boom.stl"/></asset>
<worldbody><body><joint name="turn"/><geom type="mesh" mesh="boom"/></body></worldbody></mujoco>"""


def urdf(visual, collision=None):
    shapes = "".join(
        f'<{tag}><geometry><mesh filename="{name}"/></geometry></{tag}>'
        for tag, name in (("visual", visual), ("collision", collision))
        if name
    )
    return f"""<robot name="r"><link name="base"/><link name="boom">{shapes}</link>
      <joint name="turn" type="continuous"><parent link="base"/><child link="boom"/></joint>
    </robot>""".encode()


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.fixture
def send(folder):
    def send(files, arm="", **options):
        contents = [(name, io.BytesIO(data)) for name, data in files.items()]
        return open_files(Workspace(folder), contents, arm, **options)["arm"]

    return send


def faces(path):
    """Of each mesh, with the visual ones first. A missing one has none."""
    links = description_of(aw.load_arm(path)).links
    shapes = [shape for link in links for shape in (*link.visual, *(link.collision or ()))]
    return [0 if shape.is_missing else len(shape.mesh.triangles[1]) for shape in shapes]


def files_in(folder):
    return sorted(x.relative_to(folder).as_posix() for x in folder.rglob("*") if x.is_file())


def test_a_zip_opens_at_the_arm_that_loads_and_without_its_litter(send, folder):
    link = zipfile.ZipInfo("kit/link.stl")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    kept = {
        "kit/package.xml": b"<package><name>tools</name></package>",
        "kit/config/limits.yaml": b"joints: {}",
        "kit/meshes/boom.stl": BOX,
        "kit/urdf/a.urdf": b"<robot><joint/></robot>",
        "kit/urdf/b.urdf": urdf("package://elsewhere/none.stl"),
        "kit/urdf/deep/pointer.urdf": urdf("package://tools/meshes/boom.stl"),
    }
    litter = {
        "__MACOSX/kit/._a.urdf": b"",
        "kit/.git/HEAD": b"",
        "kit/x.launch.py": b"",
        link: b"x",
    }
    arm = send({"Kit.ZIP": zipped(kept | litter)})
    assert arm == "kit/urdf/deep/pointer.urdf"
    assert files_in(folder) == sorted(kept)
    assert faces(folder / arm) == [12]


def test_another_package_of_the_same_name_gets_its_own_folder_and_meshes(send, folder):
    first = {"kit/urdf/a.urdf": urdf("package://kit/meshes/a.stl"), "kit/meshes/a.stl": BOX}
    assert send(first) == send(first) == "kit/urdf/a.urdf"
    second = send(first | {"kit/meshes/a.stl": BALL})
    assert faces(folder / second) == [20]
    assert faces(folder / "kit/urdf/a.urdf") == [12]


@pytest.mark.parametrize("name", ["../a.stl", "kit/../../a.stl", "/a.stl", "..\\a.stl", "C:/a.stl"])
def test_a_path_that_leads_out_is_refused_with_nothing_copied(send, folder, name):
    files = {"a.urdf": urdf("a.stl"), name: BOX}
    for sent in (files, {"kit.zip": zipped(files)}):
        with pytest.raises(aw.InputError, match="leads out"):
            send(sent)
    assert files_in(folder.parent) == []


def test_too_much_or_a_broken_zip_is_refused_with_nothing_copied(send, folder, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_FILES", 3)
    monkeypatch.setattr(uploads, "MAX_BYTES", 10_000)
    arm = {"a.urdf": urdf("a.stl")}
    for files in ({"a.stl": bytes(10_000)}, dict.fromkeys("bcd", b"")):
        for sent in (arm | files, {"kit.zip": zipped(arm | files)}):
            with pytest.raises(aw.InputError, match="more than the limit"):
                send(sent)
    whole = zipped(arm)
    for broken in (whole[:-30], whole[:40] + bytes(20) + whole[60:]):
        with pytest.raises(aw.InputError, match="can't be unpacked"):
            send({"kit.zip": broken})
    assert files_in(folder) == []


@pytest.mark.parametrize(
    "reference",
    [
        "package://kit/meshes/boom.stl",
        "../../meshes/boom.stl",
        "meshes\\Boom.STL",
        "file:///home/someone/my%20kit/boom.stl",
    ],
)
def test_a_later_mesh_goes_where_it_is_looked_for_and_is_never_replaced(send, folder, reference):
    arm = send({"pointer.urdf": urdf(reference)})
    assert faces(folder / arm) == [0]
    (folder / "amended.yaml").write_text(f"version: 1\nfrom: {arm}\n")
    send({"boom.stl": BOX, "other.stl": BALL}, "amended.yaml")
    assert faces(folder / arm) == [12]
    assert len(files_in(folder / "pointer")) == len(files_in(folder)) - 1 == 2
    with pytest.raises(aw.InputError, match="never replaced"):
        send({"boom.stl": BALL}, arm)
    assert faces(folder / arm) == [12]


def test_meshes_of_one_name_are_told_apart_by_their_folders_or_not_used(send, folder):
    big = "package://kit/meshes/big"
    arm = send({"a.urdf": urdf(f"{big}/visual/a.stl", f"{big}/collision/a.stl")})
    with pytest.raises(aw.InputError, match="No mesh was added"):
        send({"meshes/small/collision/a.stl": BOX}, arm)
    send({"a.stl": BALL}, arm)
    assert faces(folder / arm) == [20, 0]  # It may not be the one to check collisions with.
    with pytest.raises(aw.InputError, match="don't tell which"):
        send({"x/collision/a.stl": BOX, "y/collision/a.stl": BALL}, arm)
    package = {"k/visual/a.stl": BALL, "k/collision/a.stl": BOX, "k/other.urdf": urdf("a.stl")}
    assert send({"k.zip": zipped(package)}, arm, meshes_only=True) == arm
    assert faces(folder / arm) == [20, 12]


def test_mjcf_that_takes_its_mass_from_a_mesh_gets_it_later(send, folder):
    arm = send({"boom.xml": MJCF})
    with pytest.raises(aw.InputError, match="not found"):
        aw.load_arm(folder / arm)
    send({"boom.stl": BOX}, arm)
    assert files_in(folder) == ["boom/assets/boom.stl", "boom/boom.xml"]
    inertia = 10 * (1 + 0.1**2) / 12  # Of 10 litres of water, about the middle.
    assert aw.load_arm(folder / arm).mass_matrix([0])[0, 0] == pytest.approx(inertia)


def test_an_unreadable_mesh_is_named_and_gives_way_to_the_collision_shape(send, folder):
    arm = send({"a.urdf": urdf("a.stl", "b.stl"), "a.stl": b"version https://git-lfs"})
    drawing = Drawing(aw.load_arm(folder / arm))
    assert (drawing.missing_meshes, list(drawing.unreadable_meshes)) == (["b.stl"], ["a.stl"])
    assert drawing.scene["links"][1]["bare"]
    send({"b.stl": BOX}, arm)
    assert not Drawing(aw.load_arm(folder / arm)).scene["links"][1]["bare"]
