"""Reads each format beside its usual Python reader, and then ten times as many files.

python benches/documents.py FOLDER [EXTENSION…], where the folder has real files of each format.
"""

import json
import re
import shutil
import sys
import tempfile
import time
import unicodedata
from collections import Counter
from pathlib import Path

import openpyxl
import pyarrow as pa
from common import Run, gner_pipe, print_table
from document_peers import PEERS

REPEATS = 3
# Each peer gets about this much work.
PEER_SECONDS = 2
# The quickest rule, so that reading is nearly all of the work.
READING = ["--no-model", "--pattern", "NONE=\x01"]


def extract(inputs: Path, output: Path, *flags: str) -> Run:
    return gner_pipe("extract", inputs, *READING, "-o", output, *flags)


def our_text(path: Path, work: Path) -> str | None:
    """With the title, which the peers take for text. `None` if the file gives only an error."""
    extract(path, work / "one.arrow")
    rows = pa.ipc.open_file(work / "one.arrow").read_all().to_pylist()
    texts = [f"{row.get('title') or ''}\n{row['text']}" for row in rows if not row["error"]]
    return "\n".join(texts) or None


def our_cells(path: Path) -> str:
    printed = gner_pipe("sql", "FROM t", "-t", f"t={path}", "--format=jsonl").output
    rows = [json.loads(line) for line in printed.splitlines()]
    return "\n".join(map(str, [*rows[0], *(cell for row in rows for cell in row.values())]))


def words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", unicodedata.normalize("NFKC", text)))


def readable(folder: Path, extension: str, work: Path) -> dict[Path, str]:
    paths = sorted([*folder.rglob(f"*.{extension}"), *folder.rglob(f"*.{extension}.gz")])
    if extension == "xlsx":
        return {path: our_cells(path) for path in paths if has_cells(path)}
    return {path: text for path in paths if (text := our_text(path, work))}


def has_cells(path: Path) -> bool:
    return path.read_bytes().startswith(b"PK") and bool(PEERS["xlsx"][1](path))


def with_mailbox_and_workbook(folder: Path, work: Path) -> Path:
    """Adds a mailbox of the folder's mail, and a workbook with a row for each line of that."""
    files = Path(shutil.copytree(folder, work / "files", copy_function=shutil.copyfile))
    files.chmod(0o700)
    mails = readable(files, "eml", work)
    separator = b"\nFrom MAILER-DAEMON Mon Mar  3 09:12:00 2025\n"
    mailbox = b"".join(separator + path.read_bytes() for path in mails) * 50
    (files / "made.mbox").write_bytes(mailbox.lstrip())
    workbook = openpyxl.Workbook()
    lines = [line for text in mails.values() for line in text.splitlines() if line] * 50
    for row in [("id", "text"), *enumerate(lines)]:
        workbook.worksheets[0].append(row)
    workbook.save(files / "made.xlsx")
    return files


def copies(paths: list[Path], times: int, folder: Path) -> Path:
    folder.mkdir()
    if ".warc" in paths[0].suffixes:
        # A crawl is a few large files.
        for path in paths:
            (folder / path.name).write_bytes(path.read_bytes() * times)
        return folder
    for number, path in enumerate(paths * times):
        (folder / f"{number}-{path.name}").hardlink_to(path)
    return folder


def peer_seconds(extension: str, paths: list[Path]) -> float:
    started = time.process_time()
    for path in paths:
        PEERS[extension][1](path)
    return time.process_time() - started


def compared(extension: str, files: Path, work: Path) -> list[object]:
    name, read = PEERS[extension]
    texts = readable(files, extension, work)
    wanted = {path: words(read(path)) for path in texts}
    found = sum((wanted[path] & words(text)).total() for path, text in texts.items())
    # The other workbooks have no column of text.
    paths = [files / "made.xlsx"] if extension == "xlsx" else list(texts)
    times = max(1, round(PEER_SECONDS / peer_seconds(extension, paths)))
    folder = copies(paths, times, work / extension)
    runs = [
        (
            peer_seconds(extension, sorted(folder.iterdir())),
            extract(folder, work / "all.arrow", "--threads=1").processor_seconds,
        )
        for _ in range(REPEATS)
    ]
    theirs, ours = map(min, zip(*runs, strict=True))
    share = found / sum(it.total() for it in wanted.values())
    return [f"`.{extension}`", name, len(texts), f"{share:.1%}", f"{theirs / ours:.1f}"]


def report(folder: Path, work: Path, extensions: list[str] | None = None) -> None:
    files = with_mailbox_and_workbook(folder, work)
    header = ["Format", "Peer", "Files", "Its words that we have", "Times as fast"]
    print_table(header, (compared(it, files, work) for it in extensions or PEERS))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        report(Path(sys.argv[1]), Path(scratch), sys.argv[2:])
