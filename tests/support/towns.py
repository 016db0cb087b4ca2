"""An experiment with no model of its own, and three imports that differ."""

import json

TOWNS = ["東京", "Bogotá", *(f"Town {number}" for number in range(3, 41))]
# `ace` is clearly best. `mid` leads `low` by 6 to 0, and both pass some that `ace` fails.
RIGHT = {"low": range(1, 13), "ace": range(3, 41), "mid": range(1, 19)}


def import_towns(workspace):
    rows = [
        {"question": f"Where is pin {number}?", "town": town, "zone": number % 2}
        for number, town in enumerate(TOWNS, start=1)
    ]
    workspace.write("suites/towns/cases.jsonl", _lines(rows))
    suite = {"cases": "cases.jsonl", "prompt": "{{ question }}", "target": "town", "slices": "zone"}
    suite["scorer"] = {"name": "regex", "pattern": "It is in (.+)[.]"}
    suite["baselines"] = {"oracle": "It is in {{ target }}.", "always-3": "It is in Town 3."}
    workspace.write("suites/towns/suite.yaml", suite)
    workspace.experiment("towns", "towns", models=())
    for model, right in RIGHT.items():
        replies = [
            {"id": number, "output": f"It is in {town if number in right else 'Atlantis'}."}
            for number, town in enumerate(TOWNS, start=1)
        ]
        outputs = workspace.write(f"{model}.jsonl", _lines(replies))
        printed = workspace.run("import", outputs, "--model", model).out
    return printed


def _lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)
