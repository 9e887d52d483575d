"""`include`, `with`, `defaults` and `x-` keys."""

import os
from pathlib import Path

import pytest

from jobnet.errors import InputError
from jobnet.files.compiler import load_jobnet
from jobnet.model.nodes import Node
from jobnet.model.plan import Retry
from jobnet.model.resolution import resolve
from tests.support.jobnet_text import errors, jobs, read

LOAD = """
    vars: {TABLE: none, STAGE: dev}
    env: {TARGET: "${STAGE}.${TABLE}"}
    jobs: {copy: {command: ./copy.sh}}
"""


def environments(variables=None, outputs=None):
    plan = load_jobnet(Path("net.yaml"), variables).plan
    found = (node for node in Node(plan.root).walk() if node.kind == "job")
    return {job.path: resolve(job, "h", plan.vars | (outputs or {})).env for job in found}


def targets(**options):
    return {path: env.get("TARGET") for path, env in environments(**options).items()}


def refusal():
    with pytest.raises(InputError) as error:
        load_jobnet(Path("net.yaml"))
    return str(error.value).split("\n")


def test_each_use_of_a_file_has_its_own_values(write):
    net = """
        jobs:
          a: {include: load.yaml, with: {TABLE: orders}}
          b: {include: load.yaml, after: a}
          c: {include: load.yaml, for_each: [x, y], with: {TABLE: "t_${JOBNET_ITEM}"}}
          d: {command: x, after: b}
    """
    write({"net.yaml": net, "load.yaml": LOAD})

    assert targets() == {
        "a/copy": "dev.orders",
        "b/copy": "dev.none",
        "c[x]/copy": "dev.t_x",
        "c[y]/copy": "dev.t_y",
        "d": None,
    }
    assert environments()["d"] == {}


@pytest.mark.parametrize(
    ("root", "options", "target"),
    [
        ("vars: {STAGE: outer, TABLE: outer}", {}, "outer.given"),
        ("env: {STAGE: outer, TABLE: outer}", {}, "outer.given"),
        ("", {"outputs": {"STAGE": "written", "TABLE": "written"}}, "written.given"),
        ("", {"variables": {"STAGE": "prod"}}, "prod.given"),
        ("vars: {TABLE: outer}", {"variables": {"TABLE": "set"}}, "dev.given"),
    ],
)
def test_with_beats_all_that_is_outside_which_beats_the_files_default(write, root, options, target):
    write({"net.yaml": f"{root}\njobs: {{a: {{include: load.yaml, with: {{TABLE: given}}}}}}", "load.yaml": LOAD})

    assert targets(**options) == {"a/copy": target}


def test_a_name_that_with_sets_everywhere_cannot_be_set(write):
    write({"net.yaml": "jobs: {a: {include: load.yaml, with: {TABLE: given}}}", "load.yaml": LOAD})

    with pytest.raises(InputError, match='Cannot set "TABLE"'):
        load_jobnet(Path("net.yaml"), {"TABLE": "x"})


def test_an_included_jobnet_may_not_stand_where_another_uses_output_would_beat_its_own(write):
    units = [
        "first: {include: count.yaml}",
        "then: {command: x, after: first}",
        "last: {include: count.yaml, after: then}",
    ]
    write({"count.yaml": "jobs: {count: {command: x, outputs: ROWS}, use: {command: x, after: count}}"})

    write({"net.yaml": "\n  ".join(["jobs:", units[1], units[0], units[2]])})
    assert len(environments()) == 5

    write({"net.yaml": "\n  ".join(["jobs:", *reversed(units)])})
    [error] = refusal()
    assert error.startswith("net.yaml:2: ") and 'Move "last" below "first"' in error


def test_the_units_own_keys_win_and_its_env_name_by_name(write):
    job = "name: other\ncommand: theirs\ntimeout: 1m\nworkdir: /theirs\nenv: {A: theirs, B: theirs}"
    write({"net.yaml": "jobs: {a: {include: job.yaml, timeout: 2m, workdir: , env: {A: own}}}", "job.yaml": job})

    [step] = load_jobnet(Path("net.yaml")).plan.root.steps

    assert (step.name, step.command, step.timeout_ms, step.workdir) == ("a", "theirs", 120_000, "/theirs")
    assert step.env == {"A": "own", "B": "theirs"}


