from pathlib import Path
from textwrap import dedent

import pytest


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files into the working folder, so that messages name them briefly. Line 1 is the first that shows."""
    monkeypatch.chdir(tmp_path)

    def write_files(texts):
        for name, text in texts.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(dedent(text).removeprefix("\n"))

    return write_files
