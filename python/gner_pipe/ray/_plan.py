"""Cuts Parquet files into the runs of rows that become a job's parts."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from .._errors import FileError, InputError

FOOTERS_AT_ONCE = 16
EXTENSIONS = {"parquet", "parq", "pq"}
# An actor holds a part's rows, so long documents make parts of fewer.
PART_BYTES = 64 << 20


@dataclass(frozen=True)
class InputFile:
    filesystem: fs.FileSystem
    path: str
    name: str
    """The path below the folder that the user gave. Ids are made from it."""
    stamp: str
    """Changes when the file does."""


@dataclass(frozen=True)
class Part:
    file: InputFile
    start: int
    stop: int
    position: int
    """Of its first row, among those of all files."""

    @property
    def name(self) -> str:
        return f"part-{self.position:012}.parquet"

    def read(self) -> pa.Table:
        file = self.file
        if stamp_of(file.filesystem.get_file_info(file.path)) != file.stamp:
            raise InputError(
                f"{file.path}: it changed during the job; run again once it is at rest"
            )
        with pq.ParquetFile(file.path, filesystem=file.filesystem) as parquet:
            wanted = []
            first = 0
            for group in range(parquet.num_row_groups):
                rows = parquet.metadata.row_group(group).num_rows
                # A row group may be far larger than a part, so it is never held whole.
                batches = parquet.iter_batches(1024, [group], use_threads=False)
                at = first
                first = first + rows
                while first > self.start and at < min(first, self.stop):
                    batch = next(batches)
                    if at + len(batch) > self.start:
                        wanted.append(batch[max(0, self.start - at) : self.stop - at])
                    at += len(batch)
            return pa.Table.from_batches(wanted, parquet.schema_arrow)


def stamp_of(info: fs.FileInfo) -> str:
    # A store's listing and its answer about one object agree to the second only.
    return f"{info.size} bytes, changed at {(info.mtime_ns or 0) // 10**9}"


def locate(location: str) -> tuple[fs.FileSystem, str]:
    if "://" not in location:
        return fs.LocalFileSystem(), Path(location).resolve().as_posix()
    if not location.startswith("s3://"):
        raise InputError(f"{location}: of all URLs, only s3:// is opened; give a shared folder")
    # As the command reads them. pyarrow takes the credentials from the environment itself.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    anonymous = os.environ.get("AWS_SKIP_SIGNATURE") == "true"
    endpoint = os.environ.get("AWS_ENDPOINT_URL")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    filesystem = fs.S3FileSystem(endpoint_override=endpoint, region=region, anonymous=anonymous)
    return filesystem, location.removeprefix("s3://").rstrip("/")


def is_hidden(name: str) -> bool:
    return any(step.startswith(("_", ".")) for step in name.split("/"))


def list_files(location: str, output: str) -> list[InputFile]:
    """In the command's order, and without the job's own folder, `output`."""
    filesystem, path = locate(location)
    given = filesystem.get_file_info(path)
    if given.type == fs.FileType.NotFound:
        raise FileError(f"{location}: no such file or folder; check the path, and give no pattern")
    if f"{path}/".startswith(f"{output}/"):
        raise InputError(f"{location}: the output would replace an input; give -o another name")
    if given.is_file:
        return [InputFile(filesystem, path, location.rsplit("/")[-1], stamp_of(given))]
    # pyarrow's listing passes over a link that leads nowhere.
    for link in Path(path).rglob("*") if isinstance(filesystem, fs.LocalFileSystem) else []:
        if (
            link.is_symlink()
            and not link.exists()
            and not is_hidden(link.relative_to(path).as_posix())
        ):
            raise FileError(f"{link}: the link leads nowhere; mend it, or remove it")
    files = []
    for info in filesystem.get_file_info(fs.FileSelector(path, recursive=True)):
        name = info.path.removeprefix(f"{path}/")
        if info.is_file and not is_hidden(name) and not info.path.startswith(f"{output}/"):
            if info.extension.lower() not in EXTENSIONS:
                remedy = (
                    "name the Parquet files, or convert it with `gner-pipe sql -o FILE.parquet`"
                )
                raise InputError(f"{info.path}: this job reads only Parquet; {remedy}")
            files.append(InputFile(filesystem, info.path, name, stamp_of(info)))
    if not files:
        raise InputError(f"{location}: it has no .parquet files; check the path")
    return sorted(files, key=lambda file: file.name.split("/"))


def read_footer(file: InputFile) -> tuple[pa.Schema, int, int]:
    """The columns, the rows, and their bytes."""
    try:
        with pq.ParquetFile(file.path, filesystem=file.filesystem) as parquet:
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            size = sum(group.total_byte_size for group in groups)
            return parquet.schema_arrow, parquet.metadata.num_rows, size
    except pa.ArrowInvalid as error:
        problem = f"not readable as Parquet ({error})"
        raise InputError(f"{file.path}: {problem}; give a whole Parquet file") from error


def plan(
    files: list[InputFile], most_rows: int
) -> tuple[list[Part], list[tuple[InputFile, pa.Schema]]]:
    """The parts, and each distinct schema with the first file that has it."""
    parts = []
    position = 0
    schemas: list[tuple[InputFile, pa.Schema]] = []
    with ThreadPoolExecutor(FOOTERS_AT_ONCE) as pool:
        for file, (schema, rows, size) in zip(files, pool.map(read_footer, files), strict=True):
            if all(schema != known for _, known in schemas):
                schemas.append((file, schema))
            step = max(1, min(most_rows, PART_BYTES * rows // max(size, 1)))
            for start in range(0, rows, step):
                parts.append(Part(file, start, min(start + step, rows), position + start))
            position += rows
    # A table with no rows still has its columns.
    return parts or [Part(files[0], 0, 0, 0)], schemas
