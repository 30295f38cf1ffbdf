"""The MSI on a real Windows Server with IIS, from the cause to the metric at the receiver.

These tests change the machine, so they run only where WINVITALS_PACKAGES names a folder with
winvitals.msi and fails-on-purpose.msi, as in the workflow. docs/verification.md lists the
assumptions that they put to the test.
"""

import ctypes
import json
import os
import re
import shutil
import ssl
import time
from pathlib import Path
from xml.etree import ElementTree

from support import ROOT, WINVITALS, program, run, wait_until
from support.bindings import bind, bind_new_certificate
from support.http_server import HttpServer
from support.iis import ENDED_THREADS, HOST_CONFIG, Site, add_site, appcmd
from support.manual import blocks
from support.packages import ACTION_FAILED
from support.real_server import PACKAGES, ServerTest, raw_counter
from support.servers import free_port
from support.service import SERVICE_KEY
from support.shells import powershell

PERFLIB_KEY = r"HKLM\SOFTWARE\Microsoft\Windows NT\CurrentVersion\Perflib"


class Service(ServerTest):
    def test_every_default_collector_is_up_and_the_cross_checks_agree(self):
        Site(self).get()
        self.deploy()
        self.command("status", "--strict")
        findings = self.result("doctor", timeout=300, status=None)
        self.assertEqual([each for each in findings if each["result"] == "failed"], [])
        passed = {each["check"] for each in findings if each["result"] == "ok"}
        self.assertLessEqual({"snapshots against list", "counters against PDH"}, passed, findings)

    def test_windows_restarts_it_after_a_kill_and_it_counts_that_event_under_its_name(self):
        self.deploy()
        run("sc.exe", "config", "winvitals", "displayname=", "Not its name")
        self.forget_earlier("windows.events", kind="service_crash")
        pid = self.service_status()["pid"]
        run("taskkill", "/f", "/pid", pid)
        wait_until(lambda: self.service_status().get("pid", pid) != pid, "another process")
        self.assert_counted(1, "windows.events", kind="service_crash")
        crashed = self.metrics.find("windows.events.by_subject", kind="service_crash")
        self.assertEqual([each.labels["subject"] for each in crashed if each.value], ["winvitals"])

    def test_the_virtual_account_measures_and_keeps_a_history(self):
        self.deploy(ACCOUNT="virtual", TAGS="from:layer")
        for name in ("system.disk.total", "system.io.w_s", "windows.services.failed"):
            self.metrics.wait_for(name, **{"from": "layer"})
        self.command("reload")
        self.command("stop")
        self.assertIn("agent_started", [each["kind"] for each in self.result("why")["changes"]])

    def test_a_failed_upgrade_is_rolled_back(self):
        self.deploy(TAGS="run:first")
        before = self.registry(SERVICE_KEY), self.product_code()
        failing = Path(PACKAGES, "fails-on-purpose.msi")
        self.install(failing, status=ACTION_FAILED, ACCOUNT="virtual", TAGS="run:failed")
        self.assertEqual((self.registry(SERVICE_KEY), self.product_code()), before)
        self.metrics.clear()
        self.metrics.wait_for("winvitals.running", run="first")

    def test_paramchange_reloads_and_the_event_log_shows_the_words_of_a_refusal(self):
        self.deploy()
        (self.installed / "winvitals.json").write_text('{"intervall": "10s"}')
        run("sc.exe", "control", "winvitals", "paramchange")
        self.metrics.wait_for("winvitals.config.ok", value=0)
        (shown,) = blocks(ROOT / "docs" / "operating.md", "powershell")
        script = f"({shown.strip()}).Message"
        wait_until(lambda: "intervall" in powershell(script).stdout, "the event")

    def test_the_advised_commands_mend_a_config_that_users_own_and_can_write(self):
        self.deploy()
        config = self.installed / "winvitals.json"
        run("icacls", config, "/setowner", "*S-1-5-32-545")
        run("icacls", config, "/grant", "*S-1-5-32-545:M")
        advice = re.findall(r"`((?:takeown|icacls) .*?)`", self.command("reload", status=2).stderr)
        powershell("\n".join(advice))
        self.command("reload")

    def test_the_manuals_firewall_rule_is_accepted(self):
        (rule,) = blocks(ROOT / "docs" / "fleet.md", "bat")
        run(*rule.split())
        run("netsh", "advfirewall", "firewall", "delete", "rule", "name=winvitals")

    def test_a_token_is_protected_as_the_manual_says_and_no_proxy_sees_it(self):
        # The tunnel is asked for before the handshake, so this needs no certificate.
        proxy = HttpServer(tls=ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), is_proxy=True)
        self.addCleanup(proxy.close)
        self.deploy()
        (self.installed / "token.txt").write_text("Authorization: Bearer x\n")
        sink = {"url": "https://metrics.invalid/v1/metrics", "headers_file": "token.txt"}
        sink["proxy"] = f"127.0.0.1:{proxy.server_port}"
        (self.installed / "winvitals.json").write_text(json.dumps({"sinks": [sink]}))
        self.command("check", status=2)
        (protect,) = blocks(ROOT / "docs" / "http-sinks.md", "bat")
        run(*protect.split(), cwd=self.installed)
        self.command("reload")
        wait_until(lambda: proxy.tunnels, "a CONNECT")
        self.assertNotIn("Authorization", proxy.tunnels[0])

    def test_a_junction_is_refused_as_the_folder_of_layers(self):
        self.deploy()
        layers = self.installed / "winvitals.d"
        shutil.rmtree(layers, ignore_errors=True)
        (self.installed / "elsewhere").mkdir()
        run("cmd", "/c", "mklink", "/J", layers, self.installed / "elsewhere")
        self.addCleanup(layers.rmdir)
        self.assertIn("link", self.command("reload", status=2).stderr)


