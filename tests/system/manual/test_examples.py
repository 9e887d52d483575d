"""The examples do what they say."""

import json
import subprocess
import tarfile
from collections import Counter

import pytest

from tests.support.processes import CHECKOUT

EXAMPLES = CHECKOUT / "examples"


@pytest.fixture
def try_example(cluster):
    """Gives its jobs, having seen that `check` foretells exactly those that fail to start."""

    def run(name, *options):
        files = [EXAMPLES / name / "jobnet.yaml", "--cluster", EXAMPLES / name / "cluster.yaml", "--json"]
        checked, tried = cluster.jobnet("check", *files), cluster.jobnet("try", *files, *options)
        jobs = json.loads(tried.stdout)["jobs"]
        foretold = {failure["path"]: failure["reason"] for failure in json.loads(checked.stdout)["failures"]}
        assert {job["path"]: job["reason"] for job in jobs if job["state"] != "succeeded"} == foretold
        assert checked.returncode == tried.returncode == (1 if foretold else 0)
        return jobs

    return run


@pytest.mark.parametrize(("name", "admitted"), [("ten-and-five", 15), ("512-and-256", 768)])
def test_the_first_job_past_both_limits_fails_to_start(try_example, name, admitted):
    jobs = try_example(name, "--set", "PAUSE=0")

    assert [job["reason"] for job in jobs] == [None] * admitted + ["class_waiting_full"]


def test_each_job_runs_where_it_expects_to(try_example):
    jobs = try_example("host-resolution")

    assert [job["reason"] for job in jobs] == [None] * 6 + ["unknown_class", "class_on_jobnet"]


def test_the_nightly_batch_reports_on_every_good_sale_and_archives_all(try_example, folder):
    jobs = try_example("nightly", "--set", f"DATA={folder}/sales data", "--date", "2027-03-31")

    assert {(job["host"], job["state"]) for job in jobs} == {(f"agent{n}", "succeeded") for n in (1, 2, 3)}
    day, yen = folder / "sales data/2027-03-31", Counter()
    for file in day.glob("incoming/*.csv"):
        for store, _, price in (line.split(",") for line in file.read_text().splitlines()):
            yen[store] += int(price or 0)
    assert len(yen) == 8
    assert (day / "reports/by-store.csv").read_text().split() == [f"{store},{yen[store]}" for store in sorted(yen)]
    subprocess.run(["sha256sum", "--check", "--quiet", "sales.tar.gz.sha256"], cwd=day, check=True)
    with tarfile.open(day / "sales.tar.gz") as archive:
        assert {"loaded/tokyo.rejected", "reports/by-product.csv"} <= set(archive.getnames())
