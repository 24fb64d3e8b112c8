"""Real JupyterLab, Notebook 7 and Voilà, started on loopback and driven in Chromium."""

import contextlib
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time
import urllib.request

from workbench.cli.lab import place_notebooks

WORKBENCH = sys.executable, "-m", "workbench"
VIEWPORT = {"width": 1366, "height": 768}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


def find_chromium():
    names = [os.environ.get("WORKBENCH_BROWSER"), "chromium", "chromium-browser", "google-chrome"]
    return next((path for name in names if name and (path := shutil.which(name))), None)


class Server:
    def __init__(self, folder, port, token, base_url):
        self.folder, self.port, self._token, self._base_url = folder, port, token, base_url

    def url(self, path="/"):
        return f"http://127.0.0.1:{self.port}{self._base_url}{path}?token={self._token}"

    def get(self, path):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.url(path), timeout=30) as response:
            return response.read()


@contextlib.contextmanager
def serve(folder, command=WORKBENCH, base_url=""):
    """Run `workbench lab` in `folder`."""
    own = "--LabApp.extension_manager=readonly", "--LabApp.expose_app_in_browser=True"
    with _jupyter(folder, [*command, "lab", *own], base_url) as server:
        yield server


@contextlib.contextmanager
def serve_notebook_7(folder):
    """Run `jupyter notebook` on the first notebook, in `folder`."""
    own = f"--JupyterNotebookApp.default_url=/notebooks/{place_notebooks(folder).name}"
    exposed = "--JupyterNotebookApp.expose_app_in_browser=True"
    with _jupyter(folder, [sys.executable, "-m", "notebook", own, exposed]) as server:
        yield server


@contextlib.contextmanager
def serve_app(folder, *options):
    """Run `workbench app` in `folder`, at the address that it prints."""
    command = [*WORKBENCH, "app", "--no-browser", f"--port={_free_port()}", *options]
    address = re.compile(r"http://127\.0\.0\.1:(\d+)/\?token=(\w+)\s").search
    with _running(folder, command, until=address) as found:
        yield Server(folder, int(found[1]), found[2], "")


@contextlib.contextmanager
def _jupyter(folder, command, base_url=""):
    port, token = _free_port(), secrets.token_hex(16)
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", "--port-retries=0"),
        f"--IdentityProvider.token={token}",
        f"--ServerApp.base_url={base_url}/",
    ]
    server = Server(folder, port, token, base_url)
    with _running(folder, [*command, *options], until=lambda log: _answers(server)):
        yield server


@contextlib.contextmanager
def _running(folder, command, until):
    """A server, apart from the user's own Jupyter settings. `until` is given its log, and returns
    something once it is ready."""
    home = folder.parent / f"{folder.name}-jupyter"
    home.mkdir(parents=True, exist_ok=True)
    places = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "IPYTHONDIR": "ipython",
    }
    folder.mkdir(exist_ok=True)
    with (home / "log").open("wb") as log:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | {name: str(home / place) for name, place in places.items()},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        deadline = time.monotonic() + 120
        while not (found := until(said := (home / "log").read_text("utf-8", "replace"))):
            assert process.poll() is None, said
            assert time.monotonic() < deadline, said
            time.sleep(0.2)
        yield found
    finally:
        process.terminate()
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            process.kill()


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _answers(server):
    try:
        return bool(server.get("/api/status"))
    except OSError:
        return False


class Tab:
    """A browser tab with a panel in it."""

    def __init__(self, context, server):
        self.page = context.new_page()
        self.errors = []
        self.panel = self.page.locator(".wb-screen")
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.set_default_timeout(90_000)
        self.page.goto(server.url())

    def button(self, label):
        return self.page.locator(".wb-screen").get_by_role("button", name=label, exact=True).first

    def field(self, label):
        return self.page.locator(f'.wb-screen :is(input, select, textarea)[aria-label="{label}"]')

    def type(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")

    def fill(self, **values):
        for name, value in values.items():
            label = name.replace("_", " ").capitalize()
            if self.field(label).evaluate("control => control.tagName") == "SELECT":
                self.field(label).select_option(value)
            else:
                self.type(label, value)

    def unfold(self, section):
        self.page.locator(f'.wb-section[aria-label="{section}"] > header button').click()

    def upload(self, label, *paths):
        with self.page.expect_file_chooser() as chooser:
            self.button(label).click()
        chooser.value.set_files(paths[0] if len(paths) == 1 else paths)

    def download(self, label):
        with self.page.expect_download() as download:
            self.button(label).click()
        return download.value

    def open_tab(self, title):
        self.page.locator(".wb-workbench").get_by_role("tab", name=title).click()

    def wait_for_state(self, text):
        self.page.locator(".wb-state", has_text=text).wait_for()

    def wait_for_chart(self, condition, argument=None):
        """`condition` is JavaScript about `charts`, the plotly elements on show."""
        self.page.wait_for_function(
            f"""argument => {{
                const charts = [...document.querySelectorAll('.wb-plot')];
                return charts.length && charts.every(chart => chart.data) && ({condition});
            }}""",
            arg=argument,
        )

    def points(self, trace=0):
        """How many points of a trace each chart holds; 0 is training, 2 validation."""
        return self.page.evaluate(_POINTS, trace)

    def wait_for_more_points(self, than, trace=0):
        self.page.wait_for_function(
            f"([trace, than]) => {{ const now = ({_POINTS})(trace);"
            "return now.length === 2 && now.every((count, i) => count > than[i]) }",
            arg=[trace, than],
        )
        return self.points(trace)


class Notebook(Tab):
    """A browser tab with the first notebook in it."""

    def __init__(self, context, server):
        super().__init__(context, server)
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
            "?.connectionStatus === 'connected'"
        )

    def command(self, name, **args):
        self.page.evaluate("([n, a]) => { jupyterapp.commands.execute(n, a) }", [name, args])

    def save(self):
        self.page.evaluate("jupyterapp.commands.execute('docmanager:save').then(() => null)")

    def reload_panels(self):
        self.page.reload()
        self.page.locator(".wb-workbench").wait_for()

    def run_cell(self, index, source=None):
        self.page.evaluate(
            """([index, source]) => {
                const notebook = jupyterapp.shell.currentWidget.content;
                notebook.activeCellIndex = index;
                if (source) notebook.activeCell.model.sharedModel.setSource(source);
            }""",
            [index, source],
        )
        self.command("notebook:run-cell")

    def show_workbench(self):
        self.run_cell(0)
        self.page.wait_for_selector(".wb-plot .main-svg")

    def use_theme(self, name):
        self.command("apputils:change-theme", theme=name)
        self.page.wait_for_selector(f'body[data-jp-theme-name="{name}"]', state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def photograph(self, name, part=".wb-screen"):
        """In both themes, into the folder that WORKBENCH_SCREENSHOTS names, if any."""
        if folder := os.environ.get("WORKBENCH_SCREENSHOTS"):
            for theme in ("Dark", "Light"):
                self.use_theme(f"JupyterLab {theme}")
                self.page.wait_for_timeout(300)  # the charts' next frame
                self.page.locator(part).screenshot(path=f"{folder}/{name}-{theme}.png")

    def restart_kernel(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")


_POINTS = """trace => [...document.querySelectorAll('.wb-plot')]
    .map(chart => chart._fullData?.[trace]?.y?.length ?? 0)"""
