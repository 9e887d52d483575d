"""`jobnet schema`, as an editor would use it."""

import json
import re
from functools import cache

import pytest
import yaml
from jsonschema import Draft202012Validator
from typer.testing import CliRunner

from jobnet_manager.ui.cli.checking import commands
from tests.support.processes import CHECKOUT

EXAMPLES = sorted([*CHECKOUT.glob("examples/**/*.yaml"), *CHECKOUT.glob("manager/**/demo/*.yaml")])


class EditorLoader(yaml.SafeLoader):
    """YAML 1.2, as editors read it: `on` and dates are text."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if not tag.endswith(("bool", "timestamp"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


EditorLoader.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile("^(true|false)$"), list("tf"))
EditorLoader.add_multi_constructor("!", lambda loader, name, node: f"!{name}")


@cache
def validator(kind):
    schema = json.loads(CliRunner().invoke(commands, ["schema", kind]).stdout)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_schemas_accept_every_example(path):
    content = yaml.load(path.read_text(), EditorLoader)
    if "jobs" in content:
        validator("jobnet").validate(content)
    elif content.keys() & {"command", "include"}:
        validator("included").validate(content)
    elif "hosts" in content:
        validator("cluster").validate(content)
        for host in content.pop("hosts").values():
            validator("agent").validate(host or {})
        content.pop("local", None)
        validator("manager").validate(content)
    else:
        schedule = {"cron": "0 0 * * *", "timezone": "UTC", "calendar": content}
        validator("jobnet").validate({"jobs": {"a": {"command": "true"}}, "schedule": schedule})


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("jobnet", "jobs: {net: {jobs: {a: {comand: x}}}}"),
        ("jobnet", "jobs: {a: {command: x, timeout: 30}}"),
        ("jobnet", "jobs: {a: {command: x, when: sometimes}}"),
        ("jobnet", "jobs: {a: {command: x, retry: {times: 1, on: lost}}}"),
        ("jobnet", "jobs: {a: {command: x, for_each: many}}"),
        ("agent", "classes: {c: {max_running: -1}}"),
        ("cluster", "local: agent1"),
        ("manager", "resources: {db: plenty}"),
    ],
)
def test_the_schemas_catch_mistakes(kind, text):
    assert not validator(kind).is_valid(yaml.load(text, EditorLoader))