class Host(ServerTest):
    def test_process_v2_gives_the_threads_of_a_program_that_has_37(self):
        self.start(program("hold_threads"), 37).wait_for_output("ready")
        read = [{"path": r"\Process V2(hold_threads:*)\Thread Count", "metric": "test.threads"}]
        self.deploy({"counters": {"read": read}}, watch=["hold_threads"])
        self.metrics.wait_for("test.threads", value=37)
        self.metrics.wait_for("system.processes.threads", value=37)

    def test_a_share_turns_the_smb_set_on_and_remote_administration_is_no_session_host(self):
        self.assertEqual(powershell("(Get-SmbShare | ? { -not $_.Special }).Name").stdout, "")
        listed = json.loads(run(WINVITALS, "sets", "--format", "json").stdout)
        absent = {each["name"] for each in listed if each["state"] == "absent"}
        self.assertLessEqual({"smb", "rds"}, absent)
        run("net", "share", f"winvitalstest={self.folder}")
        self.addCleanup(run, "net", "share", "winvitalstest", "/delete")
        self.deploy()
        wait_until(lambda: any("smb" in each.name for each in self.metrics.metrics), "the set")

    def test_a_crash_is_counted_once(self):
        self.deploy()
        self.forget_earlier("windows.events", kind="app_crash")
        run("powershell", "-NoProfile", "[Environment]::FailFast('a test')", status=None)
        self.assert_counted(1, "windows.events", kind="app_crash")

    def test_why_names_a_new_service_and_not_its_command_line(self):
        self.deploy()
        run("sc.exe", "create", "winvitalstest", "binpath=", r"C:\absent.exe --password hunter2")
        self.addCleanup(run, "sc.exe", "delete", "winvitalstest")
        self.wait_for_change("service_installed", "winvitalstest")
        self.assertNotIn("hunter2", str(self.result("why")))

    def test_the_virtual_account_reads_bindings_and_one_to_the_central_store_is_left_out(self):
        bindings = bind_new_certificate(self, days=9)
        bind(self, "ccs", "18444")
        central = run("netsh", "http", "show", "sslcert", "ccs=18444").stdout
        self.assertNotRegex(central, "[0-9a-fA-F]{40}")
        self.deploy(ACCOUNT="virtual")
        for name in bindings:
            sent = self.metrics.wait_for("windows_certificate.days_remaining", binding=name)
            self.assertAlmostEqual(sent[0].value, 9, delta=0.1)
        named = {each.labels.get("binding", "") for each in self.metrics.metrics}
        self.assertEqual([name for name in named if "18444" in name], [])


