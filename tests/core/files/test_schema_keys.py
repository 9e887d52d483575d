"""The JSON Schemas take what the reader takes, for the keys of estates and business dates."""

import pytest
import yaml
from jsonschema import Draft202012Validator

from jobnet.files.jobnet_file import IncludedFile, JobnetFile


def is_valid(model, text):
    return Draft202012Validator(model.model_json_schema()).is_valid(yaml.safe_load(text))


@pytest.mark.parametrize(
    ("template", "good", "bad"),
    [
        ("timezone: UTC\nhold: true\ndeadline: %s", "25:30", "soon"),
        ("%s: {a: b}", "x-notes", "notes"),
        ("defaults: {%s: 1h}", "timeout", "deadline"),
        ("schedule: {timezone: UTC, at: 06:00, business_day: %s}", "every", "all"),
        ("schedule: {timezone: UTC, at: 06:00, business_day: [1, %s]}", "-1", "32"),
        ("schedule: {timezone: UTC, cron: [%s]}", "'@daily'", ""),
        ("jobs: {a: {include: a.yaml, %s: {A: 1}}}", "with", "given"),
        ("jobs: {a: {command: x, deadline: 1h, not_before: '%s'}}", "06:00", "48:00"),
        ("jobs: {a: {wait_for: {jobnet: b, unit: c, date: %s}}}", "-6..0", "yesterday"),
        ("jobs: {a: {wait_for: {jobnet: b, date: %s}}}", "-1", "1"),
    ],
)
def test_the_schema_of_a_jobnet_tells_right_from_wrong(template, good, bad):
    assert is_valid(JobnetFile, template % good)
    assert not is_valid(JobnetFile, template % bad)


def test_an_included_file_has_vars_and_no_schedule():
    assert is_valid(IncludedFile, "vars: {A: 1}\ncommand: x")
    assert not is_valid(IncludedFile, "schedule: {}\ncommand: x")
