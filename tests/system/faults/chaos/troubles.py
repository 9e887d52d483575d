"""The troubles: wear that lasts, where a fault is a blow that passes.

Each lasts until a *bystander*, an ordinary run, has ended beside it. So "on time" needs no stopwatch: a run that a
trouble holds up can never end, however fast the machine, and one that it does not hold up ends however slow.
Faults go on meanwhile, except on a victim that the trouble holds.
"""

from contextlib import contextmanager, suppress

import psutil

from jobnet.errors import BrokerFull
from jobnet.files.compiler import load_jobnet
from tests.support.dead_mount import dead_mount, needs_fuse
from tests.support.harm import await_turns
from tests.support.journals import spoil_a_page
from tests.system.faults.chaos.jobnets import MAX_OUTPUT

CAN_MOUNT = not needs_fuse.args[0]
_BROKER = ("redis", "process")
_BALLAST, _BALLAST_BYTES = "ballast", 8 * 2**20


def hanging_paths(scene):
    """Workdirs and file waits on a dead mount. The bystander is on their host, and waits for a file too."""
    mount, here = scene.folder / "mount", scene.folder / "here"
    here.touch()
    waits = {f"wait{number}": {"wait_for": {"file": f"{mount}/{number}"}} for number in range(5)}
    hanging = {"timed": scene.job(workdir=str(mount), timeout="1s"), "killed": scene.job(workdir=str(mount))}
    try:
        with dead_mount(mount) as askers:
            run = scene.submit(hanging | waits)
            scene.until(lambda: len(askers) > len(hanging), "the jobs and a wait to reach the mount")
            scene.await_bystander(scene.submit_bystander(wait={"wait_for": {"file": str(here)}}))
            scene.await_outcome(run, "timed", "killed", "timeout")
            scene.kill(run, "killed")
            scene.await_outcome(run, "killed", "killed", "requested")
    finally:
        for number in range(len(waits)):
            (mount / str(number)).touch()
    scene.until(lambda: scene.rig.client.summary(run).has_ended, "the waits to see their files once the path answers")


def escaping_jobs(scene):
    """Jobs whose children leave the session take turns in one slot. One is timed out, and the next is killed."""
    jobs = {
        "timed": scene.job(escape(scene.folder, scene.await_gate), timeout="1s"),
        "killed": scene.job(escape(scene.folder, scene.await_gate)),
        "heir": scene.job(take_slot(scene.folder)),
    }
    try:
        run = scene.submit({name: job | {"exec_agent": f"{scene.sound_host}!lone"} for name, job in jobs.items()})
        scene.until((scene.folder / "killed.escaped").exists, "a job to follow one that timed out")
        scene.await_bystander(scene.submit_bystander())
        scene.kill(run, "killed")
        scene.until(lambda: scene.rig.client.summary(run).has_ended, "a job to follow one that was killed")
    finally:  # Before the gate opens: what a job leaves behind when it ends by itself may live on.
        scene.episode.found_survivors = found_survivors(scene.folder)


def take_slot(folder):
    """Shell text. Every process of the job inherits a lock, so the next job can tell whether any is left."""
    return f'exec 9>> {folder}/slot; flock --nonblock 9 || touch "{folder}/$JOBNET_JOB.found"'


def escape(folder, wait):
    """Shell text. The child has a session of its own and no parent, and takes a second to obey TERM."""
    child = f"""trap "sleep 1; exit" TERM; touch "{folder}/$JOBNET_JOB.escaped"; {wait}"""
    return f"{take_slot(folder)}; (setsid sh -c '{child}' &); {wait}"


def found_survivors(folder):
    """The jobs that began while a process of an earlier one was alive."""
    return sorted(file.stem for file in folder.glob("*.found"))


def output_flood(scene):
    """A job writes as fast as it can, far past `max_output`. The bystander is on its host."""
    passed = scene.folder / "passed"
    flood = f"yes | head -c {16 * MAX_OUTPUT}; touch {passed}; nice yes & {scene.await_gate}; kill $!; wait"
    run = scene.submit({"flood": scene.job(flood)})
    scene.until(passed.exists, "the flood to be taken in")
    scene.await_bystander(scene.submit_bystander())
    scene.open_gate()
    scene.await_outcome(run, "flood", "succeeded", None)
    scene.episode.output_bytes = scene.rig.output_bytes(scene.sound_host, run)


def raising_run(scene):
    """A stored plan that the engine cannot load. No restore comes meanwhile, as it would undo the kill."""
    client, plan = scene.rig.client, load_jobnet(scene.write({"job": scene.job()})).plan
    plan.root.steps[0].after = (7,)
    with scene.rig.holding(_BROKER):
        run = client.submit_plan(plan)
        scene.rig.acknowledged.add(run)
        try:
            scene.until(lambda: client.summary(run).set_aside, "the run to be set aside")
            scene.await_bystander(scene.submit_bystander())
        finally:
            scene.forget_runs()
            scene.kill(run)
            scene.until(lambda: client.summary(run).has_ended, "a kill to end the run that is set aside")


