"""A whole import: every file is read before any is written."""

from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

from jobnet.files.document import read_bytes
from jobnet_manager.tools.importing.naming import Names
from jobnet_manager.tools.importing.report import Report
from jobnet_manager.tools.importing.zones import zone_name
from jobnet_manager.tools.jp1.decoding import codec_for, decode
from jobnet_manager.tools.jp1.groups import Above, root_jobnets
from jobnet_manager.tools.jp1.jobnets import TreeBuilder
from jobnet_manager.tools.jp1.parsing import Parser
from jobnet_manager.tools.jp1.roots import Root, read_root
from jobnet_manager.tools.jp1.rules import Setting


def import_files(
    sources: Sequence[Path],
    out: Path,
    *,
    encoding: str | None = None,
    timezone: str | None = None,
    force: bool = False,
    today: date | None = None,
) -> Report:
    report, setting = Report(out), Setting(timezone and zone_name(timezone), today or date.today())
    roots = list(_roots(sources, encoding and codec_for(encoding), setting, report))
    awaitable = {root.reader.path: root.awaitable for root in reversed(roots)}
    for root in roots:
        report.add_file(root.reader.path, TreeBuilder(root, awaitable, report).build())
    report.save(sources, force)
    return report


def _roots(sources: Sequence[Path], codec: str | None, setting: Setting, report: Report) -> Iterator[Root]:
    """Every root jobnet with its name, which a unit in any other may need for a wait."""
    parser, names = Parser(), Names()
    first_seen: dict[str, str] = {}
    for source in map(str, dict.fromkeys(sources)):
        for unit in parser.parse(decode(read_bytes(Path(source)), source, codec), source):
            report.units += sum(1 for _ in unit.walk())
            for root, above in root_jobnets(unit, source, Above(setting), report):
                root.entry.name = root.entry.keys["name"] = names.new(root.path[1:].replace("/", "."))
                if root.path in first_seen:
                    root.mark("name", f"A jobnet of this name is also at {first_seen[root.path]}. Keep one.")
                first_seen.setdefault(root.path, f"{source}:{root.unit.line}")
                yield read_root(root, above)
