"""Every kind of trial, each as the same small benchmark: case N asks to double N.

A new kind is one more row of KINDS.
"""

import json
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field

from support.agents import calling, running
from support.endpoint import Raw
from support.outside import ANTHROPIC_WORK, anthropic_reply, streamed, write_agent
from support.streams import chat_events
from support.workspace import REPOSITORY

JUDGE = {"name": "judge", "model": "grader", "rubric": "Is it {{ target }}?"}
GRADER = JUDGE | {"rubric": "Is it careful?", "scale": 5, "sees": "transcript"}
PROGRAM = "{{ answer }}\nassert f() == '{{ label }}', f()"
ASSERTIONS = [
    {"type": "python", "value": "output == context['vars']['label']"},
    {"type": "llm-rubric", "value": "Is it {{ target }}?"},
    {"type": "not-cost", "threshold": 0, "weight": 0},
]
SCORER = "def score(answer, scenario):\n    return answer in scenario.target\n"
SOLVER = """\
from benchlock import Message


def solve(scenario, context):
    def tell(value: str):
        "Give the answer."
        context.note(told=value)
        return value

    context.ask([Message.user("Say a number")], model="customer")
    return context.act(context.opening, [tell])
"""
STATE_SCORER = """\
def score(answer, scenario, state):
    return state.get("told", answer) in scenario.target
"""
APPLICATION = """\
from client import ask


def answer(prompt, model):
    return ask({"model": model, "messages": [{"role": "user", "content": prompt}]})
"""
CLIENT = """\
import json, os, urllib.error, urllib.request


def ask(body):
    url = os.environ["APP_URL"] + "/chat/completions"
    try:
        reply = json.load(urllib.request.urlopen(url, json.dumps(body).encode()))
    except urllib.error.HTTPError as error:
        raise RuntimeError(f"{os.environ['DATABASE_URL']}: {error.read().decode()}") from None
    return reply["choices"][0]["message"]["content"]
"""
GATEWAY_CLIENT = """\
import json, os, urllib.request


def ask(body):
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    request = urllib.request.Request(url, json.dumps(body).encode(), key)
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
"""


