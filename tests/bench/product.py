"""Benchmarks of the Windows executable, under Wine. They yield rows as those of native.py do."""

import collections
import contextlib
import json
import re
import statistics
import struct
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from support.process import Background, wait_until
from support.receiver import Receiver
from support.target import DATA, WINVITALS, program, target_path

BASELINE = program("bench_baseline")
LOADED = program("bench_loaded")
NAME_TABLE = DATA / "names" / "iis-server-009.multisz"
MB = 1e6

HEARTBEAT = b"winvitals.running"
SERIES = 10000  # Those of bench_loaded's object.
READ_ALL = {"counters": {"read": ["\\Bench(*)\\*"]}}

PROCESSES = 100
TICK_MS = 500
TICKS = 50
STARTS = 7
RECORDER_TICKS = 360
DELIVERY_TICKS = 3


def cpu_ns_of(pid: int) -> int:
    return time.clock_gettime_ns(~pid << 3 | 2)  # As clock_getcpuclockid makes it.


class Family(Background):
    """A program and all that it starts, which Linux does not list as its children."""

    def __init__(self, executable, *arguments, env=None):
        self._mark = uuid.uuid4().hex
        super().__init__(executable, *arguments, env={"BENCH_FAMILY": self._mark, **(env or {})})

    def _read_all(self, pattern):
        """For each member, the texts of its files in /proc that match."""
        members = []
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if self._mark.encode() in (folder / "environ").read_bytes():
                    members.append([file.read_text() for file in folder.glob(pattern)])
        assert self.running, self.describe()
        return members

    def cpu_ns(self):
        threads = sum(self._read_all("task/*/schedstat"), [])
        return sum(int(text.split()[0]) for text in threads)

    def own_use(self) -> tuple[int, int]:
        """Without workers: CPU time, with that of threads that have ended, and private bytes."""
        pid = self.process.pid
        (kib,) = re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        return cpu_ns_of(pid), int(kib) * 1024

    def private_bytes(self):
        """One figure for each process."""
        texts = sum(self._read_all("status"), [])
        return [int(kib) * 1024 for text in texts for kib in re.findall(r"RssAnon:\s*(\d+)", text)]


class Stage(contextlib.ExitStack):
    """Starts programs and receivers, and ends them all together."""

    def receiver(self, format="json", **options):
        return self.enter_context(Receiver(format, **options))

    def start(self, executable, *arguments, env=None):
        return self.enter_context(Family(executable, *arguments, env=env))

    def agent(self, receivers, *flags, executable=WINVITALS, env=None, **settings):
        config = Path(self.enter_context(tempfile.TemporaryDirectory()), "winvitals.json")
        config.write_text(json.dumps({"sinks": [each.sink() for each in receivers], **settings}))
        return self.start(executable, "run", "--config", config, *flags, env=env)


def ticks_at(receiver):
    return sum(HEARTBEAT in datagram for datagram in list(receiver.datagrams))


def next_of(count):
    """Waits until count() has just risen, and returns it."""
    before = count()
    wait_until(lambda: count() > before, "another tick")
    return count()


def fill_with_processes(stage: Stage, bare: Receiver) -> Callable[[], int]:
    """Makes up PROCESSES with sleeping ones. Returns what counts them, by the floor's datagrams."""

    def listed() -> int:
        return int(struct.unpack("<I", bare.datagrams[next_of(lambda: len(bare.datagrams)) - 1])[0])

    stage.start(BASELINE, "crowd", PROCESSES - listed())
    wait_until(lambda: listed() >= PROCESSES, f"{PROCESSES} processes", timeout=600)
    return listed


def tick():
    variants = {
        "the default `watch`": {},
        "all watched": {"watch": ["*"]},
    }
    with Stage() as stage:
        bare = stage.receiver()
        runners = [
            (stage.start(BASELINE, "floor", bare.port, TICK_MS), lambda: len(bare.datagrams))
        ]
        for settings in variants.values():
            receiver = stage.receiver()
            agent = stage.agent(
                [receiver], "--only", "processes", interval=f"{TICK_MS}ms", **settings
            )
            runners.append((agent, lambda receiver=receiver: ticks_at(receiver)))
        for _, count in runners:
            next_of(count)
        listed = fill_with_processes(stage, bare)
        time.sleep(2)
        before = [(next_of(count), family.cpu_ns()) for family, count in runners]
        time.sleep(TICKS * TICK_MS / 1000)
        after = [(next_of(count), family.cpu_ns()) for family, count in runners]
        processes = listed()
    floor, *agents = ((b[1] - a[1]) / (b[0] - a[0]) / 1e6 for a, b in zip(before, after))
    for what, agent_ms in zip(variants, agents):
        yield (
            f"CPU for a tick of `processes`: {processes} processes, {what}",
            "at most 1.25 × the floor",
            f"**{agent_ms / floor:.2f} ×** ({agent_ms:.1f} ms against {floor:.1f} ms)",
            agent_ms / floor <= 1.25,
        )


def highest_memory(families, receiver):
    """Each family's highest sum, and its parts, from the second tick to the fourth."""
    wait_until(lambda: ticks_at(receiver) >= 2, "two ticks")
    highest = [[] for _ in families]
    while ticks_at(receiver) < 4:
        highest = [max(old, new.private_bytes(), key=sum) for old, new in zip(highest, families)]
        time.sleep(0.2)
    return highest


