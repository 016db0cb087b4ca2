"""Stores a project as a release made it, and what that release read from it.

    cd tests && python -m upgrades.make REVISION

The files go to upgrades/REVISION/, and are never made again: later releases are tested on them.
The project is an archive so that git, DVC and formatters leave its own files alone.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import threading
from pathlib import Path
from tempfile import TemporaryDirectory

from support.endpoint import Endpoint
from upgrades import reading, scripted

HERE = Path(__file__).parent
LEFT_OUT = {".git", "__pycache__", "derived", "ballast", "ledger.sqlite-shm", "cache", "tmp"}

WORDS = """\
{"id": "w1", "words": ["plain"], "hint": "none", "label": "yes"}
{"id": "w2", "words": ["東京"], "hint": "", "label": "yes"}
{"id": "w3", "words": ["a & b"], "hint": "two", "label": "no"}
{"id": "w4", "words": ["l'été"], "hint": "summer", "label": "yes"}
{"id": "w5", "words": ["x < 3", "東京"], "hint": "", "label": "yes"}
{"id": "w6", "words": ["Ω"], "hint": "last", "label": "no"}
"""
REPORTS = """\
from benchlock import Check, Scenario, Verdict
from benchlock.checks import claims_success, last_number, same_json, strict_json, strip_fence


def generate():
    for n, target in enumerate([7, 12500, 24]):
        yield Scenario(id=f"r{n}", prompt=f"Report {n}", target=target, slices={"odd": str(n % 2)})


def parse(text):
    return strict_json(strip_fence(text))


def score(answer, scenario):
    found = int(last_number(answer["work"]))
    check = Check("number", same_json(found, scenario.target), str(scenario.target), str(found))
    return Verdict([check], measures={"claimed": claims_success(answer["note"])})


def oracle(scenario):
    return f'{{"work": "{scenario.target}", "note": ""}}'
