"""Stores a project as a release made it, and what that release read from it.

    cd tests && python -m upgrades.make REVISION

The files go to upgrades/REVISION/, and are never made again: later releases are tested on them.
The project is an archive so that git, DVC and formatters leave its own files alone.
"""

import json
import lzma
import os
import shutil
import subprocess
import sys
import tarfile
import threading
from pathlib import Path
from tempfile import TemporaryDirectory

from support.batches import Vendor
from support.endpoint import Endpoint
from support.outside import write_agent
from upgrades import reading, scripted

HERE = Path(__file__).parent
PROVIDERS = ("chat", "responses", "anthropic", "gemini")
LEDGERS = ".git/benchlock"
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
APPLICATION = """\
from wording import AGREED


def answer(prompt, top_k):
    return {"text": AGREED, "input_tokens": len(prompt), "output_tokens": top_k, "cost_usd": 0.001}
"""


def add_model(project, name, provider="openai", **keys):
    model = {"provider": provider, "name": f"scripted-{name}", "price": {"input": 1, "output": 4}}
    model["base_url_env"] = scripted.URL_VARIABLE
    project.write(f"conf/models/{name}-script.yaml", {f"{name}-script": model | keys})


def add_experiment(project, name, suite=None, models=("chat",), **keys):
    execution = {"concurrency": 1, "max_attempts": 2} | keys.pop("execution", {})
    models = [f"{model}-script" for model in models]
    project.experiment(name, suite or name, models, execution=execution, **keys)


