"""delta-rs's side of the races: peer.py checkpoint|vacuum TABLE, or append TABLE COMMITS."""

import json
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, write_deltalake


def append(uri: str, commits: int) -> None:
    """Appends ten rows at a time, as appendRows in commits.go does."""
    at = datetime(2023, 1, 1, tzinfo=UTC)
    same = {"account": 7, "at": at, "price": 9.5, "item": "item", "day": at.date()}
    rows = pa.Table.from_pylist([{"id": i, **same} for i in range(10)])
    patient = CommitProperties(max_commit_retries=10_000)
    print("ready", flush=True)
    sys.stdin.read()
    table = DeltaTable(uri)
    for _ in range(commits):
        write_deltalake(table, rows, mode="append", commit_properties=patient)
    print("done", flush=True)


def checkpoint(uri: str) -> dict[str, int]:
    table = DeltaTable(uri, without_files=True)
    table.create_checkpoint()
    return {"version": json.loads(Path(uri, "_delta_log/_last_checkpoint").read_text())["version"]}


def vacuum(uri: str) -> dict[str, int]:
    """Only a full vacuum finds files that the log has forgotten, as deltactl's does."""
    return {"deletedFiles": len(DeltaTable(uri, skip_stats=True).vacuum(dry_run=False, full=True))}


def megabytes(name: str) -> float:
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields[name].split()[0]) / 1024


def measure(task: Callable[[str], dict[str, int]], uri: str) -> None:
    """Leaves the interpreter and its imports out of both time and memory."""
    idle, start = megabytes("VmRSS"), time.perf_counter()
    answer = task(uri)
    print("cost", time.perf_counter() - start, megabytes("VmHWM") - idle, file=sys.stderr)
    print(json.dumps(answer))


if __name__ == "__main__":
    if sys.argv[1] == "append":
        append(sys.argv[2], int(sys.argv[3]))
    else:
        measure({"checkpoint": checkpoint, "vacuum": vacuum}[sys.argv[1]], sys.argv[2])
