"""A folder of jobnets, and the file of `--vars`."""

import os
from pathlib import Path

import pytest

from jobnet.errors import InputError
from jobnet.files.folder import load_folder, parse_folder
from jobnet.files.variables_file import read_variables

JOB = "jobs: {a: {command: x}}\n"


def names(variables=None):
    return [jobnet.plan.name for jobnet in load_folder(Path("estate"), variables)]


def refusal(variables=None):
    with pytest.raises(InputError) as error:
        names(variables)
    return str(error.value).split("\n")


def test_jobnets_are_the_files_that_are_nothing_else(write):
    write(
        {
            "estate/a.yaml": "jobs: {a: {include: step.yaml}}",
            "estate/step.yaml": "jobs: {a: {command: x, for_each: {file: items.yaml}}}",
            "estate/items.yaml": "east",
            "estate/deep/b.YML": JOB + "schedule: {cron: 0 6 * * *, timezone: UTC, calendar: ../days.yaml}",
            "estate/days.yaml": "closed: sun",
            "estate/c.json": '{"include": "_lib/job.yaml"}',
            "estate/cluster.yaml": "hosts: {app1: {}}",
            "estate/_lib/job.yaml": JOB,
            "estate/_draft.yaml": "[",
            "estate/.github/ci.yml": "[",
            "estate/README.md": "[",
            "elsewhere/linked.yaml": JOB,
        }
    )
    Path("estate/more").symlink_to("../elsewhere")
    Path("estate/deep/up").symlink_to("..")

    assert names() == ["a", "c", "b", "linked"]


def test_the_problems_of_all_files_come_together_and_parts_are_not_blamed(write):
    write(
        {
            "estate/a.yaml": "jobs: {a: {include: step.yaml}}\nschedule: {calendar: days.yaml}",
            "estate/step.yaml": "command: x",
            "estate/days.yaml": "closed: sun",
            "estate/b.yaml": JOB + "overlap: never",
            "estate/empty.yaml": "",
            "estate/one/same.yaml": JOB,
            "estate/two.yaml": JOB + "name: same",
        }
    )
    os.mkfifo("estate/pipe.yaml")
    Path("estate/team").symlink_to("gone")

    assert sorted(error.partition(": ")[0] for error in refusal()) == [
        "Cannot read estate/pipe.yaml",
        "Cannot read estate/team",
        "estate/a.yaml:2",
        "estate/b.yaml:2",
        "estate/empty.yaml:1",
        "estate/two.yaml:2",
    ]


def test_files_that_only_include_each_other_do_not_vanish(write):
    write({"estate/a.yaml": "include: b.yaml", "estate/b.yaml": "include: a.yaml", "estate/good.yaml": JOB})

    assert "a.yaml -> b.yaml -> a.yaml" in refusal()[0]


def test_a_folder_with_no_jobnet_is_an_error(write):
    assert "Cannot read estate" in refusal()[0]
    write({"estate/cluster.yaml": "hosts: {app1: {}}"})
    assert "no jobnet in estate" in refusal()[0]


def test_a_folder_that_was_sent_reads_its_own_files_and_none_on_the_disk(write, tmp_path):
    write({"step.yaml": "command: on the disk"})
    sent = {"team/a.yaml": b"jobs: {a: {include: ../step.yaml}}", "step.yaml": b"command: sent", "_b.yaml": b"["}

    [jobnet] = parse_folder(sent)

    assert jobnet.plan.root.steps[0].command == "sent" and list(jobnet.sources) == ["a.yaml", "../step.yaml"]
    for name in ("step.yaml", tmp_path / "step.yaml"):
        with pytest.raises(InputError, match=r"^a\.yaml:1: .*not among the files that were sent"):
            parse_folder({"a.yaml": f"jobs: {{a: {{include: {name}}}}}".encode()})


def test_values_reach_the_jobnets_that_declare_them(write):
    write(
        {
            "estate/a.yaml": JOB + "vars: {STAGE: dev, DB: test}",
            "estate/b.yaml": JOB,
            "estate/c.yaml": "jobs: {a: {include: _step.yaml}}",
            "estate/_step.yaml": "command: x\nvars: {STAGE: dev}",
        }
    )

    found = [(jobnet.overrides, jobnet.plan.vars) for jobnet in load_folder(Path("estate"), {"STAGE": "prod"})]

    prod = {"STAGE": "prod"}
    assert found == [(prod, prod | {"DB": "test"}), ({}, {}), (prod, prod)]
    assert refusal({"STAG": "prod"}) == [
        'Cannot set "STAG": no jobnet in estate has it in its `vars`. Did you mean "STAGE"?'
    ]


def test_a_circle_is_refused_at_one_of_its_waits(write):
    write({f"estate/{a}.yaml": f"jobs:\n  w:\n    wait_for: {{jobnet: {b}}}" for a, b in ["ab", "ba"]})

    [error] = refusal()

    assert error.startswith("estate/a.yaml:3: ") and "a/w waits for b; b/w waits for a" in error


def test_a_wait_for_a_unit_that_is_not_there_is_warned_of(write):
    write({"estate/a.yaml": JOB, "estate/b.yaml": "jobs:\n  w: {wait_for: {jobnet: a, unit: z}}"})

    [warning] = load_folder(Path("estate"))[1].warnings

    assert warning.startswith('estate/b.yaml:2: "a" has no unit "z"')


def test_a_variables_file_is_read_as_a_shell_would(tmp_path):
    text = "\ufeff# prod\r\n\r\nA=1\r\nexport B = two words \rC=\"a # b\" # why\nD='${X}'\nE=\nF=a=b#c\nA=1\nAT=06:00"
    (tmp_path / "prod.env").write_text(text)

    values = read_variables(tmp_path / "prod.env")

    assert values == {"A": "1", "B": "two words", "C": "a # b", "D": "${X}", "E": "", "F": "a=b#c", "AT": "06:00"}


def test_a_variables_file_that_sets_nothing_must_say_so(write):
    write({"empty.env": "", "dev.env": "# The defaults are for development."})

    assert read_variables(Path("dev.env")) == {}
    with pytest.raises(InputError, match="is empty"):
        read_variables(Path("empty.env"))


@pytest.mark.parametrize(
    "line",
    ["B: hush", "hush", "1B=hush", "A=hush", 'B="hush', "B=hush # why", "B=${A}/hush", r'B="hush\n"', "B=hush\0"],
)
def test_a_line_that_could_mean_two_things_is_refused_without_its_value(write, line):
    write({"prod.env": f"A=1\n{line}"})

    with pytest.raises(InputError, match=r"^prod\.env:2: ") as error:
        read_variables(Path("prod.env"))

    assert "hush" not in str(error.value)
