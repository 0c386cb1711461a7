"""The Drive page behind a link that is really cut, and with a supervisor that dies or hangs."""

import http.client
import io
import os
import signal

import numpy as np
import pytest
from matplotlib.image import imread
from support.driving import at_rest, centre_of, clear, jog, motors_off, start, state, supervisor_pid


@pytest.fixture
def server(shared_server):
    return shared_server


@pytest.fixture
def context_options(relay):
    return {"proxy": relay.proxy}


def green_pixels(user):
    red, green, blue = np.moveaxis(imread(io.BytesIO(user.page.screenshot()))[..., :3], -1, 0)
    return int((green > np.maximum(red, blue) + 0.15).sum())


def wait_for_the_connection(user):
    """The page may reload by itself meanwhile."""
    user.page.locator(".no-connection").wait_for(state="hidden")
    user.page.wait_for_timeout(1000)
    user.settle()


def click(user, name):
    """Even if the page would rather not have it."""
    user.page.mouse.click(*centre_of(user.button(name)))


def press_estop_elsewhere(server):
    connection = http.client.HTTPConnection(server.host)
    connection.request("POST", f"/estop?press=elsewhere&{server.query}")
    assert connection.getresponse().status == 204
    connection.close()


@pytest.mark.parametrize("how", ["cut", "stall"])
def test_a_lost_connection_shows_and_an_estop_pressed_then_arrives(driver, relay, how):
    driver.sees(".state", "HOLDING")
    assert green_pixels(driver) > 1000
    getattr(relay, how)()
    driver.until(lambda: green_pixels(driver) < 100)  # The edges of letters have a few.
    driver.sees(".no-connection", "E-stop can't reach the arm")
    click(driver, "E-STOP")
    driver.sees(".no-connection", "Your E-stop has NOT arrived")
    relay.restore()
    driver.sees(".state", "E-STOP")


def test_an_estop_outlasts_the_page_that_it_was_pressed_on(driver, relay, visit):
    relay.cut()
    driver.page.wait_for_function("!window.socket.connected")
    click(driver, "E-STOP")
    driver.page.close()
    relay.restore()
    visit("/drive").sees(".state", "E-STOP")


def test_what_was_held_or_clicked_during_a_stall_does_nothing_afterwards(driver, relay, server):
    def stall(*names):
        relay.stall()
        for name in names:
            click(driver, name)
        driver.page.wait_for_timeout(1500)
        relay.restore()
        driver.page.wait_for_timeout(1500)

    key = jog(driver)
    stall()
    assert state(driver) != "MOVING"
    wait_for_the_connection(driver)
    driver.page.keyboard.up(key)
    at_rest(driver)

    driver.press("E-STOP")
    driver.sees(".state", "E-STOP")
    stall("Clear")
    wait_for_the_connection(driver)
    assert state(driver) == "E-STOP"

    # A Clear that is only a little late must not undo an E-stop that has overtaken it.
    relay.stall()
    click(driver, "Clear")
    press_estop_elsewhere(server)
    relay.restore()
    wait_for_the_connection(driver)
    assert state(driver) == "E-STOP"

    clear(driver)
    motors_off(driver)
    stall("Start")
    wait_for_the_connection(driver)
    assert state(driver) == "OFF"
    start(driver)


def test_a_crashed_or_hung_supervisor_does_not_read_as_normal(driver, server):
    driver.press("E-STOP")
    driver.sees(".state", "E-STOP")
    os.kill(supervisor_pid(server), signal.SIGKILL)
    driver.sees(".state", "CRASHED")
    driver.sees(".trouble", "exit status -9")
    assert not driver.text(".console").endswith("The motors are off.")
    driver.sees(".why-dead", "Press Clear, and then Start")
    clear(driver)
    start(driver)

    os.kill(pid := supervisor_pid(server), signal.SIGSTOP)
    try:
        driver.sees(".state", "NO ANSWER")
    finally:
        os.kill(pid, signal.SIGCONT)
    driver.until(lambda: state(driver) != "NO ANSWER")
    clear(driver)  # The pause may have latched a fault.
    motors_off(driver)
    start(driver)
