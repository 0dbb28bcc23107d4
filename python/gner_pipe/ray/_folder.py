"""A job's output folder. Its parts are the only record of progress."""

import json
import os
import re
import uuid
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from .._errors import InputError
from ._plan import locate

RECORD = "_ray-job.json"
SUCCESS = "_SUCCESS"
PART = re.compile(r"part-\d{12}\.parquet")
UNFINISHED_PREFIX = "_tmp-"


class Folder:
    def __init__(self, location: str) -> None:
        self.location = location
        self.filesystem, self.path = locate(location)
        if self.path.endswith(".parquet") or self.filesystem.get_file_info(self.path).is_file:
            raise InputError(
                f"{location}: the output is a folder; give -o a name that is no file's"
            )

    def names(self) -> set[str]:
        selector = fs.FileSelector(self.path, allow_not_found=True)
        return {info.base_name for info in self.filesystem.get_file_info(selector)}

    def put(self, name: str, content: bytes | pa.Buffer) -> None:
        """Whole or not at all, so that doing a part twice is harmless."""
        if not isinstance(self.filesystem, fs.LocalFileSystem):
            with self.filesystem.open_output_stream(f"{self.path}/{name}") as upload:
                upload.write(content)
            return
        draft = Path(self.path, UNFINISHED_PREFIX + uuid.uuid4().hex)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(draft.with_name(name))

    def put_table(self, name: str, table: pa.Table) -> None:
        content = pa.BufferOutputStream()
        pq.write_table(table, content, compression="zstd")
        self.put(name, content.getvalue())

    def record(self) -> dict[str, Any] | None:
        if not self.filesystem.get_file_info(f"{self.path}/{RECORD}").is_file:
            return None
        with self.filesystem.open_input_stream(f"{self.path}/{RECORD}") as file:
            try:
                return dict(json.loads(file.read()))
            except (ValueError, TypeError):
                return {}

    def finished_parts(self, record: dict[str, Any], overwrite: bool) -> set[str]:
        """Those that this job may keep. It changes nothing, and refuses what it may not replace."""
        names = self.names()
        earlier = self.record()
        for name in sorted(names):
            is_ours = earlier is not None and (name in (RECORD, SUCCESS) or PART.fullmatch(name))
            if not is_ours and not name.startswith(UNFINISHED_PREFIX):
                problem = f"the folder holds {name!r}, which this command did not write"
                raise InputError(f"{self.location}: {problem}; give -o a new or empty folder")
        if earlier == record and not (overwrite and SUCCESS in names):
            return set(filter(PART.fullmatch, names))
        if earlier is not None and not overwrite:
            keys = [key for key in {**record, **earlier} if earlier.get(key) != record.get(key)]
            problem = f"it holds a job that differs in its {', '.join(keys)}"
            raise InputError(f"{self.location}: {problem}; repeat its command, or add --overwrite")
        return set()

    def begin(self, record: dict[str, Any], kept: set[str]) -> None:
        names = self.names()
        # The mark of a finished job goes first, and its record last.
        self.remove(names & {SUCCESS})
        self.remove(names - kept - {SUCCESS, RECORD})
        if isinstance(self.filesystem, fs.LocalFileSystem):
            self.filesystem.create_dir(self.path)
        self.put(RECORD, json.dumps(record, indent=2).encode())

    def finish(self, parts: set[str]) -> None:
        names = self.names()
        if missing := parts - names:
            problem = f"{len(missing)} parts that the workers wrote are not there"
            raise InputError(f"{self.location}: {problem}; give a folder that all nodes share")
        self.remove({name for name in names if name.startswith(UNFINISHED_PREFIX)})
        self.put(SUCCESS, b"")

    def remove(self, names: set[str]) -> None:
        for name in names:
            self.filesystem.delete_file(f"{self.path}/{name}")
