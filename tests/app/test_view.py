"""What the 3D view puts on the screen."""

import io

import numpy as np
import pytest
from PIL import Image

SHOULDER = [0, 0, 0]
ELBOW = [40, 0, 0]
CAMERA = "[v.camera.position, v.controls.target, v.camera.up].map(x => x.toArray())"


def pixel_of(user, point):
    """Where a pinhole camera in the view's place sees the point, on the page."""
    eye, target, up = np.array(user.view(CAMERA))
    forward = (target - eye) / np.linalg.norm(target - eye)
    right = np.cross(forward, up) / np.linalg.norm(np.cross(forward, up))
    down = np.cross(forward, right)
    box = user.page.locator(".view").bounding_box()
    focal_length = box["height"] / 2 / np.tan(np.radians(user.view("v.camera.fov")) / 2)
    middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
    ray = point - eye
    return middle + focal_length * np.array([ray @ right, ray @ down]) / (ray @ forward)


def has_joints_at(user, *pixels):
    """A joint is a blue cylinder, and nothing else in the view is blue."""
    screen = np.asarray(Image.open(io.BytesIO(user.page.screenshot())).convert("RGB"), dtype=int)
    is_blue = screen[..., 2] > screen[..., 0] + 50
    around = [is_blue[y - 6 : y + 7, x - 6 : x + 7] for x, y in np.round(pixels).astype(int)]
    return all(patch.mean() > 0.3 for patch in around)


def sees_the_arm(user, elbow):
    user.until(lambda: has_joints_at(user, pixel_of(user, SHOULDER), pixel_of(user, elbow)))


@pytest.mark.firefox
def test_the_arm_is_drawn_where_it_is_as_the_view_orbits_and_a_joint_moves(visit):
    user = visit()
    mouse = user.page.mouse
    sees_the_arm(user, ELBOW)

    before = pixel_of(user, ELBOW)
    eye, target, _ = np.array(user.view(CAMERA))
    distance = np.linalg.norm(eye - target)
    x, y = pixel_of(user, target)
    mouse.move(x, y)
    mouse.down()
    mouse.move(x + 70, y + 20, steps=3)
    mouse.up()
    user.until(lambda: np.linalg.norm(pixel_of(user, ELBOW) - before) > 40)
    sees_the_arm(user, ELBOW)
    assert not has_joints_at(user, before)
    assert np.linalg.norm(user.view(CAMERA)[0] - target) == pytest.approx(distance)

    mouse.wheel(0, -120)
    user.until(lambda: np.linalg.norm(user.view(CAMERA)[0] - target) < 0.99 * distance)
    user.type("shoulder", 60)
    sees_the_arm(user, [40 * np.cos(np.pi / 3), 40 * np.sin(np.pi / 3), 0])
    assert not has_joints_at(user, pixel_of(user, ELBOW))