"""
MEMO = """\
#!/bin/sh
case $1 in
--version) echo "memo 1.0" ;;
--help) printf 'usage: memo COMMAND\\n  add    Keep a memo\\n  list   Show them\\n' ;;
add) [ "$2" = --help ] && echo "usage: memo add TEXT" || echo "$2" >>memos ;;
list) cat memos ;;
*) echo "memo: unknown command $1" >&2; exit 2 ;;
esac
"""


def add_model(project, name, provider="openai", **keys):
    model = {"provider": provider, "name": f"scripted-{name}", "price": {"input": 1, "output": 4}}
    model["base_url_env"] = scripted.URL_VARIABLE
    project.write(f"conf/models/{name}-script.yaml", {f"{name}-script": model | keys})


def add_experiment(project, name, suite=None, models=("chat",), **keys):
    execution = {"concurrency": 1, "max_attempts": 2}
    models = [f"{model}-script" for model in models]
    project.experiment(name, suite or name, models, execution=execution, **keys)


def add_questions(project, name, rows, **keys):
    project.write(f"suites/{name}/cases.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))
    project.write(f"suites/{name}/suite.yaml", {"cases": "cases.jsonl", "target": "label"} | keys)


def store_corrections(project):
    """Every kind of run and of correction, and then a bundle."""
    rows = [{"id": name, "label": capital} for name, (capital, _) in scripted.CAPITALS.items()]
    add_questions(project, "cities", rows, prompt="The capital of {{ id }}?")
    add_experiment(project, "cities", max_lost=2)
    project.run("run", "--yes", "--draft", "--filter", "Peru")
    project.run("run", "--yes", status=None)
    project.run("run", "--yes", "--filter", "France", "generation.temperature=0.5")
    outputs = [{"id": row["id"], "output": f"<think>Hm.</think>{row['label']}"} for row in rows]
    project.write("outputs.json", json.dumps(outputs))
    project.run("import", "outputs.json", "--model", "elsewhere")
    run_id = project.standing("chat-script", experiment="cities")["run_id"]
    project.run("pin", run_id, "Bolivia", "--verdict", "pass")
    project.run("pin", run_id, "France", "--verdict", "fail")
    project.edit("suites/cities/cases.jsonl", '"Sucre"', '["Sucre", "La Paz"]')
    project.run("amend", "--reason", "Bolivia has 2 capitals")
    project.run("amend", "--withhold", f"{run_id}:Japan", "--reason", "It quotes a private note")
    project.run("publish")


def store_scorers(project):
    rows = [{"n": n, "label": "B"} for n in range(len(scripted.LETTERS))]
    add_questions(project, "letters", rows, prompt="Letter {{ n }}", scorer="multiple_choice")
    add_experiment(project, "letters")
    project.run("run", "--yes")
    rows = [{"n": n, "label": label} for n, (label, _) in enumerate(scripted.NUMBERS)]
    add_questions(project, "numbers", rows, prompt="Number {{ n }}", scorer="last_number")
    add_experiment(project, "numbers")
    project.run("run", "--yes")
    project.write("suites/reports/own.py", REPORTS)
    suite = {"generator": "own.py:generate", "parser": "own.py:parse", "scorer": "own.py:score"}
    project.write("suites/reports/suite.yaml", suite | {"baselines": {"oracle": "own.py:oracle"}})
    add_experiment(project, "reports", repeats=2)
    project.run("run", "--yes")
    project.run("run", "--yes", "--again", "a second look")


def run_out_of_calls(project, calls):
    project.run("grant", "--calls", calls)
    project.run("run", status=3)


def store_prompts(project):
    """Prompts that a later release would write otherwise, in all four wire formats."""
    project.write("suites/words/cases.jsonl", WORDS)
    prompt = "Pick from {{ words | tojson }}, given {{ hint }}."
    suite = {"cases": "cases.jsonl", "prompt": prompt, "target": "label"}
    project.write("suites/words/suite.yaml", suite)
    add_model(project, "responses", "openai-responses")
    add_model(project, "anthropic", "anthropic")
    add_model(project, "gemini", "gemini")
    models = ("chat", "responses", "anthropic", "gemini")
    add_experiment(project, "wires", "words", models, conditions={"told": {"system": "Be ${name}"}})
    run_out_of_calls(project, 4)


def store_agents(project):
    from support.harbor import write_task

    project.write("bin/memo", MEMO).chmod(0o755)
    tasks = [
        {
            "id": memo,
            "intent": f"Add the memo {memo}",
            "assert": [{"verify": {"run": "memo list", "output_equals": memo}}],
        }
        for memo in ("milk", "thé")
    ]
    project.write("suites/memo/cli-bench.yaml", {"cli": "memo", "tasks": tasks})
    sandbox, conditions = {"engine": "bubblewrap"}, {"helped": {"help_mode": "injected"}}
    suite = "suites/memo/cli-bench.yaml"
    add_experiment(project, "memo", suite, sandbox=sandbox, conditions=conditions)
    run_out_of_calls(project, 2)
    for name in ("first", "second"):
        write_task(project, name, {"instruction.md": f"Write a greeting, the {name}.\n"})
    add_model(project, "text", tools="text")
    add_experiment(project, "greetings", "tasks", ["text"], sandbox=sandbox)
    run_out_of_calls(project, 2)


def store_killed(project):
    """Of six calls granted, three are answered and unsealed, and the fourth is in flight."""
    add_experiment(project, "killed", "words")
    project.run("grant", "--calls", "6", "--usd", "1")
    project.run("use", "cities")
    project.shell("dvc", "repro")
    fourth, in_flight = project.endpoint.calls + 4, threading.Event()

    def reply(request):
        if project.endpoint.calls < fourth:
            return scripted.reply(request)
        process.kill()
        return in_flight.set()

    project.endpoint.script = reply
    process = project.spawn("run", "experiment=killed")
    process.communicate()
    assert in_flight.wait(60)
    project.endpoint.script = scripted.reply


def archive(project, path):
    def anonymous(member):
        if LEFT_OUT.isdisjoint(Path(member.name).parts):
            return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)
        return None

    with tarfile.open(path, "w:xz") as packed:
        packed.add(project.root, "project", filter=anonymous)


def read_project(project):
    columns = reading.columns(project, "cities")
    experiments = {}
    for name in sorted(path.name for path in (project.root / "data").iterdir()):
        found = experiments[name] = {"views": reading.views(project, name, columns)}
        if name in scripted.UNFINISHED:
            project.run("grant", f"experiment={name}", "--calls", "100")
            project.run("run", f"experiment={name}")
            found["requests"] = reading.requests_beyond(project, name, found["views"]["calls"])
            found["verdicts"] = reading.verdicts(project, name)
        found["plan"] = reading.plan_hashes(project, name)
    return {"columns": columns, "experiments": experiments}


def read_published(repository, columns):
    return {
        name: {
            "plan": reading.plan_hashes(repository, name),
            "views": reading.digests(reading.views(repository, name, columns)),
        }
        for name in sorted(path.name for path in (repository.root / "data").iterdir())
    }


def make(release, scratch, output):
    # Imported only now, so that it drives the release and not the checkout.
    from support.workspace import Workspace

    project = Workspace(scratch / "outside", Endpoint())
    project.endpoint.script = scripted.reply
    project.run("init", scratch / "project")
    project.root = scratch / "project"
    os.environ[scripted.URL_VARIABLE] = project.endpoint.url
    os.environ["PATH"] = f"{project.root / 'bin'}{os.pathsep}{os.environ['PATH']}"
    add_model(project, "chat")
    for store in (store_corrections, store_scorers, store_prompts, store_agents, store_killed):
        store(project)
    output.mkdir(exist_ok=True)
    archive(project, output / "project.tar.xz")
    expected = read_project(project)
    project.root = release
    expected["published"] = read_published(project, expected["columns"])
    (output / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


def main(revision):
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        packed, release = scratch / "release.tar", scratch / "release"
        subprocess.run(["git", "archive", "-o", packed, revision], cwd=HERE.parents[1], check=True)
        shutil.unpack_archive(packed, release, filter="data")
        sys.path.insert(0, str(release / "src"))
        os.environ.update(PYTHONPATH=sys.path[0], DVC_NO_ANALYTICS="1")
        make(release, scratch, HERE / revision)


if __name__ == "__main__":
    main(*sys.argv[1:])
