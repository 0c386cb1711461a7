"""The pages in the narrowest window that has their cards side by side."""

from support.painting import run
from support.widths import check_widths

# A box that scrolls sideways cuts nothing off, so the search for a cut ends there.
CUT_OFF = """() => [...document.querySelectorAll("button, a, [role=tab], .overlay > *")]
  .filter((control) => {
    const own = control.getBoundingClientRect();
    if (!own.width) return false;
    for (let box = control.parentElement; box; box = box.parentElement) {
      const overflow = getComputedStyle(box).overflowX;
      if (overflow === "auto") return false;
      const outer = box.getBoundingClientRect();
      const sticksOut = own.left < outer.left - 1 || own.right > outer.right + 1;
      if (overflow === "hidden" && sticksOut) return true;
    }
    return own.right > innerWidth;
  })
  .map((control) => control.textContent)"""


def test_no_button_or_heading_is_cut_off_at_1024_pixels(visit):
    user = visit()
    user.sees(".figures", "Tip")
    check_widths(user, ".dh > .head")
    user.page.set_viewport_size({"width": 1024, "height": 720})
    assert user.page.evaluate(CUT_OFF) == []

    user.go("Paint")
    run(user)
    user.sees(".picture .overlay", "Download")
    assert user.page.evaluate(CUT_OFF) == []

    user.go("Verify")
    user.sees(".cm-content", "version")
    assert user.page.evaluate(CUT_OFF) == []

    user.go("Drive")
    user.sees(".gauges", "°")
    assert user.page.evaluate(CUT_OFF) == []
