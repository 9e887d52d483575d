"""Pressing a page's buttons in a browser."""


def press(button):
    """A page that a link led to shows its buttons before its scripts have come, and a click until then is lost."""
    button.wait_for()
    button.page.wait_for_load_state()
    button.click()
