"""Has Inspect and lm-eval write the files under logs/, against a scripted endpoint on loopback.

Run it with a Python that has `inspect-ai`, `openai` and `lm-eval[api]`. Both tools note their
working folder, so it works in /tmp/history. An error's traceback names the folders of Python and
its packages, so reach those by neutral paths too.
"""

import json
import os
import re
import shutil
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

LOGS = Path(__file__).resolve().with_name("logs")
WORK = Path("/tmp/history")
LEGS = {"spider": "8", "ant": "6", "crab": "10", "hen": "2"}
# By animal, the replies in turn. None is an error.
REPLIES = {"spider": ["8"], "ant": ["It has 6"], "crab": ["8", "10"], "hen": ["2", None]}
QUESTION = "How many legs has one {}?"
asked = Counter()


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        choice = chat(request) if "messages" in request else likelihoods(request["prompt"])
        usage = {"prompt_tokens": 12, "completion_tokens": 3, "total_tokens": 15}
        body = {"id": "1", "created": 0, "model": "scripted", "choices": [choice], "usage": usage}
        self.send_response(200 if choice else 400)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body if choice else {"error": {"message": "No."}}).encode())

    def log_message(self, *_):
        pass


def chat(request):
    question = request["messages"][-1]["content"]
    animal = re.findall(r"one (\w+)\?", question)[-1]
    text = REPLIES[animal][asked[animal] % len(REPLIES[animal])]
    asked[animal] += 1
    if "ANSWER" in question:
        text = "ANSWER: C"
    finish = "length" if "ANSWER" in question and animal == "hen" else "stop"
    message = {"role": "assistant", "content": text}
    return text and {"index": 0, "message": message, "finish_reason": finish}


def likelihoods(prompt):
    """A token is a character, and only the digit 8 is likely."""
    tokens = [*(prompt[0] if isinstance(prompt[0], list) else prompt), 0]
    chances = [-0.1 if chr(token) in " 8" else -2.0 for token in tokens]
    top = [{"8": -0.1}] * len(tokens)
    return {"index": 0, "text": "", "logprobs": {"token_logprobs": chances, "top_logprobs": top}}


def run_inspect(url):
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import choice, f1, match
    from inspect_ai.solver import generate, multiple_choice, system_message

    def run(name, task, log_format):
        asked.clear()
        [log] = eval(
            task,
            model="openai-api/local/scripted",
            model_base_url=url,
            log_format=log_format,
            max_samples=1,
            fail_on_error=False,
            display="none",
        )
        shutil.copyfile(log.location, LOGS / f"{name}.{log_format}")

    def sample(animal, **keys):
        return Sample(id=animal, input=QUESTION.format(animal), metadata={"tag": animal[0]}, **keys)

    for log_format in ("eval", "json"):
        samples = [sample(animal, target=legs) for animal, legs in LEGS.items()]
        solver = [system_message("Be brief."), generate()]
        task = Task(samples, solver=solver, scorer=[match(), f1()], epochs=2, name="legs")
        run("legs", task, log_format)
    options = ["2", "6", "8", "10"]
    samples = [
        sample(animal, choices=options, target="ABCD"[options.index(legs)])
        for animal, legs in LEGS.items()
    ]
    run("choices", Task(samples, solver=multiple_choice(), scorer=choice(), name="choices"), "eval")


def run_lm_eval(url):
    from lm_eval import simple_evaluate
    from lm_eval.loggers import EvaluationTracker
    from lm_eval.models.openai_completions import LocalCompletionsAPI

    class ByCharacter(LocalCompletionsAPI):
        """It needs no tokenizer's files."""

        def tok_encode(self, string, **_):
            return list(map(ord, string))

    def run(name, task, model, **keys):
        asked.clear()
        task = {
            "task": name,
            "dataset_path": "json",
            "dataset_kwargs": {"data_files": {"test": "legs.jsonl"}},
            "test_split": "test",
            "doc_to_text": QUESTION.format("{{animal}}"),
            "doc_to_target": "legs",
            **task,
        }
        tracker = EvaluationTracker(output_path="out")
        results = simple_evaluate(
            model, tasks=[task], evaluation_tracker=tracker, bootstrap_iters=0, **keys
        )
        samples = results.pop("samples")
        # It would describe the machine.
        del results["pretty_env_info"]
        tracker.save_results_aggregated(results=results, samples=samples)
        tracker.save_results_samples(task_name=name, samples=samples[name])

    def metrics(*names):
        return [{"metric": name, "aggregation": "mean", "higher_is_better": True} for name in names]

    rows = (json.dumps({"animal": animal, "legs": legs}) for animal, legs in LEGS.items())
    Path("legs.jsonl").write_text("\n".join(rows))
    first = {"function": "take_first"}
    digits = {"function": "regex", "regex_pattern": r"(\d+)"}
    generated = {
        "output_type": "generate_until",
        "generation_kwargs": {"until": ["\n"]},
        "metric_list": metrics("exact_match"),
        "filter_list": [
            {"name": "whole", "filter": [first]},
            {"name": "digits", "filter": [digits, first]},
        ],
    }
    chatting = {"model": "scripted", "base_url": f"{url}/chat/completions"}
    run("legs", generated, "local-chat-completions", model_args=chatting, apply_chat_template=True)
    ranked = {
        "output_type": "multiple_choice",
        "doc_to_choice": ["2", "6", "8", "10"],
        "metric_list": metrics("acc", "acc_norm"),
    }
    model = ByCharacter(model="scripted", base_url=f"{url}/completions", tokenizer_backend=None)
    model.tokenizer, model.tokenized_requests = "characters", True
    run("choices", ranked, model)
    for path in Path("out").rglob("*.json*"):
        shutil.copyfile(path, LOGS / path.name)


if __name__ == "__main__":
    shutil.rmtree(LOGS, ignore_errors=True)
    LOGS.mkdir()
    WORK.mkdir()
    os.chdir(WORK)
    offline = ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "DO_NOT_TRACK")
    os.environ |= dict.fromkeys(offline, "1") | {"LOCAL_API_KEY": "none", "HOME": str(WORK)}
    server = HTTPServer(("127.0.0.1", 0), Endpoint)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        for tool in (run_inspect, run_lm_eval):
            tool(f"http://127.0.0.1:{server.server_port}/v1")
    finally:
        shutil.rmtree(WORK)
