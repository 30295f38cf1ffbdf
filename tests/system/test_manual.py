"""The manual: its links, names, configs and commands, and its two walks, followed as written."""

import functools
import json
import re
import shlex
import shutil

from support import ROOT, WINVITALS, SystemTest, run
from support.http_server import HttpServer
from support.manual import blocks, broken_links, config_examples, pages, prose
from support.packages import MsiTest, package
from support.service import processes_only
from support.shells import powershell

DOCS = ROOT / "docs"
FLEET = ROOT / "config" / "fleet"
# The changelog also speaks of what is gone.
PAGES = [page for page in pages(ROOT) if page.name != "CHANGELOG.md"]


def code(page):
    """What a page has in backquotes, and the lines of its blocks for cmd."""
    lines = [line for block in blocks(page, "bat") for line in block.splitlines()]
    return [*re.findall(r"`([^`]+)`", prose(page)), *lines]


@functools.cache
def help_of(command):
    return run(WINVITALS, command, "--help").stdout


class Pages(SystemTest):
    def test_every_link_and_anchor_leads_somewhere(self):
        self.assertEqual(broken_links(ROOT), [])

    def test_every_page_is_listed_for_its_readers(self):
        for folder, index in (("docs", "README.md"), ("docs/dev", "CONTRIBUTING.md")):
            listed = prose(ROOT / index)
            names = [f"{folder}/{page.name}" for page in (ROOT / folder).glob("*.md")]
            self.assertEqual([name for name in names if f"({name})" not in listed], [], index)

    def test_files_are_named_with_this_version(self):
        version = re.search(r"\d+\.\d+\.\d+", self.winvitals("--version").stdout)[0]
        for file in (*PAGES, FLEET / "playbook.yml"):
            named = re.findall(r"winvitals-(\d+\.\d+\.\d+)", file.read_text(encoding="utf-8"))
            self.assertLessEqual(set(named), {version}, file)

    def test_our_names_beside_other_agents_are_in_the_metric_tables(self):
        def rows(page, pattern):
            return set(re.findall(rf"(?m){pattern}.*\| `(\w+)` \|$", prose(DOCS / page)))

        ours = rows("metrics.md", r"^\| `(\S+)` ")
        given = rows("migrating.md", r"^\|[^|]*\|[^|]*\| `(\S+)` ")
        self.assertEqual(len(given), prose(DOCS / "migrating.md").count("| `winvitals_"))
        self.assertEqual(given - ours, set())

    def test_every_config_passes_check_without_a_warning(self):
        token = self.write_config("Authorization: Bearer x\n", "token.txt")
        token.chmod(0o600)
        examples = config_examples(ROOT)
        self.assertGreater(len(examples), 10)
        for page, text in [*examples, ("fleet", (FLEET / "10-fleet.json").read_text())]:
            with self.subTest(page):
                self.winvitals("check", "--strict", self.write_config(text))

    def test_every_command_exists_with_the_options_that_it_is_given(self):
        found = [re.match(r"(?:\.\\)?winvitals ([a-z]+)(.*)", x) for p in PAGES for x in code(p)]
        commands = [each for each in found if each and "CLR rundown" not in each[0]]
        self.assertGreater(len(commands), 50)
        for command in commands:
            with self.subTest(command[0]):
                for option in re.findall(r" (--[a-z-]+)", command[2]):
                    self.assertRegex(help_of(command[1]), rf"(?m)^ +{option}\b")
                self.assertIn(f"winvitals {command[1]}", help_of(command[1]))

    def test_the_script_for_datadog_posts_each_monitor_whole(self):
        server = HttpServer()
        self.addCleanup(server.close)
        (script,) = blocks(DOCS / "alerts.md", "powershell")
        script, replaced = re.subn(r"https://[^/\s]+", server.url(""), script)
        self.assertEqual(replaced, 1)
        folder = ROOT / "config" / "monitoring"
        powershell(f"$env:DD_API_KEY = 'api'; $env:DD_APP_KEY = 'app'\n{script}", cwd=folder)
        monitors = json.loads((folder / "datadog-monitors.json").read_text(encoding="utf-8"))
        requests = server.wait_for(len(monitors))
        self.assertEqual([json.loads(each.body) for each in requests], monitors)
        for each in requests:
            keys = each.headers["DD-API-KEY"], each.headers["DD-APPLICATION-KEY"]
            self.assertEqual((each.target, *keys), ("/api/v1/monitor", "api", "app"))


class Walks(MsiTest):
    def setUp(self):
        super().setUp()
        package("--executable", WINVITALS, "--output", self.folder)
        self.backend = HttpServer()
        self.addCleanup(self.backend.close)

    def with_our_backend(self, text):
        return re.sub(r"https?://metrics\.example(:9090)?", self.backend.url(""), text)

    def type_in(self, line, **options):
        line = re.sub(r"winvitals-\S+\.msi", "winvitals.msi", self.with_our_backend(line))
        name, *arguments = shlex.split(line.removeprefix("start /wait "))
        installed = self.installed / "winvitals.exe"
        if name == "winvitals":
            name = installed if installed.exists() else WINVITALS
        return run(name, *arguments, cwd=self.folder, **options)

    def test_getting_started(self):
        page = DOCS / "getting-started.md"
        look, install, see, apply, ask = (each.splitlines() for each in blocks(page, "bat"))
        self.assertIn(blocks(ROOT / "README.md", "bat")[0].strip(), install[0])
        for line in (*look, *install):
            self.type_in(line)
        self.assertEqual(self.backend.wait_for(1)[0].target, "/api/v1/write")
        for line in see:
            # Wine lacks what some collectors read, so the exit status may be 1.
            self.assertIn(self.backend.url("/api/v1/write"), self.type_in(line, status=None).stdout)
        (layer,) = blocks(page, "json")
        (self.installed / "winvitals.d" / "50-watch.json").write_text(layer)
        for line in (*apply, *ask):
            self.type_in(line)
        self.assertIn("50-watch.json", self.service_status()["config_layers"][-1]["path"])
        self.assertIn("<html", (self.folder / "why.html").read_text(encoding="utf-8"))

    def test_the_fleets_recipe_changes_only_what_has_changed(self):
        rows = re.findall(r"(?m)^\| .*? \| `(.+?)` \| ", prose(DOCS / "fleet.md"))
        check, install, start, ask, reload, verify = rows
        layer = self.folder / "10-fleet.json"
        layer.write_text(self.with_our_backend((FLEET / layer.name).read_text()))
        self.type_in(check)
        (self.installed / "winvitals.d").mkdir(parents=True)
        others = {"collectors": processes_only(self.receiver())["collectors"]}
        (self.installed / "winvitals.d" / "20-wine.json").write_text(json.dumps(others))

        def converge():
            shutil.copy(layer, self.installed / "winvitals.d")
            self.type_in(install)
            self.type_in(start)
            status = json.loads(self.type_in(ask).stdout)
            if not status["config_current"]:
                self.type_in(reload)
            self.type_in(verify)
            return status["pid"], status["config_current"]

        pid, _ = converge()
        self.backend.wait_for(1)
        self.assertEqual(converge(), (pid, True))
        layer.write_text(layer.read_text().replace("prod", "test"))
        self.assertEqual(converge(), (pid, False))
