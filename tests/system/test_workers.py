"""Real worker processes that hang, crash, leak and write nonsense."""

import re
import uuid

from support import SystemTest, program, target_path, wait_until
from support.workers import MARK, workers_of

AGENT = program("faulty_agent")
OK, HUNG, CRASHED, LATE = 1, 4, 5, 7
UP = "winvitals.collector.up"


class Workers(SystemTest):
    def launch(self, fault, *arguments, timeout="2s"):
        """Starts an agent whose collector `first` meets the fault while self.switch exists."""
        self.switch = self.folder / "fault"
        self.switch.touch()
        self.request = f"faulty {fault} {target_path(self.switch)}"
        self.mark = uuid.uuid4().hex
        self.sink = self.receiver()
        settings = {
            "interval": "200ms",
            "sinks": [self.sink.sink()],
            "collectors": {
                "first": {"ask": [self.request], "timeout": timeout},
                "second": {"ask": ["sound fine"]},
            },
        }
        environment = {MARK: self.mark}
        self.agent = self.start_agent(settings, *arguments, executable=AGENT, env=environment)

    def workers(self):
        return workers_of(AGENT, self.mark)

    def wait_until_hanging(self):
        wait_until(lambda: self.switch.read_text() == "hanging", "the worker to hang")

    def wait_for_no_workers(self):
        wait_until(lambda: not self.workers(), "the workers to be gone")

    def check_fault_and_recovery(self, fault, status):
        self.launch(fault)
        self.sink.wait_for("test.status", value=status, request=self.request, count=2)
        self.sink.clear()
        self.sink.wait_for("test.size", value=37, request="sound fine", count=3)
        self.assertEqual({0}, {metric.value for metric in self.sink.wait_for(UP, collector="first")})
        self.switch.unlink()
        self.sink.wait_for("test.size", value=37, request=self.request)
        self.sink.wait_for(UP, value=1, collector="first")
        self.agent.wait_for_output(f"resolved: {self.request}")
        self.assertEqual(1, len(re.findall("warning: .*it is set aside", self.agent.stderr)))
        self.assertIn(f"warning: {self.request}", self.agent.stderr)

    def test_a_hang_is_set_aside_and_recovers(self):
        self.check_fault_and_recovery("hang", HUNG)
        wait_until(lambda: len(self.workers()) == 1, "the spare workers to retire")

    def test_healthy_requests_lose_no_tick_to_slow_hung_and_crashing_ones(self):
        switch = self.folder / "fault"
        switch.touch()
        faults = ["hang"] * 3 + ["crash"] * 2 + ["slow"] * 6
        bad = [f"faulty {fault}#{n} {target_path(switch)}" for n, fault in enumerate(faults)]
        sink = self.receiver()
        collectors = {
            "first": {"ask": bad + ["faulty fine"], "timeout": "1h"},
            "second": {"ask": ["sound fine"]},
        }
        settings = {"interval": "3s", "sinks": [sink.sink()], "collectors": collectors}
        agent = self.start_agent(settings, "--count", "6", executable=AGENT)
        self.assertEqual(0, agent.wait())
        sink.close()
        # The first ticks find out who is who, which takes as long as this host needs to start them.
        for request in ["sound fine", "faulty fine"]:
            self.assertEqual([OK] * 3, sink.values("test.status", request=request)[3:], request)
        for request in bad[5:]:
            self.assertIn(OK, sink.values("test.status", request=request)[3:], request)
        for request in bad[:5]:
            self.assertIn(f"warning: {request}", agent.stderr)
        self.assertEqual(2, agent.stderr.count("set aside"))
        self.assertNotIn("fine does not", agent.stderr)

    def test_a_fault_among_requests_that_are_sent_together_is_blamed_on_no_other(self):
        faults = {"slow": OK, "crash": CRASHED, "hang": LATE}
        switches = {fault: self.folder / fault for fault in faults}
        bad = {fault: f"sound {fault} {target_path(switches[fault])}" for fault in faults}
        good = [f"sound fine#{n}" for n in range(6)]
        sink = self.receiver()
        ask = good[:3] + list(bad.values()) + good[3:]
        collectors = {"first": {"ask": ask, "timeout": "1h"}}
        agent = self.start_agent(
            {"interval": "3s", "sinks": [sink.sink()], "collectors": collectors}, executable=AGENT
        )
        sink.wait_for(UP, count=2, collector="first")
        for fault, status in faults.items():
            switches[fault].touch()
            sink.clear()
            sink.wait_for("test.status", value=status, request=bad[fault], count=2)
            switches[fault].unlink()
            for request in good:
                sink.wait_for("test.size", value=37, request=request)
        self.assertIn(f"warning: {bad['crash']}", agent.stderr)
        self.assertIn(f"warning: {bad['hang']}", agent.stderr)
        self.assertNotRegex(agent.stderr, "warning: sound (fine|slow)")

    def test_the_agents_own_slowness_counts_against_no_request(self):
        switch = self.folder / "fault"
        switch.touch()
        sink = self.receiver()
        first = {"ask": [f"here slow {target_path(switch)}", "sound fine"]}
        settings = {"interval": "500ms", "sinks": [sink.sink()], "collectors": {"first": first}}
        self.start_agent(settings, executable=AGENT)
        sink.wait_for("test.size", value=37, request="sound fine", count=3)

    def test_half_an_answer_is_a_hang(self):
        self.check_fault_and_recovery("half", HUNG)

    def test_a_crash_is_set_aside_and_recovers(self):
        self.check_fault_and_recovery("crash", CRASHED)

    def test_an_exit_is_a_crash(self):
        self.check_fault_and_recovery("exit", CRASHED)

    def test_a_flood_of_nonsense_ends_the_worker(self):
        self.check_fault_and_recovery("flood", CRASHED)

    def test_a_flood_of_valid_frames_ends_the_worker(self):
        self.launch("chatter", timeout="1h")
        self.sink.wait_for("test.status", value=CRASHED, request=self.request)

    def test_an_answer_to_another_request_is_not_believed(self):
        self.check_fault_and_recovery("stray", CRASHED)

    def test_what_a_source_prints_goes_nowhere(self):
        self.launch("print")
        self.sink.wait_for("test.size", value=37, request=self.request, count=2)
        self.assertNotIn("xxx", self.agent.stdout + self.agent.stderr)

    def test_a_large_answer_arrives_whole(self):
        sink = self.receiver()
        settings = {"sinks": [sink.sink()], "collectors": {"first": {"ask": ["sound large"]}}}
        self.start_agent(settings, executable=AGENT)
        sink.wait_for("test.size", value=20 * 1024 * 1024)

    def test_a_leaking_worker_is_replaced(self):
        self.launch("leak")
        self.agent.wait_for_output(f"{self.request} leaks")
        self.sink.wait_for("winvitals.collector.errors", value=1, collector="first", count=2)
        self.assertEqual(1, self.agent.stderr.count(f"{self.request} leaks"))

    def test_a_stop_does_not_wait_for_a_hung_worker(self):
        self.launch("hang", timeout="1h")
        self.wait_until_hanging()
        self.assertTrue(self.workers())
        self.agent.interrupt()
        self.assertEqual(0, self.agent.wait())
        self.wait_for_no_workers()

    def test_a_killed_agent_leaves_no_worker(self):
        self.launch("hang", timeout="1h")
        self.wait_until_hanging()
        self.assertTrue(self.workers())
        self.agent.kill()
        self.wait_for_no_workers()

    def test_a_counted_run_has_exactly_that_many_ticks_whatever_hangs(self):
        self.launch("hang", "--count", "5", timeout="1h")
        self.assertEqual(0, self.agent.wait())
        self.sink.close()
        self.assertEqual([1] * 5, self.sink.values("winvitals.running"))
        self.assertEqual([0] * 5, self.sink.values(UP, collector="first"))
        self.assertEqual([1, 2, 3, 4, 5], self.sink.values("test.samples", collector="second"))
        self.wait_for_no_workers()
