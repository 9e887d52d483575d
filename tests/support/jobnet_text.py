"""Jobnets read from text, with no broker."""

from textwrap import dedent

import pytest

from jobnet.errors import InputError
from jobnet.files.compiler import parse_jobnet
from jobnet.model.nodes import Node


def read(text, source="net.yaml", folder=None):
    """Text is dedented and loses its first line end, so that line 1 is the first that shows. Bytes stay as they are."""
    data = text if isinstance(text, bytes) else dedent(text).removeprefix("\n").encode()
    return parse_jobnet(data, source, folder=folder)


def jobs(text, **options):
    """Each job's node, by path and in file order."""
    return {node.path: node for node in Node(read(text, **options).plan.root).walk() if node.kind == "job"}


def errors(text, **options):
    with pytest.raises(InputError) as refusal:
        read(text, **options)
    return str(refusal.value).split("\n")