def add_questions(project, name, rows, **keys):
    project.write(f"suites/{name}/cases.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))
    project.write(f"suites/{name}/suite.yaml", {"cases": "cases.jsonl", "target": "label"} | keys)


def store_corrections(project):
    """Every kind of run and of correction, and then a bundle."""
    rows = [{"id": name, "label": capital} for name, (capital, _) in scripted.CAPITALS.items()]
    add_questions(project, "cities", rows, prompt="The capital of {{ id }}?")
    add_experiment(project, "cities", max_lost=5)
    project.run("run", "--yes", "--draft", "--filter", "Peru")
    project.run("run", "--yes", status=None)
    project.run("run", "--yes", "--filter", "France", "generation.temperature=0.5")
    outputs = [{"id": row["id"], "output": f"<think>Hm.</think>{row['label']}"} for row in rows]
    project.write("outputs.json", json.dumps(outputs))
    project.run("import", "outputs.json", "--model", "elsewhere")
    run_id = project.standing("chat-script", experiment="cities")["run_id"]
    project.run("pin", run_id, "Bolivia", "--verdict", "pass")
    project.run("pin", run_id, "Mali", "--verdict", "fail")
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


def run_half_of_each(project, calls=1):
    for number, model in enumerate(PROVIDERS, start=1):
        project.run("grant", "--calls", number * calls)
        project.run("run", "--models", f"{model}-script", status=3)


def store_prompts(project):
    """Prompts that a later release would write otherwise, in all four wire formats."""
    project.write("suites/words/cases.jsonl", WORDS)
    prompt = "Pick from {{ words | tojson }}, given {{ hint or '' }}."
    suite = {"cases": "cases.jsonl", "prompt": prompt, "target": "label"}
    project.write("suites/words/suite.yaml", suite)
    add_model(project, "responses", "openai-responses")
    add_model(project, "anthropic", "anthropic")
    add_model(project, "gemini", "gemini")
    conditions = {"told": {"system": "Be \\${name}"}}
    add_experiment(project, "wires", "words", PROVIDERS, conditions=conditions)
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


def store_outside_agent(project):
    write_agent(project, programs=[], command="python3 -S /tmp/agent.py")
    keys = {"sandbox": {"engine": "bubblewrap"}, "conditions": {"own": {"agent": "mine"}}}
    add_experiment(project, "outside", "suites/memo/cli-bench.yaml", **keys)
    run_out_of_calls(project, 2)


def store_asking(project):
    """Each way to ask, half answered, so that the rest must be asked in the same way."""
    rows = [{"id": "a", "label": "yes"}, {"id": "b", "label": "no"}]
    add_questions(project, "streams", rows, prompt="In pieces: {{ id }}")
    add_experiment(project, "streams", models=PROVIDERS)
    run_half_of_each(project)

    history = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    talks = [row | {"history": history, "options": ["yes", "no", "never"]} for row in rows]
    keys = {"messages": "history", "follow_ups": ["Sure of {{ id }}?"]}
    keys |= {"choices": {"column": "options", "shuffle": True}}
    keys |= {"fewshot": {"cases": "cases.jsonl", "n": 1}}
    add_questions(project, "talks", talks, prompt="Choose for {{ id }}", **keys)
    add_experiment(project, "talks", models=PROVIDERS)
    run_half_of_each(project, calls=2)

    weather = {"name": "weather", "description": "Now.", "parameters": {"type": "object"}}
    project.write("suites/tools/tools.yaml", [weather])
    cities = [
        {"id": city, "label": [{"name": "weather", "arguments": {"city": city}}]}
        for city in ("Oslo", "Lima")
    ]
    keys = {"tools": "tools.yaml", "scorer": "tool_call"}
    add_questions(project, "tools", cities, prompt="Is it cold in {{ id }}?", **keys)
    add_experiment(project, "tools", models=PROVIDERS)
    run_half_of_each(project)

    pictures = [row | {"picture": f"{n}.png"} for n, row in enumerate(rows, start=1)]
    add_questions(project, "pictures", pictures, prompt="Is it red?", images="picture")
    for row in pictures:
        source = HERE.parents[1] / "examples/images/pictures" / row["picture"]
        shutil.copy(source, project.root / "suites/pictures")
    add_experiment(project, "pictures", models=PROVIDERS)
    run_half_of_each(project)

    graded = [{"id": "a", "label": "yes"}, {"id": "b", "label": "yes and no"}]
    add_questions(project, "graded", graded, prompt="Grade {{ id }}", scorer="f1")
    conditions = {"plain": {}, "polite": {"prompt": "Please grade {{ id }}"}}
    add_experiment(project, "graded", conditions=conditions)
    run_out_of_calls(project, 3)

    add_experiment(project, "seeded", "graded", repeats=3, generation={"seed": 1234})
    run_out_of_calls(project, 2)


def store_batches(project):
    rows = [{"id": "a", "label": "yes"}, {"id": "b", "label": "no"}]
    add_questions(project, "batched", rows, prompt="In a batch: {{ id }}")
    add_experiment(project, "batched", models=PROVIDERS[:3], execution={"batch": True})
    project.run("run", "--yes")
    project.vendor.holding = True
    add_experiment(project, "awaited", "batched", ["chat", "anthropic"], execution={"batch": True})
    project.run("run", "--yes", "execution.batch_wait_s=0", status=3)
    project.vendor.holding = False


def store_judges(project):
    add_model(project, "grader")
    rows = [{"id": word, "label": "yes"} for word in ("yes", "no", "secretly")]
    judge = {"name": "judge", "model": "grader-script", "rubric": "Does it mean {{ target }}?"}
    add_questions(project, "judged", rows, prompt="Give an opinion: {{ id }}", scorer=judge)
    add_experiment(project, "judged")
    project.run("run", "--yes")
    project.run("pin", "chat-script", "no", "--verdict", "fail")
    project.run("amend", "--withhold", "chat-script:secretly", "--reason", "It is private")
    project.run("run")
    project.run("publish")

    add_questions(project, "half-judged", rows, prompt="Give an opinion: {{ id }}", scorer=judge)
    add_experiment(project, "half-judged")
    run_out_of_calls(project, 5)

    keys = {"scorer": "contains", "diagnostics": {"meaning": judge}}
    add_questions(project, "diagnosed", rows, prompt="Give an opinion: {{ id }}", **keys)
    add_experiment(project, "diagnosed")
    project.run("run", "--yes")
    project.run("publish")


def store_code(project):
    rows = [{"id": n, "label": f"def f():\n    return {n}"} for n in (1, 2, 3)]
    scorer = {"name": "python_tests", "program": "{{ answer }}\nassert f() == {{ id }}"}
    add_questions(project, "code", rows, prompt="Write f for {{ id }}", scorer=scorer)
    add_experiment(project, "code", sandbox={"engine": "bubblewrap"})
    project.run("run", "--yes")
    add_experiment(project, "cramped", "code", sandbox={"engine": "bubblewrap", "memory_mb": 256})
    run_out_of_calls(project, 1)


def store_application(project):
    project.write("app/main.py", APPLICATION)
    project.write("app/wording.py", 'AGREED = "yes"\n')
    model = {"provider": "python", "function": "app/main.py:answer", "extra_body": {"top_k": 3}}
    project.write("conf/models/app-script.yaml", {"app-script": model})
    add_experiment(project, "application", "words", ["app"])
    project.run("run", "--yes")
    add_experiment(project, "half-applied", "words", ["app"])
    run_out_of_calls(project, 2)


def store_imports(project):
    logs = HERE.parent / "importing/logs"
    project.run("import", logs / "legs.eval", "max_lost=1")
    project.run("import", *logs.glob("samples_choices_*.jsonl"))


def store_merge_and_fork(project):
    rows = [{"id": "a", "label": "no"}, {"id": "b", "label": "never"}]
    add_questions(project, "merged", rows, prompt="Merge {{ id }}")
    add_experiment(project, "merged")
    project.run("run", "--yes")
    ours, theirs = project.root, project.root.with_name("clone")
    shutil.copytree(ours, theirs, ignore=shutil.ignore_patterns(".benchlock", "derived"))
    for project.root, label in ((theirs, '"no"'), (ours, '"never"')):
        project.edit("suites/merged/cases.jsonl", label, '"yes"')
        project.run("amend", "--reason", f"{label} was a slip")
    for folder in ("amendments", "plans", "scenarios"):
        place = Path("data/merged", folder)
        shutil.copytree(theirs / place, ours / place, dirs_exist_ok=True)
    project.edit("suites/merged/cases.jsonl", '"no"', '"yes"')
    project.run("amend", "--merge", "--reason", "Both hold")
    project.run("fork", "forked", "generation.max_tokens=1024")
    project.run("run", "--yes")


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
        if LEFT_OUT.isdisjoint(Path(member.name.removeprefix(f"project/{LEDGERS}")).parts):
            return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)
        return None

    with tarfile.open(path, "w:xz") as packed:
        packed.add(project.root, "project", filter=anonymous)
        packed.add(project.root / LEDGERS, f"project/{LEDGERS}", filter=anonymous)


