"""The private memory of the installed service, under Wine."""

import contextlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from product import MB, Stage, ticks_at
from support.process import run, wait_until
from support.service import FOLDER
from support.target import WINVITALS, host_path

TICKS = 8  # Past the history's first write, and the second reading of what is read each minute.


def private_bytes_and_threads() -> list[tuple[int, int]]:
    """Of each process that runs the installed executable."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (folder / "cmdline").read_bytes().startswith(FOLDER.encode()):
                status = (folder / "status").read_text()
                kib, threads = re.findall(r"(?:RssAnon|Threads):\s*(\d+)", status)
                found.append((int(kib) * 1024, int(threads)))
    return found


def service() -> Iterator[tuple[str, str, str, None]]:
    with Stage() as stage:
        receiver = stage.receiver()
        config = Path(stage.enter_context(tempfile.TemporaryDirectory()), "winvitals.json")
        config.write_text(json.dumps({"sinks": [receiver.sink()]}))
        stage.callback(shutil.rmtree, host_path(FOLDER), ignore_errors=True)
        run(WINVITALS, "install", "--config", config)
        stage.callback(run, WINVITALS, "uninstall")
        run(WINVITALS, "start")
        wait_until(lambda: ticks_at(receiver) >= TICKS, f"{TICKS} ticks", timeout=600)
        processes = private_bytes_and_threads()
    assert len(processes) >= 2, processes
    private_bytes, threads = map(sum, zip(*processes))
    yield (
        "Private memory of the installed service and its workers, default config",
        "",
        f"**{private_bytes / MB:.1f} MB** in {len(processes)} processes, with {threads} threads",
        None,
    )
