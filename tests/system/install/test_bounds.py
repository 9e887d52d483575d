import re
import tomllib

from packaging.requirements import Requirement
from packaging.version import Version

from tests.support.processes import CHECKOUT


def test_the_lowest_pins_are_the_lower_bounds_that_the_package_states():
    """Else `make pytest PINS=lowest` would vouch for other versions than those that pip may install."""
    dependencies = map(Requirement, tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"])
    pins = dict(re.findall(r"(.+)==(.+)", (CHECKOUT / "requirements/lowest.txt").read_text()))
    for dependency in dependencies:
        bounds = [Version(bound.version) for bound in dependency.specifier if bound.operator == ">="]
        assert bounds == [Version(pins[dependency.name])], dependency
