"""A whole import: every file is read before any is written."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from jobnet.files.document import read_bytes
from jobnet_manager.tools.importing.report import Report
from jobnet_manager.tools.importing.zones import zone_name
from jobnet_manager.tools.jp1.decoding import codec_for, decode
from jobnet_manager.tools.jp1.jobnets import Import
from jobnet_manager.tools.jp1.parsing import Parser


def import_files(
    sources: Sequence[Path],
    out: Path,
    *,
    encoding: str | None = None,
    timezone: str | None = None,
    force: bool = False,
    today: date | None = None,
) -> Report:
    codec, parser = encoding and codec_for(encoding), Parser()
    work = Import(timezone and zone_name(timezone), today or date.today(), report := Report(out))
    for source in dict.fromkeys(sources):
        units = parser.parse(decode(read_bytes(source), str(source), codec), str(source))
        for path, root in work.jobnets(units, str(source)):
            report.add_file(path, root)
    report.save(sources, force)
    return report
