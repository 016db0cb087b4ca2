"""The command that the harbours run."""

import argparse
import sys
from contextlib import closing

from tidewatch.collector import collect
from tidewatch.settings import load_settings
from tidewatch.store import Store


def main(argv=None, lines=None):
    parser = argparse.ArgumentParser(prog="tidewatch")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    arguments = parser.parse_args(argv)
    try:
        settings = load_settings(arguments.set)
    except ValueError as error:
        print(f"bad settings: {error}", file=sys.stderr)
        return 2

    with closing(Store(settings.database_path)) as store:
        outcome = collect(sys.stdin if lines is None else lines, store, settings)
        for station, level in store.high_water().items():
            print(f"high water at {station}: {level} cm")
    for alert in outcome.alerts:
        print(f"to {alert.recipient}: {alert.text}")
    print(f"{outcome.stored} stored, {outcome.unreadable} unreadable, {outcome.spikes} spikes")
    return 0


if __name__ == "__main__":
    sys.exit(main())
