import ast

import pytest

from jobnet_manager.ui.web import words
from tests.support.processes import CHECKOUT


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "a is not held. See what keeps it back with `jobnet why`.",
            "a is not held. See what keeps it back on its own page.",
        ),
        ("It is paused. `jobnet resume` ends that.", "It is paused. The Resume button ends that."),
        ("It starts after `jobnet undrain app1`.", "It starts after someone presses Undrain."),
        ("To let it go: jobnet release k3v9 load", "To let it go: press Release."),
        ("--from 2026-02-01 is after --to 2026-01-01.", "The first date, 2026-02-01, is after the last, 2026-01-01."),
        ("Start one with `jobnet manager`.", "Start one with “jobnet manager”."),
        ("Go on with `jobnet rerun k3v9 --from FILE`.", "Go on with “jobnet rerun k3v9 --from FILE”."),
        ("To use that: jobnet rerun k3v9 --latest", "To use that: press Rerun, and choose the latest version."),
        ("tar: unknown option --all", "tar: unknown option --all"),
    ],
)
def test_advice_names_a_page_or_a_button_unless_only_a_shell_can_follow_it(message, shown):
    assert words.as_plain_text(message) == shown


def test_each_piece_of_advice_that_is_reworded_is_still_given_in_those_words():
    """Or a change to a message would bring its option back to the page unnoticed."""
    files = [
        file for part in ("core/jobnet", "manager/jobnet_manager/engine") for file in (CHECKOUT / part).rglob("*.py")
    ]
    nodes = (
        node
        for file in files
        if "--" in (text := file.read_text()) or "`jobnet" in text
        for node in ast.walk(ast.parse(text))
    )
    written = "\n".join(node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    assert [advice for advice in words._OPTIONS if advice not in written] == []
