"""What another tool wrote comes back from `extract` and `sql` with the values that it had."""

from random import Random

import duckdb
import pyarrow.parquet as pq
import pytest
from conftest import PROJECT, run
from random_tables import TOOLS, random_table

import gner_pipe

FAULTS = PROJECT / "tests/data/faults"
RULES_ALONE = ["--no-model", "--patterns=email"]


def write(tool, table, layout, path):
    if layout == "folder":
        path.mkdir()
        for start in range(0, len(table), 8):
            tool.write(table.slice(start, 8), path / f"{start:02}.parquet", [])
    else:
        tool.write(table, path, ["lang", "year"] if layout == "partitions" else [])


def values(table, names):
    """In the order of `number`, since partitions change the order."""
    rows = table.select(names).to_pylist()
    return sorted(rows, key=lambda row: row["number"])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("layout", ["file", "folder", "partitions"])
@pytest.mark.parametrize("tool_name", TOOLS)
def test_a_random_table_is_unchanged(tool_name, layout, seed, tmp_path):
    tool, source = TOOLS[tool_name], tmp_path / "in.parquet"
    write(tool, random_table(Random(f"{tool_name} {layout} {seed}")), layout, source)
    expected = tool.read(source)
    run("extract", source, "-o", tmp_path / "job", *RULES_ALONE)
    run("sql", "FROM t", "-t", f"t={source}", "-o", tmp_path / "queried.parquet")
    names = expected.column_names
    for output in ["job", "queried.parquet"]:
        assert values(tool.read(tmp_path / output), names) == values(expected, names), output
    from_python = gner_pipe.extract(source, no_model=True, patterns=["email"])
    # pyarrow has no Python objects for DuckDB's intervals.
    names = [name for name in names if (tool_name, name) != ("duckdb", "lapse")]
    assert values(from_python, names) == values(
        pq.read_table(tmp_path / "job", columns=names), names
    )


def test_duckdb_reads_back_its_values_and_types_but_for_the_column_that_is_refused(tmp_path):
    source = FAULTS / "duckdb-types.parquet"
    assert "`iv`" in run("extract", source, "-o", tmp_path / "job", status=1).stderr
    names = [name for name in duckdb.read_parquet(str(source)).columns if name not in ["id", "iv"]]
    keep = "--keep-columns=" + ",".join(name for name in names if name != "text")
    run("extract", source, "-o", tmp_path / "extracted.parquet", keep, *RULES_ALONE)
    table = ["-t", f"t={source}", "-o", tmp_path / "queried.parquet"]
    assert "`iv`" in run("sql", "FROM t", *table, status=1).stderr
    run("sql", "SELECT * EXCLUDE (iv) FROM t", *table)

    def described(path):
        cells = ", ".join(f'typeof("{name}"), "{name}"::text' for name in names)
        return duckdb.read_parquet(str(path)).select(cells).fetchall()

    assert described(tmp_path / "extracted.parquet") == described(source)
    assert described(tmp_path / "queried.parquet") == described(source)