def questions(target=str, **keys):
    def write(project, labels):
        rows = (
            {"id": str(number), "label": label, "target": target(label), "picture": "a.png"}
            for number, label in labels.items()
        )
        project.write("suites/sums/cases.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))
        usual = {"cases": "cases.jsonl", "prompt": "Double {{ id }}", "target": "target"}
        project.write("suites/sums/suite.yaml", usual | keys)

    return write


def promptfoo_tests(project, labels):
    """They have no reference answers, and their prompt is in a file."""

    def test(number, label):
        variables = {"id": str(number), "label": label}
        return {"vars": variables, "assert": [{"type": "equals", "value": "{{ label }}"}]}

    project.write("suites/sums/tests.yaml", [test(*each) for each in labels.items()])
    project.write("suites/sums/prompt.txt", "Double {{ id }}\n")
    project.write("suites/sums/suite.yaml", {"cases": "tests.yaml", "prompt": "file://prompt.txt"})


def lm_eval_task(project, labels):
    questions()(project, labels)
    task = {"task": "sums", "test_split": "cases", "doc_to_text": "Double {{id}}"}
    project.write("suites/sums/task.yaml", task | {"doc_to_target": "target"})


def tasks(project, labels):
    def task(number, label):
        check = {"verify": {"run": "cat answer", "output_equals": label}}
        return {"id": str(number), "intent": f"Double {number}", "assert": [check]}

    suite = {"cli": "cat", "tasks": [task(*each) for each in labels.items()]}
    project.write("suites/sums/cli-bench.yaml", suite)


def in_pieces(text, turn):
    """So short that every secret is split."""
    return streamed(chat_events(*(text[at : at + 20] for at in range(0, len(text), 20))))


def as_raw_text(text, turn):
    choice = {"index": 0, "text": text, "finish_reason": "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return Raw(200, {"model": "scripted-1", "choices": [choice], "usage": usage})


def add_base_models(project):
    for name in ("mine", "second"):
        project.model(name, provider="openai-completions", api_key_env="SHOP_API_KEY")


def as_code(text):
    return f"def f():\n    return {text!r}"


def as_calls(text):
    return [{"name": "tell", "arguments": {"value": text}}]


def by_tool(text, turn):
    return calling(json.dumps({"value": text}), name="tell")


def by_shell(text, turn):
    return f"I wrote {text}" if turn else running(f"echo {shlex.quote(text)} | tee answer")


def by_own_shell(text, turn):
    command = json.dumps({"command": f"echo {shlex.quote(text)} | tee answer"})
    return f"I wrote {text}" if turn else calling(command, name="bash")


def by_anthropics_shell(text, turn):
    if turn:
        return anthropic_reply("last", text=f"I wrote {text}")
    return anthropic_reply("first", "bash", {"command": f"echo {shlex.quote(text)} | tee answer"})


def add_anthropic_agent(project):
    write_agent(project, ANTHROPIC_WORK, api=["openai", "anthropic"])
    for name in ("mine", "second"):
        project.model(name, provider="anthropic", api_key_env="SHOP_API_KEY")


def add_picture(project):
    shutil.copy(REPOSITORY / "examples/images/pictures/1.png", project.root / "suites/sums/a.png")


def add_tool(project):
    project.write("suites/sums/tools.yaml", [{"name": "tell", "parameters": {"type": "object"}}])


def add_scorer(project):
    project.write("suites/sums/own.py", SCORER)


def by_tool_then_text(text, turn):
    return "Told" if turn else by_tool(text, turn)


def add_solver(project):
    project.write("suites/sums/agent.py", SOLVER)
    project.write("suites/sums/own.py", STATE_SCORER)
    project.model("customer", api_key_env="SHOP_API_KEY")


def add_application(project):
    project.write("app/main.py", APPLICATION)
    project.write("app/client.py", CLIENT)
    for name in ("mine", "second"):
        model = {"provider": "python", "function": "app/main.py:answer"}
        project.write(f"conf/models/{name}.yaml", {name: model | {"extra_body": {"model": name}}})


def add_application_with_a_model(project):
    project.write("app/main.py", APPLICATION)
    project.write("app/client.py", GATEWAY_CLIENT)
    for name in ("mine", "second"):
        inner = {"name": name, "api_key_env": "SHOP_API_KEY"}
        project.model(f"inside-{name}", **inner)
        model = {"provider": "python", "function": "app/main.py:answer", "depends": ["app"]}
        model |= {"uses": [f"inside-{name}"], "extra_body": {"model": name}}
        project.write(f"conf/models/{name}.yaml", {name: model})


def add_services(project):
    for name in ("mine", "second"):
        model = {"provider": "http", "url": project.endpoint.url + "/ask?q={{ prompt }}"}
        model["body"] = {"model": name, "messages": "{{ messages }}"}
        model |= {"answer": "choices[0].message.content", "revision": name}
        project.write(f"conf/models/{name}.yaml", {name: model | {"api_key_env": "SHOP_API_KEY"}})


def inspect_log(model, answers):
    def sample(number, text):
        asked = {"role": "user", "content": f"Double {number}"}
        reply = {"role": "assistant", "content": text}
        said = {"messages": [asked, reply], "output": {"choices": [{"message": reply}]}}
        return {"id": number, "epoch": 1, "input": [asked], **said}

    about = {"task": "sums", "model": model, "dataset": {}}
    samples = [sample(*each) for each in answers.items()]
    return json.dumps({"version": 2, "status": "success", "eval": about, "samples": samples})


@dataclass(frozen=True)
class Kind:
    suite: Callable = field(default_factory=questions)
    """Writes it, given each case's label."""
    reply: Callable = lambda text, turn: text
    """How a model gives that text as its answer."""
    files: Callable = lambda project: None
    experiment: dict = field(default_factory=dict)
    execution: dict = field(default_factory=dict)
    beside: tuple = ()
    """A reference model, which stands at one half."""
    is_battery: bool = False
    is_lm_eval: bool = False
    is_service: bool = False
    turns: int = 1
    sandboxed: bool = False
    log: Callable | None = None
    """Another tool's record of a model's answers, which is imported in place of a run."""


KINDS = {
    "question": Kind(),
    "stream": Kind(reply=in_pieces),
    "base-model": Kind(reply=as_raw_text, files=add_base_models),
    "batch": Kind(execution={"batch": True}),
    "conversation": Kind(questions(follow_ups=["Are you sure?"]), turns=2),
    "images": Kind(questions(images="picture"), files=add_picture),
    "tools": Kind(questions(as_calls, tools="tools.yaml", scorer="tool_call"), by_tool, add_tool),
    "own-scorer": Kind(questions(scorer="own.py:score"), files=add_scorer),
    "own-solver": Kind(
        questions(
            scorer="own.py:score",
            solver={"function": "agent.py:solve", "max_calls": 3, "uses": ["customer"]},
        ),
        by_tool_then_text,
        add_solver,
        turns=2,
    ),
    "judged": Kind(questions(scorer=JUDGE)),
    "assertions": Kind(
        questions(scorer={"name": "assertions", "judge": "grader"}, **{"assert": ASSERTIONS})
    ),
    "promptfoo": Kind(promptfoo_tests),
    "diagnosed": Kind(experiment={"diagnostics": {"meaning": JUDGE}}),
    "preferred": Kind(
        questions(scorer=JUDGE | {"name": "preference", "against": "old"}), beside=("old",)
    ),
    "code": Kind(
        questions(as_code, scorer={"name": "python_tests", "program": PROGRAM}),
        lambda text, turn: as_code(text),
        sandboxed=True,
    ),
    "battery": Kind(questions(scorer=JUDGE), is_battery=True),
    "lm-eval": Kind(lm_eval_task, experiment={"options": {"data": "suites/sums"}}, is_lm_eval=True),
    "application": Kind(files=add_application),
    "application-with-a-model": Kind(files=add_application_with_a_model),
    "service": Kind(files=add_services, is_service=True),
    "shell-loop": Kind(tasks, by_shell, turns=2, sandboxed=True),
    "graded-steps": Kind(
        tasks, by_shell, experiment={"diagnostics": {"care": GRADER}}, turns=2, sandboxed=True
    ),
    "outside-agent": Kind(
        tasks,
        by_own_shell,
        write_agent,
        experiment={"conditions": {"own": {"agent": "mine"}}},
        turns=2,
        sandboxed=True,
    ),
    "anthropic-agent": Kind(
        tasks,
        by_anthropics_shell,
        add_anthropic_agent,
        experiment={"conditions": {"own": {"agent": "mine"}}},
        turns=2,
        sandboxed=True,
    ),
    "import": Kind(log=inspect_log),
}
