"""The monthly restore drill: fetch some scans back and compare them."""

import random

from scanvault.remote import RemoteError
from scanvault.report import Report


def sample(manifest, size, month):
    """The same names for the same month, so that a drill can be repeated."""
    names = manifest.names()
    return sorted(random.Random(month).sample(names, min(size, len(names))))


def run_drill(vault, manifest, retry, month, size=25):
    report = Report()
    for name in sample(manifest, size, month):
        try:
            content = retry.call(vault.get, name)
        except RemoteError as error:
            report.failed[name] = str(error)
            continue
        if manifest.holds(name, content):
            report.unchanged += 1
        else:
            report.failed[name] = "the vault's copy differs"
    return report