def stuck_keeper(scene):
    """The keeper is stopped, with whatever it was doing. The bystander is on another host."""
    rig, host = scene.rig, scene.sick_host

    def current_keepers():
        with suppress(psutil.Error):  # One of an earlier agent may leave meanwhile.
            return [keeper for keeper in rig.keepers(host) if keeper.ppid() == rig.processes[host].pid]

    with rig.holding((host, "keepers"), (host, "process")):
        [keeper] = scene.until(current_keepers, "a keeper")
        keeper.suspend()
        try:
            trouble = _await_trouble(scene, "keeper")
            scene.hides_a_host = "has not started" in trouble
            scene.await_bystander(scene.submit_bystander())
        finally:
            scene.hides_a_host = False
            keeper.resume()
        _await_no_trouble(scene)


def damaged_journal(scene):
    """A page is spoilt under results not yet reported, and the way out is the one that the host's trouble gives."""
    rig, host = scene.rig, scene.sick_host
    agent = rig.processes[host]
    with rig.holding((host, "keepers"), (host, "process"), (host, "wire")):
        agent.stop()
        scene.until(lambda: not rig.keepers(host), "the keepers to leave")
        rig.unrecorded |= scene.until(lambda: [rig.slot_holders([host])], "the broker")[0]
        spoil_a_page(agent.state_dir / "journal.sqlite", "attempts")
        try:
            with _nothing_starts(scene, lambda: {seen.attempt for seen in _sightings(rig) if seen.host == host}):
                agent.start(wait=False)
                _await_trouble(scene, "move the folder aside")
                scene.await_bystander(scene.submit_bystander())
        finally:
            agent.stop()
            agent.state_dir.rename(rig.folder / f"{host}-{scene.folder.name}")
            agent.start(wait=False)
        _await_no_trouble(scene)


def full_broker(scene):
    """The bystander begins before the broker fills, since a full one takes no new run."""
    rig, redis = scene.rig, scene.rig.redis.client
    with rig.holding(_BROKER):  # A restart would forget the limit.
        bystander = scene.submit_bystander(scene.await_gate)
        rig.save_tails()
        limit = redis.info("memory")["used_memory"] + _BALLAST_BYTES
        redis.setrange(_BALLAST, 2 * _BALLAST_BYTES + limit, "!")
        redis.config_set("maxmemory", limit)
        try:
            with suppress(BrokerFull):
                run = rig.client.submit(scene.write({"job": scene.job()}))
                scene.episode.forbidden.append(f"{run} was accepted")
            scene.open_gate()
            scene.await_bystander(bystander)
        finally:
            redis.delete(_BALLAST)
            redis.config_set("maxmemory", 0)


def pause(scene):
    """The bystander's only job runs as the pause begins. The pause outlasts a crash of the broker."""
    rig = scene.rig
    with rig.holding(_BROKER):  # A restore would forget the pause, or its end.
        bystander = scene.submit({"only": scene.job(scene.await_gate)})
        scene.until(lambda: scene.has_started(bystander, "only"), "a job to start")
        rig.client.pause()
        try:
            granted = rig.slot_holders().union(*(restore.holders for restore in rig.restores))
            with _nothing_starts(scene, lambda: {seen.attempt for seen in _sightings(rig)} - granted):
                held_back = scene.submit_bystander()
                rig.crash_broker()
                scene.open_gate()
                scene.await_bystander(bystander)
                await_turns(rig, scene.sound_host)
        finally:
            rig.client.resume()
    scene.await_bystander(held_back)


@contextmanager
def _nothing_starts(scene, started):
    before = started()
    try:
        yield
    finally:
        scene.episode.forbidden += [f"{attempt} started" for attempt in started() - before]


def _sightings(rig):
    return rig.codes.catch_up().sightings


def _await_trouble(scene, words):
    host = scene.sick_host

    def told():
        trouble = scene.rig.client.host(host).trouble or ""
        return words in trouble and trouble

    return scene.until(told, f"{host} to tell of its trouble")


def _await_no_trouble(scene):
    host = scene.sick_host
    scene.until(lambda: not scene.rig.client.host(host).trouble, f"{host} to be out of trouble")


def lanes(mode):
    """Two rows of troubles that go on side by side. Those of the second could hold up each other's bystanders.

    The harsh mode has no damaged journal: no promise covers a new state folder together with a restore.
    Under Sentinel the broker is not filled, as the limit would be one node's.
    """
    return (
        [*[hanging_paths] * CAN_MOUNT, escaping_jobs, output_flood, raising_run],
        [stuck_keeper, *[damaged_journal] * (mode != "harsh"), *[full_broker] * (mode != "sentinel"), pause],
    )
