"""The real service, through the real service control manager."""

import json

from support import UNDER_WINE, program, target_path, wait_until
from support.service import ServiceTest, processes_only

THREADS = "system.processes.threads"
CPU = "system.processes.cpu.pct"
AGE = "system.processes.run_time.min"


class Running(ServiceTest):
    def check_cpu_of(self, spinner, receiver):
        """100% of a core where one is free. On a busy machine, the spinner knows what it got."""
        spinner.send("\n")
        spinner.wait_for_output("used")
        used = float(spinner.stdout.split()[-1])
        seen = len(receiver.find(CPU, process_name="spin"))
        percents = [m.value for m in receiver.wait_for(CPU, seen + 3, process_name="spin")]
        ages = [m.value for m in receiver.wait_for(AGE, seen + 4, process_name="spin")]
        reported = sum(p / 100 * (b - a) for p, a, b in zip(percents, ages, ages[1:]))
        self.assertAlmostEqual(used, reported, delta=0.1 * used)

    def test_a_program_with_37_threads_is_reported_as_37_until_the_service_stops(self):
        self.start(program("hold_threads"), 37).wait_for_output("ready")
        spinner = self.start(program("spin"), 1000)
        spinner.wait_for_output("ready")
        receiver = self.receiver()
        settings = processes_only(receiver, watch=["hold_threads", "spin"], log={"file": True})
        config = self.write_config(settings, "配置 100%1.json")
        installed = self.winvitals("install", "--config", config)
        self.assertIn(f"Metrics go to {receiver.address} (json)", installed.stdout)
        self.assertEqual(self.service_status(status=1)["state"], "stopped")
        self.winvitals("start")
        receiver.wait_for(THREADS, count=5, process_name="hold_threads")
        self.check_cpu_of(spinner, receiver)

        status = wait_until(lambda: (s := self.service_status())["healthy"] and s, "good health")
        self.assertEqual(status["config"], target_path(config))
        self.assertEqual(status["version"], receiver.find("winvitals.running")[0].labels["version"])
        (collector,) = status["collectors"]
        self.assertEqual((collector["name"], collector["state"]), ("processes", "up"))
        self.assertGreater(collector["series"], 0)
        (sink,) = status["sinks"]
        self.assertEqual((sink["name"], sink["state"]), (receiver.address, "sending"))
        self.assertGreater(sink["sent"], 5)
        text = self.winvitals("status", status=None).stdout
        self.assertIn(f"Config   {target_path(config)}\n", text)
        self.assertRegex(text, r"\nprocesses +(up|down) +\d+\.\d +\d+ ")

        self.assertGreater(self.count_processes("winvitals"), 0)
        self.winvitals("stop")
        wait_until(lambda: self.count_processes("winvitals") == 0, "its processes to end")
        stopped = self.service_status(status=1)
        self.assertEqual((stopped["state"], stopped.get("collectors")), ("stopped", None))
        self.assertEqual(set(receiver.values(THREADS, process_name="hold_threads")), {37})
        whole_run = r"(?s)started with .*配置 100%1\.json.*info: stopped\n$"
        self.assertRegex(self.service_log(), whole_run)

        self.winvitals("uninstall")
        absent = self.service_status(status=1)
        self.assertEqual(absent["state"], "not_installed")
        self.assertTrue(absent["last_error"].endswith("run `winvitals install`"))
        self.assertIn("not installed", self.winvitals("start", status=1).stderr)

    def test_a_service_with_a_broken_config_does_not_start_and_says_why(self):
        config = self.write_config(processes_only(self.receiver()))
        self.winvitals("install", "--config", config)
        config.write_text('{\n  "intervall": 5\n}')
        for command, status in (("start", 2), ("status", 1)):
            reason = self.winvitals(command, status=status).stderr
            self.assertRegex(reason, r"winvitals\.json, line 2.*intervall")
        self.assertIn("not running", self.winvitals("reload", status=1).stderr)

        self.write_config(processes_only(self.receiver()))
        self.winvitals("start")
        self.winvitals("stop")
        self.assertNotIn("intervall", self.winvitals("status", status=1).stderr)

    def test_with_the_default_collectors_it_is_healthy_and_keeps_no_console_host(self):
        consoles = self.count_processes("conhost")
        self.start_service({"interval": "1s", "sinks": [self.receiver().sink()]})
        states = set()

        def all_up():
            rows = self.service_status()["collectors"]
            states.update((row["name"], row["state"], row["last_error"]) for row in rows)
            return all(row["state"] == "up" for row in rows)

        wait_until(all_up, lambda: f"every collector to be up; saw {states}")
        self.assertIn("services", {name for name, _, _ in states})
        wait_until(lambda: self.count_processes("conhost") <= consoles, "no new conhost.exe")
        if UNDER_WINE:  # Windows adds threads of its own, to load DLLs.
            agent = self.service_status()["pid"]
            prober = self.start(program("footprints"), agent)
            prober.send("\n")
            prober.wait_for_output("]\n")
            threads = {row[1] for row in json.loads(prober.stdout) if row[0] != agent}
            self.assertEqual(threads, {1}, "libuv starts a thread in a worker that has a console")

    def test_status_fails_while_a_sink_is_down(self):
        closed = self.receiver()
        closed.close()
        self.start_service(processes_only(closed))

        def refused():
            result = self.winvitals("status", "--format", "json", status=None)
            (sink,) = json.loads(result.stdout)["sinks"]
            return sink["state"] == "down" and (result.returncode, bool(sink["last_error"]))

        self.assertEqual(wait_until(refused, "the sink to be down"), (1, True))

    def test_the_service_command_is_not_for_a_console(self):
        self.assertIn("winvitals run", self.winvitals("service", status=2).stderr)