def test_a_root_and_an_included_file_include_too_and_names_start_where_they_are_typed(write):
    write(
        {
            "net.yaml": "include: lib/outer.json\nwith: {NAME: orders}",
            "lib/outer.json": '{"vars": {"NAME": ""}, "include": "in/each.yaml", "with": {"WHAT": "${NAME}_new"}}',
            "lib/in/each.yaml": """
                vars: {WHAT: ""}
                jobs: {a: {include: ../load.yaml, for_each: {file: stores.txt}, with: {TABLE: "${WHAT}"}}}
            """,
            "lib/in/stores.txt": "east\n",
            "lib/load.yaml": LOAD,
        }
    )

    assert targets() == {"a[east]/copy": "dev.orders_new"}
    sources = load_jobnet(Path("net.yaml")).sources
    assert list(sources) == ["net.yaml", "lib/outer.json", "lib/in/each.yaml", "lib/load.yaml", "lib/in/stores.txt"]
    assert all(text == Path(name).read_text() for name, text in sources.items())


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("jobs:\n  a:\n    comand: x", '3: "comand" is not a known key'),
        ("jobs:\n  a: {command: x}\n  b: {command: x, after: c}", '3: `after` names "c"'),
        ("command: x\ncommand: y", '2: "command" is already on line 1'),
        ("command: x\nretry: {times: [", "3: This is not valid YAML"),
        ("command: x\nenv:\n  A: ${NOWHERE}", '3: `A` refers to "NOWHERE"'),
        ("command: x\nvars:\n  A: $HOME", "3: `A` has $HOME"),
        ("command: x\nvars:\n  1A: b", '3: "1A" is not a variable name'),
        ("command: x\noutputs: A\nvars: {A: b}", '3: "A" is in both `vars` and `outputs`'),
        ("command: x\nnot_before: 06:00", "2: `not_before` is 06:00, but in no time zone"),
        ("command: x\nschedule: {}", '2: An included file is part of another jobnet, so it cannot have "schedule"'),
        ("command: x\nfor_each: {file: gone.txt}", "2: `for_each` cannot use its file. Cannot read lib/gone.txt"),
        ("\n\ninclude: gone.yaml", "2: `include`: Cannot read lib/gone.yaml"),
        ("# nothing", "1: This file is empty"),
    ],
)
def test_an_error_in_an_included_file_gives_its_line_and_the_way_there(write, text, said):
    net, middle = "jobs:\n  m:\n    include: lib/m.yaml", "jobs:\n  a: {include: bad.yaml}\n  b: {include: bad.yaml}"
    write({"net.yaml": net, "lib/m.yaml": middle, "lib/bad.yaml": text + "\n"})

    [error] = (line for line in refusal() if line.startswith(f"lib/bad.yaml:{said}"))

    assert error.endswith("(Included from lib/m.yaml:2, from net.yaml:3.)")


def test_an_error_that_only_one_use_of_a_file_has_names_that_use(write):
    net = "jobs:\n  a: {include: job.yaml, with: {ON: app1}}\n  b: {include: job.yaml, with: {ON: no such host}}"
    write({"net.yaml": net, "job.yaml": "vars: {ON: db}\ncommand: x\nexec_agent: ${ON}"})

    [error] = refusal()

    assert error.startswith("job.yaml:3: `exec_agent` comes to a bad name") and error.endswith("net.yaml:3.)")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("include: load.yaml, with: {TABEL: x}", 'Did you mean "TABLE"?'),
        ("include: load.yaml, with: {TABLE: '${TABLE}'}", 'refers to "TABLE", which has no value'),
        ("include: load.yaml, with: {TABLE: $STAGE}", "Write ${STAGE}"),
        ("include: load.yaml, with: [TABLE]", "`with` must be `key: value` pairs"),
        ("include: load.yaml, vars: {TABLE: x}", '"vars" is not a known key'),
        ("include: [load.yaml]", "Name one file"),
        ("include: '${STAGE}.yaml'", "variables are replaced only in"),
        ("command: x, with: {TABLE: x}", "`with` needs `include`"),
        ("command: x, defaults: {timeout: 1m}", "`defaults` needs `jobs`"),
        ("include: load.yaml, defaults: {uses: db}", '"uses" is not a known key'),
    ],
)
def test_a_mistake_in_the_including_unit_is_on_its_line(write, keys, said):
    write({"net.yaml": f"jobs:\n  a: {{{keys}}}", "load.yaml": LOAD})

    [error] = refusal()

    assert error.startswith("net.yaml:2: ") and said in error


