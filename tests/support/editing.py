"""A person at an editor."""

from playwright.sync_api import expect

SHOWN = """() => {
  const lines = [...document.querySelectorAll(".cm-content .cm-line")];
  return lines.length ? lines.map((line) => line.textContent).join("\\n") : null;
}"""


def study_text(title):
    """It looks like a study to the app, and is short enough to be all on screen."""
    return f"move: {{}}\ntitle: {title}\n"


def shown(user):
    """The editor's text, or None while it has none."""
    return user.page.evaluate(SHOWN)


def sees_text(user, text):
    user.until(lambda: shown(user) == text)


def holds(user, path, text):
    user.until(lambda: path.exists() and path.read_text() == text)


def go_to_the_end(user):
    user.page.locator(".cm-content").focus()
    user.page.keyboard.press("Control+End")


def file_menu(user, item):
    user.press("File")
    user.page.locator(".q-menu").get_by_text(item, exact=True).click()
    expect(user.page.locator(".q-menu")).to_be_hidden()


def answer(user, verb, name=None):
    dialog = user.page.locator(".question")
    if name is not None:
        dialog.get_by_label("New name").fill(name)
    dialog.get_by_role("button", name=verb, exact=True).click()


def round_trip(user):
    """Wait until the app has dealt with all that the page has sent over its socket."""
    connection = "getElement(document.querySelector('.top + div'))"
    beats = user.page.evaluate(f"{connection}.beats")
    user.page.wait_for_function(f"{connection}.lastAnswered > {beats} && connection.isReady()")
