"""Unit definitions for the tests, and what an import of them gives."""

import os
import re
from datetime import date
from itertools import pairwise
from pathlib import Path

import pytest

from jobnet.errors import InputError
from jobnet.files.compiler import load_jobnet
from jobnet.files.document import parse
from jobnet.files.problems import Problems
from jobnet_manager.tools.jp1.importer import import_files
from tests.support.processes import CHECKOUT

EXAMPLE = CHECKOUT / "examples/jp1/sales.txt"
TODAY = date(2027, 1, 15)


def public_sample(name):
    folder = Path(os.environ.get("JP1_SAMPLES") or CHECKOUT / "../shared/jp1-samples")
    return next(folder.rglob(name), None) or pytest.skip("Set JP1_SAMPLES to a folder with the public samples.")


def string(text):
    return '"' + text.replace("#", "##").replace('"', '#"') + '"'


def unit(name, ty, *body):
    return f"unit={name},,,;\n{{\nty={ty};\n" + "\n".join(body) + "\n}\n"


def job(name, *body, ty="j"):
    return unit(name, ty, *body, *([] if re.search(r"\b(te|sc)=", "".join(body)) else ['te="true";']))


def net(*body):
    return unit("net", "n", *body)


def order(*names):
    return "".join(f"ar=(f={first},t={then});" for first, then in pairwise(names))


class Imported:
    """Every import in the tests must give files that are valid, or invalid only at their marks."""

    def __init__(self, folder, definition, **options):
        source = folder / "definition.txt"
        source.write_bytes(definition if isinstance(definition, bytes) else definition.encode())
        options = {"timezone": "Asia/Tokyo", "today": TODAY, "force": True} | options
        self.report = import_files([source], folder / "out", **options)
        self.files = list(self.report.files)
        self.kinds = [problem.kind for problem in self.report.problems]
        self.messages = " ".join(problem.message for problem in self.report.problems)
        self.refusals = [line for file in self.files for line in _refusals(file)]
        assert all(re.search("`unsupported` marks|^Stopped after", line) for line in self.refusals), self.refusals
        assert self.kinds or not self.refusals

    @property
    def root(self):
        return parse(self.files[0].read_bytes(), Problems("file.yaml"))

    @property
    def jobs(self):
        return self.root["jobs"]


def _refusals(file):
    try:
        load_jobnet(file)
    except InputError as error:
        return str(error).split("\n")
    return []
