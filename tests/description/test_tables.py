import pytest
from support.studies import edited

import armwright as aw
from armwright.mechanics.summary import summary

YAML = """
version: 1
convention: modified
joints:
  - {name: turn, d: 0.25, mass: 2.5, com: [0, 0, -0.1], inertia: [1, 1, 1],
     range: [-90 deg, 90 deg]}
  - {name: reach, type: prismatic, theta: 45 deg, a: 0.125, alpha: -90 deg, mass: 1, max_torque: 80}
"""
CSV = """\
convention,modified
name,type,theta,d,a,alpha,mass,com_z,ixx,iyy,izz,min,max,max_torque
turn,revolute,0,0.25,0,0,2.5,-0.1,1,1,1,-90 deg,90 deg,
reach,prismatic,45 deg,0,0.125,-90 deg,1,,,,,,,80
"""
HEADER_UNITS = ("theta,d,a,alpha", "θ_i (°),d [mm],a_mm,Alpha / deg", "0.25", "250", "0.125", "125")


def figures(arm):
    q = [0.3, 0.2]
    return (
        summary(arm)["joints"],
        arm.pose(q).round(12).tolist(),
        arm.mass_matrix(q).round(12).tolist(),
    )


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        CSV.replace(",", ";").replace(".", ","),
        CSV.replace(",", "\t").replace(".", ","),
        "sep=;\n" + CSV.replace(",", ";"),
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace(",", " , "),
        edited(CSV, "0.25", '"0,25"', "0.125", '"0,125"', "2.5", '"2,5"', "-0.1", '"-0,1"'),
        "Our arm, last modified in May\n,,\n\n" + CSV.replace("\n", ",,\n,,,\n"),
        edited(CSV, "convention,modified", "# The Modified DH table of our arm"),
        edited(
            CSV,
            "convention,modified\n",
            "",
            "name,",
            "Convention,Name,",
            "turn,",
            "Modified,turn,",
            "reach,",
            ",reach,",
        ),
        edited(
            CSV,
            "name,type",
            "i,JOINT,Type",
            "turn,revolute",
            "1,turn,R",
            "reach,prismatic",
            "2,reach,P",
        ),
        edited(CSV, *HEADER_UNITS, "45 deg,0,125,-90 deg", "45,0,125,-90"),
        edited(
            CSV,
            "max_torque\n",
            "max_torque\n,,deg,mm,m,deg,kg,,,,,,,\n",
            "0.25",
            "250",
            "45 deg",
            "45",
        ),
    ],
    ids=range(14),
)
def test_a_table_as_people_save_it_is_the_arm_file(write, text):
    assert figures(aw.load_arm(write("arm.CSV", text))) == figures(
        aw.load_arm(write("arm.yaml", YAML))
    )


def test_an_offset_adds_to_what_the_joint_moves(write):
    arm = aw.load_arm(write("arm.csv", "Standard DH\ntype,d,a,offset\nP,0,1,0.2\nR,0,1,90 deg\n"))
    assert arm.pose([0, 0])[:3, 3] == pytest.approx([1, 1, 0.2])


def test_gravity_above_the_header(write):
    arm = aw.load_arm(
        write("arm.csv", "gravity;0;-9,81;0\n" + CSV.replace(",", ";").replace(".", ","))
    )
    assert summary(arm)["gravity"] == [0, -9.81, 0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (edited(CSV, "convention,modified\n", ""), "does not name its convention"),
        ("Standard DH\n" + CSV, "given twice"),
        (edited(CSV, "-90 deg,1", "-90,1"), "arm.csv:4: alpha: '-90' has no unit"),
        (edited(CSV, "0.125", "0,125"), "arm.csv:4: has 15 cells.*point"),
        (edited(CSV, "0.25", "0,25"), "arm.csv:3: has 15 cells.*point"),
        (edited(CSV, ",80", ""), "arm.csv:4: has 13 cells"),
        (edited(CSV, "0.125", '"1,125"'), "decimals or thousands"),
        (CSV.replace(",", ";").replace("2.5", "2,5"), "one decimal mark"),
        (edited(CSV, "mass", "mas"), "arm.csv:2: .*Did you mean 'mass'"),
        (edited(CSV, ",a,", ",a (kg),"), "arm.csv:3: a: '0 kg' is not a length"),
        (edited(CSV, ",a,", ",d,"), "two columns"),
        (edited(CSV, "45 deg", "q2"), "arm.csv:4: theta: 'q2' is not an angle"),
        ("units,mm\n" + CSV, "arm.csv:1: units above the header"),
        ("gravty,0,-9.81,0\n" + CSV, "unknown key 'gravty'"),
        (edited(CSV, "convention,modified", "From standard DH to modified DH"), "in doubt"),
        (edited(CSV, "modified", "standard", ",a,", ",a(i-1),"), "modified convention"),
        ("convention,standard\noffset,a,alpha\n0.2,1,0\n", "could be d"),
        (CSV + "Total,,,,,,3.5,,,,,,,\n", "a total"),
        ("0,0.25,0,0\n", "no row is a header"),
        (CSV.encode("utf-16"), "Save the file as UTF-8"),
        ("convention,standard\nd,a\n" + "1,1\n" * 100_000, "limit of 1,000 rows"),
        ("convention,standard\nd,a\n" + "1,1\n" * 65, "limit of 64"),
    ],
    ids=range(22),
)
def test_what_is_ambiguous_or_wrong_is_named(write, text, cause):
    with pytest.raises(aw.InputError, match=cause):
        aw.load_arm(write("arm.csv", text))
