"""The headline: the agent with its default config and its history, under Wine and in real time."""

import contextlib
import ctypes
import json
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from product import BASELINE, MB, Stage, cpu_ns_of, fill_with_processes, ticks_at
from support.process import wait_until
from support.target import program

INTERVAL_MS = 10000
TICKS = 30  # Five minutes, in which everything that is read seldom is read once.
COPIES = 4  # Of each program, since two of the same differ by up to a tenth.
OUTAGE_COLLECTORS = ("events", "certificates", "ports", "os", "tasks", "textfile")
PR_SET_CHILD_SUBREAPER = 36


class Agent:
    """Runs under a name of its own, by which its workers are found, also after they have ended."""

    def __init__(self, stage: Stage, name: str, without: tuple[str, ...] = ()) -> None:
        self._name = f"{name}.exe"
        self._receiver = stage.receiver()
        self.history = Path(stage.enter_context(tempfile.TemporaryDirectory()), "history")
        executable = self.history.with_name(self._name)
        shutil.copy(program("bench_recording"), executable)
        config = self.history.with_name("winvitals.json")
        settings = {"sinks": [self._receiver.sink()], "collectors": dict.fromkeys(without, False)}
        # The host's name sets the phase of the ticks, and those of two agents should not meet.
        config.write_text(json.dumps({"hostname": name, **settings}))
        self._process = stage.start(executable, config, self.history, 1)

    def ticks(self) -> int:
        assert self._process.running, self._process.describe()
        return int(ticks_at(self._receiver))

    def cpu_ns(self) -> int:
        total = 0
        for file in Path("/proc").glob("[0-9]*/comm"):
            with contextlib.suppress(OSError):
                if file.read_text().strip() == self._name:
                    total += cpu_ns_of(int(file.parent.name))
        assert total > 0, f"no process is named {self._name}; Linux keeps 15 characters"
        return total

    def private_bytes(self) -> list[int]:
        return list(self._process.private_bytes())


class Floor:
    def __init__(self, stage: Stage) -> None:
        self._receiver = stage.receiver()
        self._process = stage.start(BASELINE, "floor", self._receiver.port, INTERVAL_MS)

    def ticks(self) -> int:
        return len(self._receiver.datagrams)

    def cpu_ns(self) -> int:
        return int(self._process.cpu_ns())


def tick_ms_of(runners: list[Agent | Floor], meanwhile: Callable[[], None]) -> list[float]:
    """Each is marked just after one of its own ticks, and again TICKS later."""
    starts = [each.ticks() + 1 for each in runners]
    marks: list[list[tuple[int, int]]] = [[] for _ in runners]
    while any(len(own) < 2 for own in marks):
        for each, start, own in zip(runners, starts, marks):
            if len(own) < 2 and each.ticks() >= start + TICKS * len(own):
                own.append((each.ticks(), each.cpu_ns()))
        meanwhile()
        time.sleep(0.25)
    return [(last[1] - first[1]) / (last[0] - first[0]) / 1e6 for first, last in marks]


def agent() -> Iterator[tuple[str, str, str, bool | None]]:
    with Stage() as stage:
        # Wine's processes are orphans. As ours they stay, with their CPU time, until we end.
        prctl = ctypes.CDLL(None).prctl
        counting = stage.receiver()
        stage.start(BASELINE, "floor", counting.port, 500)
        wait_until(lambda: counting.datagrams, "the floor")
        assert prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
        stage.callback(prctl, PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
        runners: list[Agent | Floor] = []
        for copy in range(COPIES):
            whole = Agent(stage, f"wv_whole{copy}")
            runners += [Floor(stage), whole, Agent(stage, f"wv_fewer{copy}", OUTAGE_COLLECTORS)]
            time.sleep(1)  # Sets the floors' ticks apart.
        for each in runners:
            wait_until(lambda: each.ticks() >= 3, "three ticks")
        processes = fill_with_processes(stage, counting)()
        memory: dict[int, list[list[int]]] = {}
        costs = tick_ms_of(
            runners, lambda: memory.setdefault(whole.ticks(), []).append(whole.private_bytes())
        )
        assert any(b"commit_bytes" in path.read_bytes() for path in whole.history.glob("*.wvh"))

    floor_ms, whole_ms, fewer_ms = (statistics.mean(costs[kind::3]) for kind in range(3))
    yield (
        f"CPU for a tick: {processes} processes, every default collector and the history",
        "at most 1.6 × the floor",
        f"**{whole_ms / floor_ms:.2f} ×** ({whole_ms:.1f} ms against {floor_ms:.1f} ms)",
        whole_ms / floor_ms <= 1.6,
    )
    yield (
        "What " + ", ".join(f"`{name}`" for name in OUTAGE_COLLECTORS) + " add to it",
        "at most 10%",
        f"**{whole_ms / fewer_ms - 1:.0%}** (to {fewer_ms:.1f} ms)",
        whole_ms / fewer_ms <= 1.1,
    )
    # The last tick was not watched to its end.
    resting = max((samples[-1] for samples in list(memory.values())[:-1]), key=sum)
    peak = max((sample for samples in memory.values() for sample in samples), key=sum)
    yield (
        "Private memory of that agent and its workers",
        "at most 8 MB",
        f"**{sum(resting) / MB:.1f} MB** in {len(resting)} processes",
        sum(resting) <= 8 * MB,
    )
    yield (
        "The same at its peak, within a tick",
        "",
        f"**{sum(peak) / MB:.1f} MB** in {len(peak)} processes",
        None,
    )
