"""JP1's procedure typed in a shell, and imported definitions run on the agents that it starts."""

import os
import signal
import socket
import subprocess
from contextlib import suppress

import psutil
import pytest

from tests.support.jp1 import job, net, order, string, unit
from tests.support.processes import BIN, clean_environment
from tests.support.waiting import eventually

MACHINE = socket.gethostname().lower()
MONITOR = "ajsqlstatus {} | grep 'Queueless agent service' | grep ' active'"
PROCEDURE = r"""
ajsqlstop
ajsqlstatus
jajs_config -k "[JP1_DEFAULT\JP1QLAGENT\AJSQL_CLASS\class1]" "AJSQL_CJOBMAX"=dword:200 "AJSQL_CJOBWAITMAX"=dword:100
ajsqlstart
"""
LOGICAL = r"""
cat > logical.conf <<'END'
[node2\JP1QLAGENT\AJSQL_CLASS\class1]
"AJSQL_CJOBMAX"=dword:00000002
"AJSQL_CJOBWAITMAX"=dword:00000001
END
jbssetcnf logical.conf
"""


@pytest.fixture
def shell(cluster):
    own = {"JOBNET_CONFIG_DIR": str(cluster.folder / "config"), "XDG_STATE_HOME": str(cluster.folder / "state")}
    env = clean_environment(**cluster.env | own, PATH=f"{BIN}:{os.environ['PATH']}")

    def run(script, status=0):
        done = subprocess.run(["sh", "-ec", script], env=env, cwd=cluster.folder, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr

    return run


def import_and_submit(cluster, shell, definition, options=""):
    (cluster.folder / "units.txt").write_text(definition, "cp932", newline="\r\n")
    return shell(f"jobnet import units.txt --out in >/dev/null; jobnet submit in/*.yaml {options}").split()[0]


def class_limits(cluster):
    loads = {host.host: host.classes["class1"] for host in cluster.client.hosts() if host.classes}
    return {host: (load.max_running, load.max_waiting) for host, load in loads.items()}


def test_the_procedure_gives_a_class_512_running_and_256_waiting(cluster, shell):
    cluster.start_manager()
    said = shell(PROCEDURE)
    assert "AJSQL_CJOBMAX = 512" in said and "AJSQL_CJOBWAITMAX = 256" in said
    shell(MONITOR.format(""))

    keys = f'jty=n; ex="{MACHINE}!class1"; te={string(cluster.witness.command("gate"))};'
    run = import_and_submit(cluster, shell, net(*(job(f"店舗{n}", keys) for n in range(1, 770))))
    cluster.await_counts(run, running=512, waiting=256, failed_to_start=1)
    cluster.witness.await_starts(512)
    cluster.witness.open()
    status = cluster.wait(run)
    assert status.counts == {"succeeded": 768, "failed_to_start": 1}
    assert status.job("店舗769").reason == "class_waiting_full"
    assert cluster.witness.peak() == 512


def test_judgment_recovery_and_variables_on_a_logical_host(cluster, shell):
    cluster.start_manager("--host", "boss")
    shell(LOGICAL + "ajsqlstart -h node2")

    def noted(name, then="true", *keys, ty="j"):
        return job(name, f"te={string(cluster.witness.command(then=then))};", *keys, ty=ty)

    def judged(name, code):
        units = noted("検査", f"exit {code}", "wth=0; tho=4;"), unit("判定", "jdj", "ej=ge; ejc=4;")
        ties = order("検査", "判定", "後続") + "ar=(f=判定,t=従属,con);"
        return unit(name, "n", ties, *units, noted("従属"), noted("後続"))

    recovered = [noted("本処理", "exit 5", "tho=4;"), noted("復旧", ty="rj"), noted("通知"), noted("続き")]
    unneeded = [noted("正常", "env > seen", 'env="TO=${x}?AJS2TO?";'), noted("不要", ty="rj"), order("正常", "不要")]
    crowd = [job(f"混雑{n}", 'ex="node2!class1";', f"te={string(cluster.witness.command('gate'))};") for n in range(4)]
    body = [judged("真", 4), judged("偽", 3), judged("異常", 5), *recovered, *unneeded, *crowd]
    ties = order("本処理", "復旧", "通知") + order("本処理", "続き")
    definition = unit("売上", "g", unit("夜間", "n", 'ex="node2";', ties, *body))
    run = import_and_submit(cluster, shell, definition, "--set AJS2TO=経理 --date 2027-03-31")
    cluster.await_state(run, "混雑2", "waiting")
    cluster.witness.open()

    status, started = cluster.wait(run), cluster.witness.started
    assert set(started) == {
        *("真/検査", "真/従属", "真/後続", "偽/検査", "偽/後続", "異常/検査"),
        *("本処理", "復旧", "通知", "正常", "混雑0", "混雑1", "混雑2"),
    }
    assert started.index("真/従属") < started.index("真/後続")
    assert (status.state, status.job("真/検査").state) == ("failed", "warning")
    assert status.job("混雑3").reason == "class_waiting_full"
    assert set((cluster.folder / "seen").read_text().splitlines()) >= {
        *("AJSENV=YES", "AJSNETNAME=/売上/夜間", "AJSJOBNAME=/売上/夜間/正常", "AJSHOST=boss"),
        *(f"AJSEXECID={run}", "AJSEXDATE=2027/03/31", "TO=${x}経理"),
    }

    forgotten = cluster.wait(cluster.client.submit(next((cluster.folder / "in").iterdir())))
    assert "--set AJS2TO=" in forgotten.job("本処理").message
    assert cluster.witness.started == started


def test_hosts_have_their_own_limits_and_changes_apply_at_the_next_start(cluster, shell):
    shell(LOGICAL + PROCEDURE)
    assert class_limits(cluster) == {MACHINE: (512, 256), "node2": (2, 1)}

    said = shell(r'jajs_config -k "[node2\JP1QLAGENT\AJSQL_CLASS\class1]" "AJSQL_CJOBMAX"=dword:10; ajsqlstart')
    assert "already running" in said
    assert class_limits(cluster)["node2"] == (2, 1)

    shell("ajsqlstop -h node2")
    shell(MONITOR.format("-h node2"), status=1)
    assert [host.host for host in cluster.client.hosts() if host.online] == [MACHINE]
    assert "0 of 16 running, 0 of 1 waiting" in shell("ajsqlstart; ajsqlstatus -h node2")

    shell("ajsqlstop")
    assert not any(host.online for host in cluster.client.hosts())


def test_a_crashed_agent_is_not_active_and_its_number_is_not_trusted(cluster, shell):
    shell("ajsqlstart")
    [agent] = [process for process in cluster.leftovers() if f"--host={MACHINE}" in process.cmdline()]
    agent.send_signal(signal.SIGKILL)
    eventually(lambda: has_ended(agent))
    assert ": stopped" in shell("ajsqlstatus")

    (cluster.folder / f"state/jobnet/{MACHINE}/agent.lock").write_text(f"process {cluster.redis.pid} on here")
    assert "No agent" in shell("ajsqlstop")
    assert cluster.redis.is_alive


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
    return True


def test_nothing_starts_with_a_bad_file_an_unknown_host_or_no_broker(cluster, shell):
    assert "not a known key" in shell("mkdir config; echo 'oops: 1' > config/node2.agent.yaml; ajsqlstart", status=2)
    assert 'Did you mean "node2"' in shell("ajsqlstart -h node3", status=2)
    shell("ajsqlstart -h JP1_DEFAULT --broker unix://$PWD/absent.sock", status=3)
    assert not (cluster.folder / "state").exists()


def test_a_logical_host_can_have_a_login_of_its_own(cluster, shell):
    shell(LOGICAL + "JOBNET_BROKER=$(jobnet credentials node2); ajsqlstart -h node2; " + MONITOR.format("-h node2"))


def test_a_watch_passes_the_name_of_its_file_to_the_job_after_it(cluster, shell):
    cluster.start_manager()
    cluster.start_agent(MACHINE)
    (arrived := cluster.folder / "売上 [1].csv").write_text("sold")
    watch = unit("watch", "flwj", f'flwf="{cluster.folder}/売上 [1].csv"; flco=y; jpoif=?AJS2FILE?:FLFNAME;')
    load = job("load", "pr=1; te=" + string("nice; echo '?AJS2FILE?'") + ";")

    run = import_and_submit(cluster, shell, net(watch, load, order("watch", "load")))

    assert cluster.wait(run).state == "succeeded"
    assert cluster.client.logs(run, "load").decode() == f"19\n{arrived}\n"
