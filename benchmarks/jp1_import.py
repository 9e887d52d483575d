"""Time and memory of `jobnet import` on 50,000 units, as many small jobnets and as one huge one."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.jp1 import order, unit
from tests.support.processes import BIN

UNITS = 50_000
TARGET_S, TARGET_MB = 30, 500


def jobnet(name: str, jobs: int, *keys: str) -> str:
    """A chain of jobs, with the keys and icons that an export has."""
    names = [f"集計{number}" for number in range(jobs)]
    icons = [f"el={job},j,+{80 + 160 * number} +48;" for number, job in enumerate(names)]
    own = 'cm="店舗別の売上を集計する"; sc="/opt/batch/sum.sh"; prm="-n {0}"; env="STAGE=prod"; so="/var/log/{0}.log";'
    units = [unit(job, "j", own.format(job), 'jty=n; ex="agent1!class1"; wth=0; tho=4; etm=60;') for job in names]
    return unit(name, "n", *keys, *icons, order(*names), *units)


def measure(title: str, definition: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "units.txt")).write_text(definition, "cp932", newline="\r\n")
        command = [BIN / "jobnet", "import", source, "--out", Path(folder, "out"), "--timezone", "Asia/Tokyo", "--json"]
        start = time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            answer = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
        seconds, size = time.monotonic() - start, source.stat().st_size
    assert answer["units"] >= UNITS and not answer["problems"], answer["problems"][:1]
    print(
        f"{title}: {answer['units']:,} units ({size / 1e6:.0f} MB of Shift_JIS) in {seconds:.1f} s "
        f"({usage.ru_utime + usage.ru_stime:.1f} s of CPU) and {usage.ru_maxrss / 1024:.0f} MB. "
        f"Target: under {TARGET_S} s and {TARGET_MB} MB."
    )


def main() -> None:
    daily = "sd=1,2024/04/01; st=1,02:30; cy=1,(1,d); sh=1,ca;"
    small = (jobnet(f"夜間{number}", 49, daily) for number in range(UNITS // 50))
    measure("1,000 scheduled jobnets", unit("売上", "g", "cl=sa; cl=su;", *small))
    measure("One jobnet", unit("夜間", "n", *(jobnet(f"地域{number}", UNITS // 5 - 1) for number in range(5))))


if __name__ == "__main__":
    main()
