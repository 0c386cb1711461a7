"""Whether texts fit their boxes, in a narrow window and in a wide one."""

CUT_OFF = """selector => [...document.querySelectorAll(selector)]
  .filter(e => e.scrollWidth > e.clientWidth).map(e => e.value ?? e.textContent)"""


def check_widths(user, selector):
    assert user.page.locator(selector).count() >= 2
    for width in (1024, 1600):
        user.page.set_viewport_size({"width": width, "height": 720})
        assert user.page.evaluate(CUT_OFF, selector) == []