def test_a_loop_is_spelled_out_under_any_name(write):
    write({"net.yaml": "jobs: {a: {include: a.yaml}}", "a.yaml": "jobs: {b: {include: again/net.yaml}}"})
    Path("again").symlink_to(".")

    [error] = refusal()

    assert error.startswith("a.yaml:1: ") and "net.yaml -> a.yaml -> net.yaml" in error


@pytest.mark.parametrize(
    ("width", "depth", "last", "said"),
    [
        (10, 9, "command: x", "limit of 1,000,000 units"),
        (10, 4, f"command: {'x' * 100_000}", "256 MiB"),
        (1, 70, "command: x", "limit of 64"),
    ],
    ids=["units", "text", "depth"],
)
def test_includes_that_explode_are_refused(write, width, depth, last, said):
    def level(number):
        return "jobs:\n" + "".join(f"  u{unit}: {{include: {number + 1}.yaml}}\n" for unit in range(width))

    write({"net.yaml": level(0), f"{depth}.yaml": last} | {f"{n}.yaml": level(n) for n in range(1, depth)})

    [error] = refusal()

    assert said in error and len(error) < 300


@pytest.mark.parametrize("kind", ["pipe", "folder", "huge", "link to itself"])
def test_only_a_regular_file_within_the_limit_is_read(write, kind):
    write({"net.yaml": "jobs: {a: {include: odd}}"})
    if kind == "huge":
        with Path("odd").open("wb") as file:
            file.truncate(2**30)
    else:
        {"pipe": os.mkfifo, "folder": os.mkdir, "link to itself": lambda name: Path(name).symlink_to(name)}[kind]("odd")

    [error] = refusal()

    assert error.startswith("net.yaml:1: `include`: ") and "odd" in error


@pytest.mark.parametrize(
    "text",
    [
        "include: FILE",
        "jobs: {a: {include: FILE}}",
        "jobs: {a: {command: x, for_each: {file: FILE}}}",
        "jobs: {a: {command: x}}\nschedule: {cron: 0 6 * * *, timezone: UTC, calendar: FILE}",
    ],
)
def test_without_a_folder_the_answer_is_the_same_whether_or_not_a_file_exists(tmp_path, text):
    text = text.replace("FILE", str(tmp_path / "file.yaml"))
    [missing] = errors(text)
    (tmp_path / "file.yaml").write_text("jobs: {a: {command: x}}")

    assert errors(text) == [missing] and "in the jobnet itself" in missing


def test_defaults_reach_every_command_inside_and_no_wait(write):
    write({"job.yaml": "command: x"})
    text = """
        defaults: {timeout: 1h, retry: {times: 2, delay: 1s}, exit_codes: {warning: 1}, estimate: 5s}
        jobs:
          plain: {include: job.yaml}
          wait: {wait_for: {file: /in}}
          inner:
            defaults: {timeout: 1m}
            jobs: {own: {command: x, retry: {times: 0}, exit_codes: {success: 0}}}
    """

    found = {path: job.step for path, job in jobs(text, folder=Path()).items()}

    assert {path: (s.timeout_ms, s.retry, s.warning, s.estimate_ms) for path, s in found.items()} == {
        "plain": (3_600_000, Retry(2, 1000, ("failed",)), ((1, 1),), 5000),
        "wait": (None, None, (), None),
        "inner/own": (60_000, Retry(0, 0, ("failed",)), (), 5000),
    }


def test_default_exit_codes_ask_for_a_shell_as_a_jobs_own_do():
    [error] = errors('defaults: {exit_codes: {warning: 1}}\njobs: {a: {command: "x\\ny"}}')

    assert "Add `shell: sh`" in error


def test_x_keys_are_ignored_but_a_unit_of_such_a_name_runs():
    jobnet = read("""
        x-shared: &shared {command: go, x-owner: sales, retry: {times: 1, x-why: flaky}}
        jobs:
          x-ray: *shared
    """)

    assert [(step.name, step.command) for step in jobnet.plan.root.steps] == [("x-ray", "go")]
    assert ["it will run" in warning for warning in jobnet.warnings] == [True]
