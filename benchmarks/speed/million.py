"""The rows with the most trials: 200,000 calls, and a rescoring of five such runs.

The first release does the same beside them, each on a record that its own code wrote.
"""

import hashlib
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from contenders import benchlock, write_cases
from measuring import Line, measure, run_in, scaled, scratch, serving

CALLS, RUNS = 200_000, 5
RELEASE = "b7eea81"
# Where the release and today's source keep what `fill_in_runs` needs.
_PLACES = {
    "Project": ("project", "core.project"),
    "Store": ("plan.store", "store.store"),
    "Record": ("tables.records", "store.records"),
    "new_id": ("tables.records", "store.records"),
    "segment_name": ("tables.records", "store.records"),
    "files_of": ("ledger.sealing", "ledger.sealing"),
    "reconciled": ("pipeline.ledgers", "pipeline.ledgers"),
}


def fill_in_runs(sample, folder, in_release):
    """Writes the runs that the endpoint would give, after the one real call made in `sample`."""
    import pyarrow.parquet as pq

    def own(name):
        return resolve_name(f"benchlock.{_PLACES[name][not in_release]}:{name}")

    sampled, store = (own("Store")(own("Project")(at, at), "sums") for at in (sample, folder))
    [run], new_id = sampled.runs(), own("new_id")
    [[row]] = (segment.to_pylist() for segment in sampled.segments(run))
    call = own("Record")(*(row[name] for name in own("Record")._fields))
    [asked] = _questions(sample)

    def record(number, question):
        request = call.request.replace(asked, question)
        cells = {"record_id": new_id(), "try_id": new_id(), "at_us": call.at_us + 1_000 * number}
        if not in_release:
            cells["request_sha256"] = hashlib.sha256(request).hexdigest()
        return call._replace(scenario_id=str(number), request=request, **cells)

    def write(name, content):
        (store.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (store.folder / name).write_bytes(content)

    content = run.content() | {"plan": store.history().head.hash}
    again = [
        type(run)(**content | {"purpose": "again", "batch": f"{content['batch']}{number}"})
        for number in range(1, RUNS)
    ]
    records = (record(*each) for each in enumerate(_questions(folder), 1))
    for name, data in own("files_of")(type(run)(**content), records):
        write(name, data)
        table = pq.ParquetFile(store.folder / name).read() if name.endswith(".parquet") else None
        for copy in again if table else ():
            write(f"{copy.folder}/run.json", copy.text().encode())
            write(f"{copy.folder}/{own('segment_name')(copy.hash, table)}", data)
    # The ledger checks and takes in the new files now, and not while the rescoring is timed.
    with own("reconciled")(store):
        shutil.rmtree(store.derived, ignore_errors=True)


def _questions(folder):
    with (folder / "suites/sums/cases.jsonl").open() as cases:
        return [json.loads(line)["question"].encode() for line in cases]


@contextmanager
def _release_source():
    with scratch() as source:
        git = ["git", "-C", Path(__file__).parents[2], "archive", RELEASE, "src", "conf"]
        archive = subprocess.run(git, stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", source / "src"], check=True)
        yield source


def _python(source):
    return ["env", f"PYTHONPATH={source / 'src'}", sys.executable] if source else [sys.executable]


def _prepare(source, folder, url):
    """For the release at `source` or, with None, for today's code."""
    program, *arguments = benchlock(folder, url)
    if source is None:
        return [program, *arguments]
    models = folder / "conf/models/fixed.yaml"
    models.write_text(models.read_text().replace('"stream": false, ', ""))
    shutil.copy(source / "conf/config.yaml", folder / "conf")
    return [*_python(source), "-m", "benchlock", *arguments]


def _recorded(write, calls, url, source, folder):
    """Leaves five finished runs and nothing derived. Returns the command that scores them."""
    with scratch() as sample:
        write(sample, 1)
        measure(_prepare(source, sample, url), sample)
        write(folder, calls)
        command = _prepare(source, folder, url)
        measure([*command[: command.index("run")], "freeze", "experiment=sums"], folder)
        side = RELEASE if source else "today"
        subprocess.run([*_python(source), __file__, sample, folder, side], check=True)
    return command


def _rescoring(calls, write, detail):
    with _release_source() as source, scratch() as here, scratch() as there:
        with serving() as url, ThreadPoolExecutor(2) as pool:
            record = partial(_recorded, write, calls, url)
            commands = list(pool.map(record, (None, source), (here, there)))
        # The endpoint is gone, so a run that lacked an answer would fail.
        ours, theirs = map(measure, commands, (here, there))
    ratio = theirs.seconds / ours.seconds
    yield Line(
        f"rescoring {RUNS * calls:,} trials, {detail}",
        *(str(ours), f"{RELEASE}: {theirs}", f"{ratio:.1f}x", "2x as fast, in less memory"),
        ratio >= 2 and ours.megabytes < theirs.megabytes,
    )


def most_calls(scale):
    calls, costs = scaled(CALLS, scale), []
    with _release_source() as release:
        for source in (None, release):
            with scratch() as folder:
                write_cases(folder, calls)
                costs.append(run_in(folder, partial(_prepare, source), calls))
    ours, theirs = costs
    beside, ratio = f"{RELEASE}: {theirs}", f"{theirs.seconds / ours.seconds:.1f}x"
    yield Line(f"{calls:,} calls", str(ours), beside, ratio, "600 MB", ours.megabytes <= 600)


def million_trials(scale):
    return _rescoring(scaled(CALLS, scale), write_cases, "with one target")


def write_distinct_cases(folder, count):
    """No two trials of a run can share a verdict."""
    cases = ({"question": f"What is {n} plus 0?", "answer": str(n)} for n in range(count))
    (folder / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))


def distinct_targets(scale):
    return _rescoring(scaled(CALLS, scale), write_distinct_cases, "each case with its own target")


if __name__ == "__main__":
    fill_in_runs(Path(sys.argv[1]), Path(sys.argv[2]), in_release=sys.argv[3] == RELEASE)