class Web(ServerTest):
    def assert_failures_are_counted(self, site):
        self.forget_earlier("windows.aspnet.requests.failed", **site.tags)
        for _ in range(40):
            site.get("fail", status=500)
        self.assert_counted(40, "windows.aspnet.requests.failed", **site.tags)

    def test_counters_and_the_log_count_each_failure_also_after_a_recycle(self):
        site = Site(self)
        pid = site.get("collect")
        run("netsh", "http", "flush", "logbuffer")
        self.deploy()
        self.metrics.wait_for("dotnetclr.memory.committed.heap_bytes", app_pool=site.pool)
        self.assert_failures_are_counted(site)
        self.wait_for_at_least(1, "windows.iis.site.requests", site=site.name)
        run("netsh", "http", "flush", "logbuffer")
        self.assert_counted(40, "windows.iis.site.responses", site=site.name, status="5xx")

        appcmd("recycle", "apppool", site.pool)
        wait_until(lambda: site.get() != pid, "a new worker")
        self.assert_counted(1, "iis.app_pool.recycle.count", app_pool=site.pool)
        self.assert_failures_are_counted(site)

    def test_a_worker_that_dies_is_counted_by_iis_and_from_the_event_log(self):
        site = Site(self)
        pid = site.get()
        self.deploy()
        self.forget_earlier("windows.events", kind="pool_crash")
        run("taskkill", "/f", "/pid", pid)
        self.assert_counted(1, "windows.iis.pool.failures", app_pool=site.pool)
        self.assert_counted(1, "windows.events.by_subject", kind="pool_crash", subject=site.pool)

    def test_why_tells_a_recycle_for_private_memory(self):
        site = Site(self)
        appcmd("set", "apppool", site.pool, "/recycling.periodicRestart.privateMemory:10000")
        self.deploy({"iis": False})
        site.get()
        detail = self.wait_for_change("pool_recycled", site.pool, timeout=240)
        self.assertEqual(detail, "its private memory limit")

    def test_a_total_stays_as_it_is_when_the_counter_key_is_reopened(self):
        site = Site(self)
        for _ in range(40):
            site.get("fail", status=500)
        number = appcmd("list", "site", site.name, "/text:id").stdout.strip()
        path = rf"\ASP.NET Applications(_LM_W3SVC_{number}_ROOT_shop)\Requests Failed"
        self.deploy({"counters": {"read": [{"path": path, "metric": "test.failed"}]}})
        self.metrics.wait_for("test.failed", value=40)
        self.metrics.clear()
        for _ in range(3):
            # The workers take any write to this key for a new provider.
            run("reg", "add", PERFLIB_KEY, "/v", "WinvitalsTest", "/f")
            run("reg", "delete", PERFLIB_KEY, "/v", "WinvitalsTest", "/f")
            self.settle()
        self.assertEqual({each.value for each in self.metrics.wait_for("test.failed", 9)}, {40})

    def test_the_hosts_wait_time_is_sent_if_an_integrated_pool_with_a_queue_sets_it(self):
        site = Site(self)
        site.get("throttle")
        self.deploy()
        for _ in range(30 * os.cpu_count()):
            site.begin("slow")
        waits = raw_counter(r"\ASP.NET\Request Wait Time", seconds=15)
        print(f"ANSWER: with a queue in an integrated pool, Request Wait Time was {waits}")
        self.wait_for_at_least(1, "windows.aspnet.host.requests.queued")
        self.assertEqual(any(self.metrics.values("aspdotnet.request.wait_time")), any(waits))

    def test_a_worker_with_both_runtimes_is_read_as_dotnet_core_alone(self):
        site = Site(self)
        site.add_core_app()
        site.get("collect")
        self.deploy({"dotnet_runtime": {}})
        pool, framework_only = {"app_pool": site.pool}, "windows.dotnet.threads.logical"
        self.metrics.wait_for(framework_only, **pool)
        site.get(page="core/")
        self.metrics.wait_for("windows.dotnet.attached", value=1, **pool)
        self.forget_earlier("windows.dotnet.requests", **pool)
        for _ in range(40):
            site.get(page="core/")
        self.assert_counted(40, "windows.dotnet.requests", **pool)
        self.assertEqual(self.metrics.find(framework_only, **pool), [])

    def test_a_web_garden_is_one_series(self):
        site, workers = Site(self, workers=2), set()
        wait_until(lambda: workers.add(site.get()) or len(workers) == 2, "two workers")
        self.deploy()
        self.assert_failures_are_counted(site)

    def test_a_snapshot_counts_a_workers_ended_threads_and_their_handles(self):
        site = Site(self)
        site.get("leak")
        self.deploy({"snapshots": {"interval": "2s", "handles": True}})
        pool = {"app_pool": site.pool}
        self.wait_for_at_least(ENDED_THREADS, "windows.process.threads.terminated", **pool)
        self.wait_for_at_least(ENDED_THREADS, "windows.process.handles.by_type", type="Thread")
        (worker,) = self.result("threads", site.pool)
        self.assertGreaterEqual(worker["terminated"], ENDED_THREADS)

    def test_a_rundown_maps_the_appdomain_to_its_site_and_leaves_no_session(self):
        site = Site(self)
        pid = int(site.get())
        listed = json.loads(run(WINVITALS, "appdomains", "--format", "json").stdout)
        (domains,) = [each["appdomains"] for each in listed if each["pid"] == pid]
        self.assertTrue(any(site.tags.items() <= each.items() for each in domains), domains)
        self.assertNotIn("winvitals", run("logman", "query", "-ets").stdout)

    def test_a_stopped_site_and_pool_are_down(self):
        site = Site(self)
        self.deploy()
        for up, kind, labels in (
            ("windows.iis.site.up", "site", {"site": site.name}),
            ("windows.iis.pool.up", "apppool", {"app_pool": site.pool}),
        ):
            self.metrics.wait_for(up, value=1, **labels)
            appcmd("stop", kind, *labels.values())
            self.metrics.wait_for(up, value=0, **labels)

    def test_idle_sites_among_a_hundred_are_up_under_whole_names_and_ftp_is_not_sent(self):
        folder, port = Site(self).folder, free_port()
        names = [f"idle-{number}" for number in range(100)] + ["idle-" + "long" * 30]
        for number, name in enumerate(names):
            add_site(self, name, f"http/127.0.0.1:{port}:{number}.example", folder)
        add_site(self, "idle-ftp", f"ftp/127.0.0.1:{free_port()}:", folder)
        run("iisreset", timeout=300)
        self.deploy()
        sent = {m.labels["site"]: m.value for m in self.metrics.find("windows.iis.site.up")}
        idle = {name: up for name, up in sent.items() if name.startswith("idle-")}
        self.assertEqual(idle, dict.fromkeys(names, 1))

    def test_the_age_of_a_queue_is_the_time_since_its_worker_froze(self):
        site = Site(self)
        suspend_resume = 0x800
        worker = ctypes.windll.kernel32.OpenProcess(suspend_resume, False, int(site.get()))
        self.addCleanup(ctypes.windll.kernel32.CloseHandle, worker)
        self.deploy()
        self.assertEqual(ctypes.windll.ntdll.NtSuspendProcess(worker), 0)
        self.addCleanup(ctypes.windll.ntdll.NtResumeProcess, worker)
        froze = time.monotonic()
        for _ in range(200):
            site.begin()
        self.wait_for_at_least(1, "windows.iis.queue.length", app_pool=site.pool)
        self.wait_for_at_least(5, "windows.iis.queue.age", app_pool=site.pool)
        ages = self.metrics.values("windows.iis.queue.age", app_pool=site.pool)
        self.assertLess(max(ages), time.monotonic() - froze + 1)

    def test_why_names_the_pool_of_a_hung_site(self):
        site = Site(self)
        site.get()
        self.deploy()

        def raised():
            site.begin("hang")
            self.settle()
            return any(self.metrics.values("winvitals.incidents", kind="hung_site"))

        wait_until(raised, "an incident", timeout=240)
        told = [(each["kind"], each["subject"]) for each in self.result("why")["incidents"]]
        self.assertIn(("hung_site", site.pool), told)


