"""Rows with long prompts, long trajectories and long streams."""

import json
from functools import partial

from contenders import (
    BENCHLOCK,
    benchlock,
    experiment_on,
    inspect,
    lean,
    lm_eval,
    write,
    write_cases,
)
from measuring import Line, installed, lead, measure, megabytes_in, run_in, scaled, scratch
from prose import text, words

PROMPT_BYTES = 100_000
AGENTS, OUTPUT_BYTES = 4, 8_000
TOKENS, STREAMS_AT_ONCE = 8_000, 128


def _write_long_cases(folder, count):
    with (folder / "cases.jsonl").open("w") as file:
        for number in range(count):
            print(json.dumps({"question": text(PROMPT_BYTES, number), "answer": "42"}), file=file)


def _disk(folder):
    """All that Benchlock wrote: the record, the ledger, the derived tables and the dashboard."""
    return megabytes_in(folder / "data", folder / ".benchlock")


def _show(folder, scenario):
    command = [BENCHLOCK, "show", str(scenario), "experiment=sums"]
    return min(measure(command, folder) for _ in range(3))


def long_prompts(scale):
    count, theirs = scaled(2_000, scale), None
    work, size = f"{count:,} prompts of 100 kB", count * PROMPT_BYTES / 1e6
    if installed(lm_eval):
        with scratch() as folder:
            write_cases(folder, 1)
            run_in(folder, lm_eval, 1)
            _write_long_cases(folder, count)
            theirs = run_in(folder, lm_eval, count)
    with scratch() as folder:
        write_cases(folder, 10)
        run_in(folder, benchlock, 10)
        tiny = _show(folder, 5)
    with scratch() as folder:
        _write_long_cases(folder, count)
        ours, disk = run_in(folder, benchlock, count), _disk(folder)
        shown = _show(folder, (count + 1) // 2)
    with scratch() as folder:
        _write_long_cases(folder, count)
        least = run_in(folder, lean, count)
    with scratch() as folder:
        _write_long_cases(folder, 10 * count)
        more = run_in(folder, benchlock, 10 * count)
    yield lead(work, ours, "lm-eval", theirs, 3, least)
    yield Line(
        "their memory, and disk",
        f"{ours.megabytes:,.0f} MB; {disk:,.0f} MB on disk for {size:,.0f} MB",
        f"ten times the cases: {more}",
        f"{more.megabytes / ours.megabytes:.2f}x",
        "both under 400 MB, and less on disk than the text",
        max(ours.megabytes, more.megabytes) < 400 and disk < size,
    )
    ratio = shown.seconds / tiny.seconds
    beside = f"in an experiment of 10 short cases: {tiny}"
    yield Line(
        "`show` of one of them", str(shown), beside, f"{ratio:.2f}x", "at most 1.2x", ratio <= 1.2
    )


def _agents(turns, folder, url):
    task = {"intent": "Read.", "max_turns": turns, "assert": [{"ran": "shuf"}]}
    task["setup"] = [f"printf '%s\\n' {' '.join(words(8_000, 0))} > words"]
    tasks = [task | {"id": f"agent-{number}"} for number in range(AGENTS)]
    write(folder / "suites/reading/cli-bench.yaml", {"cli": "shuf", "tasks": tasks})
    return experiment_on(folder, url, "suites/reading/cli-bench.yaml", AGENTS)


def long_trajectories(scale):
    turns, disk = 2 * scaled(50, scale), {}
    command = f"shuf -rn {OUTPUT_BYTES // 3} words | tr '\\n' ' ' | head -c {OUTPUT_BYTES}"
    for each in (turns // 2, turns):
        with scratch() as folder:
            run_in(folder, partial(_agents, each), AGENTS * each, turns=each, command=command)
            disk[each] = _disk(folder)
    content = AGENTS * (turns - 1) * OUTPUT_BYTES / 1e6
    ratio = disk[turns] / content
    yield Line(
        f"{AGENTS} agents, {turns} turns, {content:.1f} MB of output",
        f"{disk[turns]:.1f} MB on disk",
        f"half the turns: {disk[turns // 2]:.1f} MB",
        f"{ratio:.1f}x",
        "at most 5x the output",
        ratio <= 5 and disk[turns] <= 2 * disk[turns // 2],
    )


def _streamed(tool, count, folder):
    write_cases(folder, count)
    prepare = partial(tool, in_flight=STREAMS_AT_ONCE, stream=True)
    return run_in(folder, prepare, count, tokens=TOKENS)


def long_streams(scale):
    """Inspect would need many minutes for them all, so both tools are compared on half."""
    count, few = scaled(100, scale), scaled(50, scale)
    with scratch() as folder:
        ours, disk = _streamed(benchlock, count, folder), _disk(folder)
        record = megabytes_in(folder / "data/sums/runs")
    size = sum(len(word) + 1 for n in range(count) for word in words(TOKENS, n + 1)) / 1e6
    yield Line(
        f"{count} streams of {TOKENS:,} tokens, {size:.1f} MB of text",
        f"{ours.cpu_seconds:.1f} s of CPU, {ours.megabytes:,.0f} MB; runs of {record:.1f} MB",
        f"with the ledger and the dashboard: {disk:.1f} MB",
        f"{record / size:.2f}x, and {disk / size:.2f}x",
        "runs of at most 2x the text",
        record <= 2 * size,
    )
    with scratch() as folder:
        cpu = _streamed(benchlock, few, folder).cpu_seconds
    begun, goal = (f"{few} such streams", f"{cpu:.1f} s of CPU"), "3x less CPU"
    if not installed(inspect):
        yield Line(*begun, "Inspect is not on PATH", "", goal, None)
        return
    with scratch() as folder:
        theirs = _streamed(inspect, few, folder).cpu_seconds
    ratio = theirs / cpu
    yield Line(*begun, f"Inspect: {theirs:.1f} s of CPU", f"{ratio:.1f}x", goal, ratio >= 3)
