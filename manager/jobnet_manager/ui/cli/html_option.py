"""`--html FILE`, which writes a report as a page."""

from pathlib import Path

from jobnet.errors import InputError


def check_page_path(path: Path | None) -> None:
    if path and path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html would overwrite {path}, which is not a web page. Name a file such as report.html.")


def write_page(path: Path, page: str) -> None:
    try:
        path.write_text(page, "utf-8")
    except OSError as error:
        raise InputError(f"--html: cannot write {path}: {error.strerror}.") from None