class ConfigForms(ServerTest):
    """Only applicationHost.config can give `auto_start`. A form that IIS refuses is skipped."""

    def setUp(self):
        super().setUp()
        self.site = Site(self)
        self.root = ElementTree.parse(HOST_CONFIG).getroot()
        self.host = self.root.find("system.applicationHost")

    def assert_site_and_pool_are_known(self):
        self.addCleanup(run, "iisreset", timeout=300)
        self.addCleanup(HOST_CONFIG.write_bytes, HOST_CONFIG.read_bytes())
        HOST_CONFIG.write_bytes(ElementTree.tostring(self.root))
        listed = "".join(appcmd("list", kind, status=None).stdout for kind in ("site", "apppool"))
        if f":{self.site.port}:" not in listed or f'"{self.site.pool}"' not in listed:
            self.skipTest(f"IIS does not take this form: {' '.join(listed.split())}")
        run("iisreset", timeout=300)
        self.site.get()
        self.deploy()
        known = {"value": 1, "auto_start": "true"}
        self.metrics.wait_for("windows.iis.site.up", site=self.site.name, **known)
        self.metrics.wait_for("windows.iis.pool.up", app_pool=self.site.pool, **known)

    def take_sections(self):
        sections = [self.host.find("applicationPools"), self.host.find("sites")]
        for section in sections:
            self.host.remove(section)
        return sections

    def move_binding_to_defaults(self):
        """Returns the site's `bindings`, now empty. The other sites inherit nothing."""
        own = self.host.find(f"sites/site[@name='{self.site.name}']/bindings")
        for bindings in self.host.iterfind("sites/site/bindings"):
            if bindings is not own:
                bindings.insert(0, ElementTree.Element("clear"))
        ElementTree.SubElement(self.host.find("sites/siteDefaults"), "bindings").extend(own)
        own.clear()
        return own

    def test_sites_and_pools_in_files_of_their_own(self):
        for section in self.take_sections():
            file = HOST_CONFIG.with_name(f"winvitals-{section.tag}.config")
            file.write_bytes(ElementTree.tostring(section))
            self.addCleanup(file.unlink)
            ElementTree.SubElement(self.host, section.tag, configSource=file.name)
        self.assert_site_and_pool_are_known()

    def test_sites_and_pools_in_a_location(self):
        location = ElementTree.SubElement(self.root, "location", path="")
        ElementTree.SubElement(location, self.host.tag).extend(self.take_sections())
        self.assert_site_and_pool_are_known()

    def test_a_site_whose_only_binding_is_in_the_defaults(self):
        self.move_binding_to_defaults()
        self.assert_site_and_pool_are_known()

    def test_a_site_that_adds_an_ftp_binding_to_the_defaults(self):
        ftp = {"protocol": "ftp", "bindingInformation": f"127.0.0.1:{free_port()}:"}
        ElementTree.SubElement(self.move_binding_to_defaults(), "binding", ftp)
        self.assert_site_and_pool_are_known()
