"""The keys of a jobnet's numbered schedule rules, as they were typed."""

import re
from collections import defaultdict

from jobnet_manager.tools.jp1.rules import Inexact
from jobnet_manager.tools.jp1.unit_reader import UnitReader

_KEYS = ("sd", "st", "cy", "sh", "shd", "sy", "ey", "ln", "cftd", "wt", "wc")


class RuleKeys:
    def __init__(self, jobnet: UnitReader) -> None:
        self._jobnet = jobnet
        self.parameters = sorted(jobnet.take(*_KEYS), key=lambda parameter: parameter.line)
        self.is_left_out = False

    def by_number(self) -> dict[int, dict[str, str]]:
        """Raises Inexact if they contradict each other."""
        rules = defaultdict[int, dict[str, str]](dict)
        for key, typed, _ in self.parameters:
            numbered = re.fullmatch(r"([0-9]{1,3})\s*,\s*(.*)", typed, re.DOTALL)
            number, value = (int(numbered[1]), numbered[2]) if numbered else (1, typed)
            if rules[number].setdefault(key, value) != value:
                raise Inexact(f"Rule {number} has `{key}` twice.")
        if 0 in rules and len(rules) > 1:
            raise Inexact("It has other rules beside rule 0.")
        return dict(rules)

    def in_force(self) -> dict[int, dict[str, str]]:
        """The rules that are not switched off, or none if they cannot be read."""
        try:
            return {number: keys for number, keys in self.by_number().items() if keys.get("sd") != "ud"}
        except Inexact:
            return {}

    def leave_out(self, why: str) -> None:
        """Mark the jobnet, and keep the rules as a comment."""
        self._jobnet.mark("schedule", why, self.parameters[0])
        self._jobnet.keep_as_comment(self.parameters)
        self.is_left_out = True
