"""Names what a failed download leaves under a data file's name."""

from pathlib import Path

from ..errors import InputError

IMPOSTORS = {
    (b"version https://git-lfs",): "a Git LFS pointer, not the data. Fetch the data with `git lfs pull`",
    (b"/annex/objects/",): "a git-annex pointer, not the data. Fetch the data with `git annex get`",
    (b"<!doctype html", b"<html", b"<head"): "an HTML page, such as a download's error page. Download the file again",
    (b"<?xml",): "an XML document, such as a download's error page. Download the file again",
    (b"\x1f\x8b",): "compressed with gzip. Unpack it first",
    (b"pk\x03\x04",): "a zip archive, a workbook or a torch.save file. Unpack or rename it first",
}
ZIPPED_BY_DESIGN = (".xlsx", ".xlsm", ".ods")


def refuse_failed_download(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(512)
    if not start:
        raise InputError(f"{path.name} is empty.")
    if start.startswith(b"PK") and path.suffix.lower() in ZIPPED_BY_DESIGN:
        return
    for signatures, description in IMPOSTORS.items():
        if start.removeprefix(b"\xef\xbb\xbf").lstrip().lower().startswith(signatures):
            raise InputError(f"{path.name} is {description}.")
