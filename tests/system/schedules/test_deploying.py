"""`jobnet deploy` and the commands around it, as an operator types them."""

import json

NIGHTLY = """\
vars: {STAGE: dev}
schedule: {cron: 0 6 * * *, timezone: UTC}
jobs: {job: {command: "true"}}
"""


def test_a_folder_is_checked_deployed_changed_and_shown(cluster):
    (sales := cluster.folder / "sales").mkdir()
    (sales / "nightly.yaml").write_text(NIGHTLY)
    (sales / "repair.yaml").write_text("jobs: {wait: {wait_for: {jobnet: close}}}")
    (cluster.folder / "prod.env").write_text("STAGE=prod\n")
    checked = cluster.jobnet("check", "sales", "--vars", "prod.env")
    assert (checked.returncode, "2 jobnets checked" in checked.stdout) == (0, True)
    assert 'repair.yaml:1: "close" is awaited' in checked.stderr
    first = json.loads(cluster.jobnet("deploy", "sales", "--vars", "prod.env", "--json").stdout)
    assert [first[what] for what in ("created", "changed", "unchanged", "removed")] == [
        ["nightly", "repair"],
        [],
        [],
        [],
    ]

    (sales / "nightly.yaml").write_text(NIGHTLY.replace("0 6", "0 7"))
    refused = cluster.jobnet("deploy", "sales")
    assert (refused.returncode, "--unset STAGE" in refused.stderr) == (2, True)
    changed = cluster.jobnet("deploy", "sales", "--vars", "prod.env", "--set", "STAGE=\x1b[2Jx").stdout
    assert "+schedule: {cron: 0 7" in changed
    shown = cluster.jobnet("schedule", "show", "nightly").stdout
    assert all("\x1b" not in text and "\\x1b[2Jx" in text for text in (changed, shown))

    old = json.loads(cluster.jobnet("schedule", "show", "nightly", "--version", "1", "--json").stdout)
    assert [old[key] for key in ("project", "version", "vars", "source")] == ["sales", 1, {"STAGE": "prod"}, NIGHTLY]
    assert cluster.jobnet("schedule", "list").stdout.splitlines()[2].split() == ["repair", "sales", "1", "on", "demand"]


def test_dates_are_run_once_and_backfilled(cluster):
    def run(*arguments):
        return cluster.jobnet("schedule", "run", "jobnet", *arguments)

    added = json.loads(cluster.jobnet("schedule", "add", cluster.write(NIGHTLY), "--json").stdout)
    assert (added["created"], added["version"], added["rule"]) == (["jobnet"], 1, "0 6 * * *")
    assert [run("--date", "2020-01-02", *more).returncode for more in ([], [], ["--again"])] == [0, 2, 0]
    assert [run("--date", "2099-01-02", *more).returncode for more in ([], ["--instead"])] == [2, 0]
    assert run("--from", "2020-01-01").returncode == 2
    filled = run("--from", "2020-01-01", "--to", "2020-01-03", "--json")
    assert [own["date"] for own in json.loads(filled.stdout)] == ["2020-01-01", "2020-01-03"]
    assert "2020-01-02" in filled.stderr
