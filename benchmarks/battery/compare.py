"""Runs ARC-Easy, HellaSwag and MMLU in Benchlock and in `lm_eval --model hf`, on one model.

It checks that both pick the same choice for every document, with log-likelihoods within 0.01,
and prints how much faster the whole `benchlock run` is. It fails unless that is twice.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOLERANCE, GOAL = 0.01, 2
FEW_SHOT_DOCUMENTS = 10
BENCHLOCK = [sys.executable, "-m", "benchlock"]


def timed(command, folder):
    began = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, stdout=sys.stderr)
    return time.perf_counter() - began


def run_benchlock(data, limit, scratch):
    """Gives the seconds, and each document's log-likelihoods by its pairs of context and text."""
    options = {"data": str(data), "limit": limit}
    five_shot = options | {"num_fewshot": 5, "limit": min(limit, FEW_SHOT_DOCUMENTS)}
    tasks = ("arc_easy", "hellaswag", "mmlu")
    suites = [{"suite": f"lm-eval:{task}", "options": options} for task in tasks]
    suites.append({"suite": "lm-eval:mmlu", "name": "mmlu-5", "options": five_shot})
    timed([*BENCHLOCK, "install", "lm-eval"], scratch)
    timed([*BENCHLOCK, "init", "project", "--model", "local"], scratch)
    project = scratch / "project"
    experiment = {"defaults": [{"override /models": ["local"]}], "name": "battery", "suite": suites}
    text = "# @package _global_\n" + yaml.safe_dump(experiment, sort_keys=False)
    (project / "conf/experiment/battery.yaml").write_text(text)
    timed([*BENCHLOCK, "use", "battery"], project)
    seconds = timed([*BENCHLOCK, "run", "--yes"], project)
    query = [*BENCHLOCK, "sql", "SELECT request, response FROM calls", "--format", "json"]
    return seconds, {
        tuple(map(tuple, json.loads(call["request"])["pairs"])): [
            logprob for logprob, _ in json.loads(call["response"])["likelihoods"]
        ]
        for call in json.loads(subprocess.check_output(query, cwd=project))
    }


def write_tasks(data, limit, originals, folder):
    """lm-eval's own tasks, on the local files. Each has its own limit, so one command runs all."""
    wanted = [("arc_easy", "test", 0, limit), ("hellaswag", "validation", 0, limit)]
    for subject in sorted(path.name for path in data.glob("mmlu_*")):
        wanted += [
            (subject, "test", 0, limit),
            (subject, "test", 5, min(limit, FEW_SHOT_DOCUMENTS)),
        ]
    places = {"arc_easy": "arc", "hellaswag": "hellaswag"}
    folder.mkdir()
    for task, split, shots, most in wanted:
        name = f"{task}_{shots}_shot"
        files = {path.stem: str(path) for path in (data / task).glob("*.jsonl")}
        rows = Path(files[split]).read_bytes().splitlines(keepends=True)[:most]
        (first := folder / f"{name}.jsonl").write_bytes(b"".join(rows))
        definition = {
            "include": str(originals / places.get(task, "mmlu/default") / f"{task}.yaml"),
            "task": name,
            "tag": [],
            "dataset_path": "json",
            "dataset_name": None,
            "dataset_kwargs": {"data_files": files | {split: str(first)}},
            "num_fewshot": shots,
        }
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(definition))
        yield name


def run_lm_eval(data, limit, scratch, program, batch_size):
    [originals] = program.parents[1].glob("lib/python*/site-packages/lm_eval/tasks")
    names = ",".join(write_tasks(data, limit, originals, scratch / "tasks"))
    model = ["--model", "hf", "--model_args", f"pretrained={MODEL},dtype=float32"]
    tasks = ["--include_path", "tasks", "--tasks", names]
    output = ["--log_samples", "--output_path", "logs"]
    placement = ["--device", "cpu", "--batch_size", batch_size]
    seconds = timed([program, *model, *tasks, *output, *placement], scratch)
    logs = scratch.glob("logs/*/samples_*.jsonl")
    return seconds, {
        tuple((each["arg_0"], each["arg_1"]) for each in sample["arguments"].values()): [
            float(logprob) for logprob, _ in sample["filtered_resps"]
        ]
        for log in logs
        for sample in map(json.loads, log.read_bytes().splitlines())
    }


def choices(pairs, logprobs):
    """Those of `acc` and of `acc_norm`, which divides by a choice's characters."""
    lengths = (len(text) - 1 for _, text in pairs)
    normalized = [each / length for each, length in zip(logprobs, lengths, strict=True)]
    return [values.index(max(values)) for values in (logprobs, normalized)]


def agrees(ours, theirs, name):
    if missing := len(ours.keys() ^ theirs.keys()):
        print(f"{missing} documents are asked by only one of Benchlock and {name}.")
        return False
    same = sum(choices(pairs, ours[pairs]) == choices(pairs, theirs[pairs]) for pairs in ours)
    gap = max(abs(a - b) for pairs in ours for a, b in zip(ours[pairs], theirs[pairs], strict=True))
    print(f"{name}: the same choice for {same} of {len(ours)} documents; largest gap {gap:.5f}.")
    return same == len(ours) and gap <= TOLERANCE


def recorded(data, asked):
    """What lm-eval gave for those documents on another day, if the folder has it."""
    files = (
        data / f"oracle/{name}.jsonl" for name in ("arc_easy", "hellaswag", "mmlu", "mmlu_5shot")
    )
    lines = (line for file in files if file.exists() for line in file.read_bytes().splitlines())
    rows = {tuple(map(tuple, row["requests"])): row for row in map(json.loads, lines)}
    return {pairs: row["loglikelihoods"] for pairs, row in rows.items() if pairs in asked}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of TASK/SPLIT.jsonl")
    parser.add_argument("--lm-eval", default="lm_eval", help="in an environment with lm-eval[hf]")
    parser.add_argument("--batch-size", default="1", help="lm-eval's, whose own default is 1")
    parser.add_argument("--limit", type=int, default=100, help="documents of each task")
    arguments = parser.parse_args()
    if not (program := shutil.which(arguments.lm_eval)):
        parser.error(f"there is no {arguments.lm_eval}")
    data, limit = arguments.data.resolve(), arguments.limit
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    with TemporaryDirectory() as scratch:
        our_s, ours = run_benchlock(data, limit, Path(scratch))
        their_s, theirs = run_lm_eval(
            data, limit, Path(scratch), Path(program).absolute(), arguments.batch_size
        )
    is_right = agrees(ours, theirs, "lm-eval")
    if oracle := recorded(data, ours):
        is_right &= agrees(ours, oracle, "lm-eval's record")
    print(f"Benchlock {our_s:.1f} s, lm-eval {their_s:.1f} s: {their_s / our_s:.2f} times as fast.")
    sys.exit(not (is_right and their_s >= GOAL * our_s))


if __name__ == "__main__":
    main()
