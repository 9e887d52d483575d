"""What an import makes of a crontab's lines, and what it marks or refuses."""

import stat

import pytest

from jobnet.errors import InputError
from jobnet.files.compiler import load_jobnet
from jobnet_manager.tools.crontab.importer import import_crontabs

CRONTAB = """\
# Nightly backup
DB = main
30 2 * * mon-fri cd /srv && nice -n 5 ./backup.sh > /var/log/backup.log 2>&1
DB='other'
@hourly /usr/bin/python3 /opt/report.py 日本語
# The end
"""


@pytest.fixture
def imported(tmp_path):
    def run(text, name="crontab", **options):
        (source := tmp_path / name).parent.mkdir(exist_ok=True)
        source.write_bytes(text if isinstance(text, bytes) else text.encode())
        return import_crontabs([source], tmp_path / "out", host="App1", timezone="Asia/Tokyo", force=True, **options)

    return run


def texts(report):
    return {file.name: file.read_text() for file in report.files}


def test_each_line_is_a_jobnet_with_the_variables_and_comments_above_it(imported):
    report = imported(CRONTAB)
    backup, hourly = map(load_jobnet, report.files)
    assert report.problems == []
    assert [jobnet.plan.name.rpartition("-")[0] for jobnet in (backup, hourly)] == ["app1.backup", "app1.report"]
    assert (backup.rule.cron, hourly.rule.cron) == ("30 2 * * mon-fri", "0 * * * *")
    assert (backup.plan.root.env["DB"], hourly.plan.root.env["DB"]) == ("main", "other")
    assert (backup.plan.overlap, backup.rule.catch_up, backup.rule.timezone) == ("allow", "none", "Asia/Tokyo")
    first, second = texts(report).values()
    assert ("# Nightly backup\n" in first, "# The end\n" in second) == (True, True)


def test_a_new_line_changes_no_other_lines_file(imported):
    before = texts(imported(CRONTAB))
    after = texts(imported("0 1 * * * ./backup.sh\n" + CRONTAB))
    assert len(after) == 3
    assert before.items() <= after.items()


def test_a_line_that_is_there_twice_runs_twice(imported):
    assert len({load_jobnet(file).plan.name for file in imported("@daily a\n@daily a\n").files}) == 2


def test_a_file_left_from_a_changed_line_is_named(imported):
    [old] = imported("@daily a\n").files
    assert old.name in " ".join(imported("@weekly a\n").notes)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CRONTAB.replace("\n", "\r\n"),
        CRONTAB.replace("\n", "\r"),
        CRONTAB.rstrip(),
        CRONTAB.replace("\n", " \t\n"),
        CRONTAB.replace("\n", "\n \t\n  "),
        CRONTAB.replace("30 2 * * mon-fri ", "30\t2  *\t*\tmon-fri\t\t"),
    ],
)
def test_a_crontab_as_people_save_it_gives_the_same_files(imported, saved):
    assert texts(imported(CRONTAB)) == texts(imported(saved))


def test_users_come_from_the_lines_or_from_an_option(imported):
    for report in imported("@daily www-data ./a\n", is_system=True), imported("@daily ./a\n", user="www-data"):
        root = load_jobnet(*report.files).plan.root
        assert (root.user, root.env["LOGNAME"], root.steps[0].command) == ("www-data", "www-data", "./a")
    assert "pass --user" in " ".join(imported("@daily ./a\n").notes)


@pytest.mark.parametrize("setting", ['MAILTO=""', "MAILTO=", "CRON_TZ=Asia/Tokyo", "TZ=UTC", "SHELL=/bin/bash"])
def test_settings_that_come_over(imported, setting):
    assert imported(f"{setting}\n@daily cat%input\n").problems == []


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("@reboot a", "when a host starts"),
        ("MAILTO=ops\n@daily a", "mails all output to `ops`"),
        ("CRON_TZ=UTC\n@daily a", "cronie obeys it"),
        ("0 0 * * mon#1 a", "`mon#1`"),
        ("5/10 * * * * a", "`5/10`"),
        ("*/90 * * * * a", "not every 90 minutes"),
        ("0 0 31 2 * a", "0 0 31 2 *"),
        ("0 0 * * sat-sun a", "not a cron line"),
        ("SHELL=bash\n@daily a", "full path"),
        ("SHELL=/bin/csh\n@daily a%b", "written for sh"),
        ("A.B=1\n@daily a", "left out"),
        ("JOBNET_BROKER=x\n@daily a", "left out"),
        ("@daily %input", "no command"),
    ],
)
def test_what_would_not_behave_as_under_cron_is_marked(imported, text, why):
    report = imported(text)
    assert why in report.problems[0].message
    with pytest.raises(InputError, match="`unsupported` marks"):
        load_jobnet(*report.files)


@pytest.mark.parametrize(
    ("text", "options", "error"),
    [
        ("@daily a\n0 1 * * b\n", {}, "crontab:2: .* five time fields"),
        ("export A=1\n@daily a\n", {}, "crontab:1: .* neither NAME=value"),
        ('A="x" # why\n@daily a\n', {}, "crontab:1: .* quote"),
        ("@daily root a\n", {}, "crontab:1: .* Pass --system"),
        ("@daily www-data a\n", {"name": "cron.d/site"}, "Pass --system"),
        ("@daily /bin/a b\n", {"is_system": True}, "leave out --system"),
        (b"@daily a\n# caf\xe9\n", {}, "crontab:2: .* UTF-8"),
        ("# nothing\n", {}, "No line"),
        pytest.param("\n" * 10_000 + "@daily a\n", {}, "at most 10,000 lines", id="too long"),
    ],
)
def test_a_crontab_that_cannot_be_read_writes_nothing(imported, tmp_path, text, options, error):
    with pytest.raises(InputError, match=error):
        imported(text, **options)
    assert not (tmp_path / "out").exists()


def test_a_private_crontab_gives_private_files(imported, tmp_path):
    (tmp_path / "crontab").touch(0o600)
    [file] = imported("PASSWORD=x\n@daily a\n").files
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
