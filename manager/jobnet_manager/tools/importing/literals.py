"""Text from another scheduler, spelled so that a jobnet file reads no variable into it."""

from jobnet.files.unreplaced import escaped
from jobnet_manager.tools.importing.entries import Entry


def literal(text: str) -> str:
    """For a key in which `${NAME}` is replaced."""
    return text.replace("${", "$${")


def keep_dollars(root: Entry) -> None:
    """Escape each `$NAME` that the finished file would be refused for. Which those are depends on all of its names."""
    defined = {name for entry in root.walk() for key in ("env", "vars", "outputs") for name in entry.keys.get(key, ())}
    for entry in root.walk():
        env, wait = entry.keys.get("env", {}), entry.keys.get("wait_for", {})
        env.update({name: escaped(text, name, defined) for name, text in env.items()})
        wait.update({key: escaped(wait[key], "wait_for", defined) for key in wait.keys() & {"file", "glob"}})
