import shutil
from collections import Counter

import pytest
from playwright.sync_api import expect, sync_playwright
from support.endpoint import Endpoint, completion, failure, prompt_of
from support.towns import import_towns
from support.workspace import REPOSITORY, Workspace, double, number_in

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# A formula, HTML, an interpolation and a template, all of which must stay text.
MARKUP = "=1+1 </script><b>bold</b> ${oc.env:HOME} {{7*7}}"
TWO = 'it\'s <i>two</i>, "#2" & $HOME'
CROWD = [f"a-model-with-a-long-name-{size}b" for size in range(1, 17)]
WIDTHS = {"desktop": 1280, "phone": 390}


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """Scripted experiments, which no test may change: `sums`, `pairs`, `crowd` and `towns`."""
    endpoint = Endpoint()
    workspace = Workspace(tmp_path_factory.mktemp("a project #1"), endpoint)
    for record in (_record_pairs, _record_crowd, import_towns, _record_sums):
        record(workspace)
    yield workspace
    endpoint.close()


@pytest.fixture
def copy(project, workspace):
    """The same project, to change. Its models answer at the first one's endpoint."""
    shutil.copytree(project.root, workspace.root, dirs_exist_ok=True)
    workspace.endpoint = project.endpoint
    project.endpoint.script = double
    return workspace


def _record_crowd(workspace):
    """Sixteen models. Each is right on one more scenario than the last, and costs more."""
    refused = []

    def script(request):
        model, number = request["model"], number_in(request)
        if model == CROWD[0] and not refused:
            refused.append(model)
            return failure(429)
        return double(request) if number <= CROWD.index(model) + 2 else "No idea"

    rows = "".join(f"{n},{2 * n},{(2, 10, -1.5)[n % 3]}\n" for n in range(1, 19))
    workspace.write("suites/crowd/cases.csv", "number,answer,level\n" + rows)
    suite = {"cases": "cases.csv", "prompt": "Double {{ number }}", "target": "answer"}
    workspace.write("suites/crowd/suite.yaml", suite | {"slices": "level"})
    workspace.model(CROWD[0], price=None)
    for place, model in enumerate(CROWD[1:]):
        workspace.model(model, price={"input": 0.5 * 1.86**place, "output": 0})
    workspace.endpoint.script = script
    workspace.experiment("crowd", "crowd", CROWD)
    workspace.run("run", "--yes")


def _record_sums(workspace):
    """`shaky` is wrong on 1, flaky on 2 and loses a repeat of 3. 4 is mislabelled, then amended."""
    asked = Counter()

    def script(request):
        model, number = request["model"], number_in(request)
        asked[model, number] += 1
        if model == "down":
            return failure(500, message="The server is on fire")
        faults = {(2, 2): "five\x1b[31m", (3, 3): failure(500)}
        odd = MARKUP if number == 1 else faults.get((number, asked[model, number]))
        return odd if model == "shaky" and odd else double(request)

    ids = ["one", '"{}"'.format(TWO.replace('"', '""')), "three", "four", "five"]
    rows = [f"{name},{n},{2 * n},{'odd' if n % 2 else 'even'}" for n, name in enumerate(ids, 1)]
    cases = "\n".join(["id,number,answer,parity", *rows])
    workspace.write("suites/sums/cases.csv", cases.replace("4,8", "4,9"))
    suite = {"cases": "cases.csv", "prompt": "Double {{ number }}", "target": "answer"}
    workspace.write("suites/sums/suite.yaml", suite | {"slices": "parity"})
    workspace.endpoint.script = script
    workspace.experiment(
        "sums",
        "sums",
        ["steady", "shaky", "down"],
        repeats=3,
        max_lost=1,
        conditions={"default": {"system": "Digits only."}},
        execution={"concurrency": 1, "max_attempts": 1},
    )
    workspace.run("run", "--yes", status=3)
    workspace.run("run", "--yes", "--models=steady", "--filter=three")
    workspace.write("suites/sums/cases.csv", cases)
    workspace.run("amend", "--reason", "Twice four is <b>eight</b>")


def _record_pairs(workspace):
    shutil.copytree(REPOSITORY / "suites/retry-budget", workspace.root / "suites/pairs")
    workspace.endpoint.script = lambda _: '```json\n{"action": "STOP", "delay_ms": 0}\n```'
    workspace.experiment("pairs", "pairs", ["fencer"])
    workspace.run("run", "--yes")


@pytest.fixture
def agent_site(workspace):
    def script(request):
        if len(request["messages"]) > 2:
            return f"Done: {prompt_of(request)}"
        command = '{"command": "echo \\"<b>out</b>\\"; echo oops >&2; exit 3"}'
        calls = [("run_command", command), ("browse", "{}")]
        return completion(
            "I will look first.",
            "tool_calls",
            tool_calls=[
                {"id": name, "type": "function", "function": {"name": name, "arguments": arguments}}
                for name, arguments in calls
            ],
        )

    task = {"id": "touch", "intent": "Make a.txt.", "assert": [{"file_exists": "a.txt"}]}
    suite = {"cli": "git", "tasks": [task | {"oracle": ["touch a.txt"]}]}
    workspace.write("suites/files/cli-bench.yaml", suite)
    workspace.endpoint.script = script
    workspace.experiment("files", "suites/files/cli-bench.yaml")
    workspace.run("run", "--yes")
    return workspace.root / "data/files/derived/site/index.html"


# Not for the session: while Playwright runs, no other test could start an event loop.
@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=5_000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=OFFLINE
        )
        yield chromium.new_context(permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture(params=["desktop", pytest.param("phone", marks=pytest.mark.slow)])
def any_width(request, page):
    """Wherever a test ends, neither the page nor its dialog may scroll sideways."""
    page.set_viewport_size({"width": WIDTHS[request.param], "height": 760})
    yield
    too_wide = "(all) => all.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.tagName)"
    assert page.locator("html, dialog[open], .panel").evaluate_all(too_wide) == []


@pytest.fixture
def page(browser):
    """Whatever a test does, the page may log no error and ask for nothing but files."""
    page, requests = browser.new_page(), []
    page.errors = []
    page.on("console", lambda message: page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(error.stack))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert page.errors == []
    assert requests and all(url.startswith("file://") for url in requests)