class Reloading(ServiceTest):
    def test_a_strict_status_fails_on_a_changed_file_a_warning_and_a_refused_reload(self):
        settings = processes_only(self.receiver(), log={"file": True})
        self.start_service(settings)

        def status(*options):
            """Once it is healthy, so that a late sample decides nothing."""

            def healthy():
                result = self.winvitals("status", "--format", "json", *options, status=None)
                answer = json.loads(result.stdout)
                return answer["healthy"] and (result.returncode, answer)

            return wait_until(healthy, "good health")

        self.assertEqual(status("--strict")[0], 0)
        self.write_config({**settings, "watch": ["^shop$"]})
        code, answer = status("--strict")
        self.assertEqual((code, answer["config_current"], answer["warnings"]), (1, False, []))
        self.assertIn("has changed", self.winvitals("status", status=None).stdout)

        self.assertRegex(self.winvitals("reload").stderr, r"warning: .*watch\[0\]")
        code, answer = status("--strict")
        self.assertEqual((code, answer["config_current"], len(answer["warnings"])), (1, True, 1))
        self.assertEqual(status()[0], 0)
        self.assertRegex(self.winvitals("status", status=None).stdout, r"\nWarning  .*watch\[0\]")
        wait_until(lambda: answer["warnings"][0] in self.service_log(), "the warning in the log")

        self.write_config(settings)
        self.winvitals("reload")
        self.write_config({**settings, "intervall": 1})
        self.winvitals("reload", status=2)
        self.write_config(settings)
        code, answer = status("--strict")
        self.assertEqual((code, answer["config_current"], answer["config_ok"]), (1, True, False))
        self.winvitals("reload")
        self.assertEqual(status("--strict")[0], 0)

    def test_reloads_under_load_lose_no_tick_and_no_rate(self):
        self.start(program("spin")).wait_for_output("ready")
        receiver = self.receiver()
        settings = processes_only(receiver, watch=["spin"], interval="1s", tags={"round": "0"})
        self.start_service(settings)
        receiver.wait_for(CPU)
        for number in range(1, 5):
            self.write_config({**settings, "tags": {"round": str(number)}})
            self.winvitals("reload")
            receiver.wait_for(THREADS, round=str(number))
        status = self.service_status()
        self.winvitals("stop")
        receiver.close()

        self.assertGreaterEqual(status["ticks"], status["uptime_seconds"] - 1)
        self.assertGreaterEqual(len(receiver.find("winvitals.running")), status["ticks"] - 1)
        # Only the very first sample has no earlier one to give a rate.
        samples = len(receiver.find(THREADS))
        self.assertEqual(len(receiver.find(CPU)), samples - 1)

    def test_a_suspect_outlives_reloads_of_a_file_saved_as_windows_editors_do(self):
        self.start(program("hold_threads"), 3, 50).wait_for_output("ready")
        receiver = self.receiver()
        settings = processes_only(receiver, interval="100ms")
        settings["collectors"] = {**settings["collectors"], "suspects": {"window": "2400ms"}}
        self.start_service(settings)
        leak = {"resource": "threads", "process_name": "hold_threads"}
        receiver.wait_for("windows.suspect.growth", **leak)
        for encoding in ("utf-16", "utf-8-sig"):
            tags = {"saved": f"{encoding} é日"}
            text = json.dumps({**settings, "tags": tags}, ensure_ascii=False, indent=2)
            self.write_config(text.replace("\n", "\r\n").encode(encoding))
            self.winvitals("reload")
            counts = receiver.wait_for("windows.suspect.count", count=3, **tags)
            # A new history would name nothing for its first twelve samples.
            growths = receiver.find("windows.suspect.growth", **leak, **tags)
            self.assertGreaterEqual(len(growths), len(counts) - 1)

    def test_a_broken_config_is_reported_and_the_old_one_keeps_running(self):
        receiver = self.receiver()
        settings = processes_only(receiver, tags={"config": "old"}, log={"file": True})
        config = self.start_service(settings)
        config.write_text('{\n  "tags": {"config": "new"},\n  "detail": "everything"\n}')
        reason = r"winvitals\.json, line 3.*detail"
        self.assertRegex(self.winvitals("reload", status=2).stderr, reason)
        self.assertRegex(self.service_log(), f"error: reload refused.*{reason}")
        receiver.wait_for("winvitals.config.ok", count=2, value=0, config="old")
        status = self.service_status()
        self.assertFalse(status["config_ok"])
        self.assertRegex(status["last_error"], reason)
        self.assertRegex(self.winvitals("status", status=None).stdout, reason)

        config.unlink()
        self.assertIn(target_path(config), self.winvitals("reload", status=2).stderr)

        other = self.receiver("dogstatsd")
        self.write_config({**settings, "sinks": [other.sink()]})
        self.assertIn(f"{other.address} (dogstatsd)", self.winvitals("reload").stdout)
        other.wait_for("winvitals.config.ok", value=1)
        self.assertEqual(self.service_status()["last_error"], None)