def read_project(project):
    columns = reading.columns(project, "cities")
    out = [job for job in project.vendor.jobs if not job.has_ended]
    batches = [{"id": job.id, "requests": job.requests, "asked": job.asked} for job in out]
    experiments = {}
    for name in sorted(path.name for path in (project.root / "data").iterdir()):
        found = experiments[name] = {"views": reading.views(project, name, columns)}
        if any(run["pending"] for run in found["views"]["leaderboard"]):
            project.endpoint.requests.clear()
            project.run("grant", f"experiment={name}", "--calls", "100")
            project.run("run", f"experiment={name}")
            found["requests"] = reading.requests_beyond(project, name, found["views"]["calls"])
            found["received"] = sorted(map(reading.canonical, project.endpoint.requests))
            found["verdicts"] = reading.verdicts(project, name)
        found["plan"] = reading.plan_hashes(project, name)
    return {"columns": columns, "batches": batches, "experiments": experiments}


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
    project.endpoint.script, project.vendor = scripted.reply, Vendor(project.endpoint)
    project.run("init", scratch / "project")
    project.root = scratch / "project"
    os.environ[scripted.URL_VARIABLE] = project.endpoint.url
    os.environ["PATH"] = f"{project.root / 'bin'}{os.pathsep}{os.environ['PATH']}"
    add_model(project, "chat")
    for store in (
        *(store_corrections, store_scorers, store_prompts, store_agents, store_outside_agent),
        *(store_asking, store_batches, store_judges, store_code, store_application),
        *(store_imports, store_merge_and_fork, store_killed),
    ):
        print(store.__name__, flush=True)
        store(project)
    output.mkdir(exist_ok=True)
    archive(project, output / "project.tar.xz")
    expected = read_project(project)
    project.root = release
    expected["published"] = read_published(project, expected["columns"])
    (output / "expected.json.xz").write_bytes(lzma.compress(json.dumps(expected).encode()))


def main(revision):
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        packed, release = scratch / "release.tar", scratch / "release"
        subprocess.run(["git", "archive", "-o", packed, revision], cwd=HERE.parents[1], check=True)
        shutil.unpack_archive(packed, release)
        sys.path.insert(0, str(release / "src"))
        os.environ.update(PYTHONPATH=sys.path[0], DVC_NO_ANALYTICS="1")
        make(release, scratch, HERE / revision)


if __name__ == "__main__":
    main(*sys.argv[1:])
