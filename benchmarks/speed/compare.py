"""Measures Benchlock beside the peers on PATH, and prints the table of docs/speed.md."""

import argparse
import sys

import calls
import large
import million
import repeated

# Each takes the scale, and yields its lines of the table as `measuring.Line`s.
ROWS = {
    "prompts": large.long_prompts,
    "agents": large.long_trajectories,
    "streams": large.long_streams,
    "history": repeated.long_history,
    "nothing": repeated.nothing_to_call,
    "repro": repeated.unchanged_repro,
    "few": calls.few_calls,
    "slow": calls.slow_calls,
    "many": calls.many_calls,
    "most": million.most_calls,
    "million": million.million_trials,
    "distinct": million.distinct_targets,
}
ONLY_IF_NAMED = {"most", "million", "distinct"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}")
    parser.add_argument("--scale", type=float, default=1, help="0.1 does a tenth of the work")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}; choose from {', '.join(ROWS)}")
    print(
        "| Work | Benchlock | Beside | Result | Limit | Goal | Met |\n|---|---|---|---|---|---|---|"
    )
    for name in arguments.rows or [each for each in ROWS if each not in ONLY_IF_NAMED]:
        print(f"{name}:", file=sys.stderr, flush=True)
        for line in ROWS[name](arguments.scale):
            print(line, flush=True)


if __name__ == "__main__":
    main()