def memory():
    with Stage() as stage:
        receiver, busy_receiver = stage.receiver(), stage.receiver()
        families = [stage.start(BASELINE, "pair"), stage.agent([receiver])]
        if NAME_TABLE.exists():
            families.append(
                stage.agent(
                    [busy_receiver],
                    executable=LOADED,
                    env={"BENCH_NAMES": target_path(NAME_TABLE)},
                    max_series=2 * SERIES,
                    collectors=READ_ALL,
                )
            )
        pair, default, *loaded = highest_memory(families, receiver)
    assert len(pair) == 2 and len(default) >= 2, (pair, default)

    def figure(parts):
        return (
            f"**{sum(parts) / sum(pair):.2f} ×** ({sum(parts) / MB:.1f} MB in {len(parts)} "
            f"processes against {sum(pair) / MB:.1f} MB)"
        )

    yield (
        "Private memory of agent and workers, default config",
        "at most 1.33 × an idle libuv pair",
        figure(default),
        3 * sum(default) <= 4 * sum(pair),
    )
    assert not loaded or len(bench_series(busy_receiver)) == SERIES
    yield (
        "The same with 10,127 counter names and 10,000 more series",
        "",
        figure(loaded[0]) if loaded else f"skipped: there is no {NAME_TABLE}",
        None,
    )


def size():
    bytes_ = WINVITALS.stat().st_size
    yield ("`winvitals.exe`", "at most 1.25 MB", f"**{bytes_ / MB:.3f} MB**", bytes_ <= 1.25 * MB)


def bench_series(receiver):
    """How often each series of bench_loaded's object arrived."""
    return collections.Counter(
        (metric.name, metric.labels["instance"])
        for metric in receiver.metrics
        if metric.name.startswith("windows.perf.bench.")
    )


def delivery():
    with Stage() as stage:
        receivers = [stage.receiver(format, buffer_size=None) for format in ("json", "dogstatsd")]
        flags = ["--only", "counters", "--count", DELIVERY_TICKS]
        agent = stage.agent(
            receivers, *flags, executable=LOADED, max_series=2 * SERIES, collectors=READ_ALL
        )
        assert agent.wait() == 0, agent.describe()
    expected = DELIVERY_TICKS * SERIES
    for receiver in receivers:
        arrived = sum(min(count, DELIVERY_TICKS) for count in bench_series(receiver).values())
        yield (
            f"10,000 series a tick as `{receiver.format}`, to a default socket buffer",
            "none lost",
            f"**{expected - arrived:,}** of {expected:,} lost",
            arrived == expected,
        )


def seconds_to_first_datagram(launch):
    with Stage() as stage:
        receiver = stage.receiver()
        began = time.monotonic()
        child = launch(stage, receiver)
        while not receiver.datagrams:
            assert child.running, child.describe()
            time.sleep(0.002)
        return time.monotonic() - began


def start():
    launches = (
        lambda stage, receiver: stage.agent([receiver]),
        lambda stage, receiver: stage.start(BASELINE, "floor", receiver.port, 1000),
    )
    turns = [[seconds_to_first_datagram(launch) for launch in launches] for _ in range(STARTS)]
    agent, floor = map(statistics.median, zip(*turns))
    yield (
        "From the start to the first batch, default config",
        "under 1 s",
        f"**{agent:.2f} s** (the floor: {floor:.2f} s)",
        agent < 1,
    )


def recorder() -> Iterator[tuple[str, str, str, bool]]:
    with Stage() as stage:
        folder = Path(stage.enter_context(tempfile.TemporaryDirectory()))
        runners = []
        for is_on in (False, True):
            receiver = stage.receiver()
            config = folder / f"{is_on}.json"
            settings = {"sinks": [receiver.sink()], "interval": f"{TICK_MS}ms", "history": is_on}
            config.write_text(json.dumps(settings))
            agent = stage.start(program("bench_recording"), config, folder / "history", 20)
            runners.append((agent, lambda receiver=receiver: ticks_at(receiver)))
        bare = stage.receiver()
        stage.start(BASELINE, "floor", bare.port, TICK_MS)
        fill_with_processes(stage, bare)
        filled = runners[1][1]()
        wait_until(lambda: runners[1][1]() >= filled + 30, "30 ticks", timeout=600)

        def mark() -> list[tuple[int, ...]]:
            return [(next_of(count), own.cpu_ns(), *own.own_use()) for own, count in runners]

        before = mark()
        time.sleep(RECORDER_TICKS * TICK_MS / 1000)
        after = mark()
        written = b"".join(path.read_bytes() for path in (folder / "history").glob("*.wvh"))
    assert written.count(b"commit_bytes") >= RECORDER_TICKS // 10

    def tick_ms(runner: int, column: int) -> float:
        a, b = before[runner], after[runner]
        return (b[column] - a[column]) / (b[0] - a[0]) / 1e6

    whole_ms, off_ms, on_ms = tick_ms(0, 1), tick_ms(0, 2), tick_ms(1, 2)
    share = (on_ms - off_ms) / whole_ms
    yield (
        f"CPU that the history adds to a tick of the default collectors, {PROCESSES} processes",
        "at most 5%",
        f"**{share:.1%}** ({on_ms - off_ms:.2f} ms to {whole_ms:.1f} ms)",
        share <= 0.05,
    )
    added = (after[1][3] - after[0][3]) / MB
    yield ("Private memory that it adds", "at most 0.5 MB", f"**{added:.2f} MB**", added <= 0.5)
