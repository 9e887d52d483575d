"""An attempt's output on the disk, with the disk's free space played by the test."""

import random
import tempfile
from pathlib import Path
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from jobnet.model.messages import TAIL_BYTES
from jobnet_agent.state import output_files
from jobnet_agent.state.folder import StateFolder
from jobnet_agent.state.output_files import OutputWriter, read_output

ATTEMPT = "run/job#1"
AMPLE, SHORT, NONE = 2**40, 70 * 2**20, 2**20
WRITES = st.tuples(st.integers(1, 9000), st.sampled_from([AMPLE, AMPLE, SHORT, NONE]), st.booleans())


@settings(max_examples=150)
@given(st.integers(1000, 40_000), st.lists(WRITES, min_size=1, max_size=25))
def test_kept_bytes_keep_their_offsets_and_stay_within_the_limit(most, writes):
    with tempfile.TemporaryDirectory() as path:
        folder, whole = StateFolder(Path(path)), b""
        writer = OutputWriter(folder, ATTEMPT, most)
        for size, free, is_taken_over in writes:
            if is_taken_over:
                (writer := OutputWriter(folder, ATTEMPT, most)).resume()
            whole += (data := random.Random(len(whole)).randbytes(size))
            with patch.multiple(output_files, free_bytes=lambda _, free=free: free, disk_bytes=lambda _: AMPLE):
                writer.write(data)
        writer.finish()

        head, offset, kept = folder.output(ATTEMPT), 0, 0
        while offset < len(whole):
            excerpt = read_output(head, offset, 3000)
            assert whole[excerpt.offset :].startswith(excerpt.data) and excerpt.size == len(whole)
            offset, kept = excerpt.offset + len(excerpt.data), kept + len(excerpt.data)
        assert kept == sum(file.stat().st_size for file in folder.path.rglob("*") if file.is_file()) <= most
        assert read_output(head, 0, 1).left_out == len(whole) - kept
        assert (end := read_output(head, -TAIL_BYTES, TAIL_BYTES).data) and whole.endswith(end)
        if len(whole) <= most and all(free == AMPLE for _, free, _ in writes):
            assert kept == len(whole)
