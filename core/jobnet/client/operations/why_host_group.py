"""The lines of `jobnet why` for a job that waits for a member of a host group."""

from collections.abc import Iterator

from jobnet.client.operations.connection import Connection
from jobnet.client.operations.host_groups import HostGroupOperations
from jobnet.model.host_groups import Member, is_worth_waiting_for, why_none_can_be_had
from jobnet.model.placement import NO_CLASS, Placement
from jobnet.model.records import UnitRecord

_MOST_MEMBERS = 10


def about_members(connection: Connection, record: UnitRecord) -> Iterator[str]:
    groups, group, class_name = HostGroupOperations(connection), record.host_group or "", record.class_name or NO_CLASS
    if not (members := groups.members().get(group)):
        yield f"The manager no longer has a group {group}, and will take that for the name of a host."
        return
    reading = groups.read(group, members)
    if reading.is_also_a_host or not is_worth_waiting_for(reading.members.values(), class_name):
        yield why_none_can_be_had(group, reading, class_name)[1]
        yield "Otherwise it fails to start at the manager's --host-timeout."
        return
    for host in sorted(members, key=lambda host: reading.members[host].serves(class_name))[:_MOST_MEMBERS]:
        yield _about_member(host, reading.members[host], class_name)
    if len(members) > _MOST_MEMBERS:
        yield f"For the other {len(members) - _MOST_MEMBERS:,}: jobnet hosts"


def _about_member(host: str, member: Member, class_name: str) -> str:
    if member.standing == "drained":
        return f"{host} is drained. To put it back: jobnet undrain {host}"
    if member.standing == "in trouble":
        return f"{host} is in trouble. To see why: jobnet hosts"
    if member.standing == "offline":
        return f"{host} is offline."
    if class_name not in member.loads:
        return f"{host} has no class {class_name}."
    full = NO_CLASS if member.loads[class_name].can_run and not member.loads[NO_CLASS].can_run else class_name
    return f"{Placement(host, full)} has {member.loads[full].running} of {member.loads[full].max_running} running."
