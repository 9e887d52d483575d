"""Which paths fit a `glob`."""

import pytest

from jobnet.model.patterns import checked_pattern, fits


@pytest.mark.parametrize(
    ("pattern", "fitting", "others"),
    [
        ("/in/*.csv", ["/in/a.csv", "/in/a b\n'[1].csv"], ["/in/.a.csv", "/in/x/a.csv", "/in/a.CSV", "in/a.csv"]),
        ("/in/.*", ["/in/.a"], ["/in/a", "/in/.", "/in/.."]),
        ("/in/*/?.csv", ["/in/x/到.csv"], ["/in/../a.csv", "/in/.x/a.csv", "/in//a.csv", "/in/x/ab.csv"]),
        ("/in//[^a][!b]", ["/in/ba", "/in/^^"], ["/in/aa", "/in/bb", "/in/.a"]),
        ("/in/[[]1]*", ["/in/[1].csv"], ["/in/1.csv"]),
        ("/in/a[.csv", ["/in/a[.csv"], ["/in/a.csv"]),
    ],
)
def test_a_pattern_is_read_as_a_shell_reads_it(pattern, fitting, others):
    assert [path for path in fitting + others if fits(pattern.encode(), path.encode())] == fitting


def test_a_name_that_is_not_utf_8_fits_a_wildcard():
    assert fits(b"/in/*.csv", "/in/到着.csv".encode("shift_jis"))


@pytest.mark.parametrize("pattern", ["/in/**/a", "/in/{a,b}.csv", "/in/[[:digit:]]", "~/in/*", "/in/", "/in/.."])
def test_what_would_never_fit_as_its_writer_means_is_refused(pattern):
    with pytest.raises(ValueError, match=r"Write|Use|must end"):
        checked_pattern(pattern)


@pytest.mark.parametrize("pattern", ["/in/[{]a,b}", "${DIR}/a_${JOBNET_DATE}*", "~a*"])
def test_what_only_looks_like_that_is_taken(pattern):
    assert checked_pattern(pattern) == pattern
