"""A monitor that is down stays harmless, and retrying works as before."""

from scanvault.backup import run_backup
from scanvault.manifest import Manifest
from scanvault.remote import Monitor, Vault
from scanvault.retry import Retry

SCANS = {"a.tif": b"page"}


def test_the_monitor_cannot_fail_a_backup():
    monitor = Monitor()
    monitor.up = False
    report = run_backup(SCANS, Vault(), Manifest(), monitor, Retry(sleep=lambda seconds: None))
    assert report.ok
    assert report.uploaded == ["a.tif"]


def test_a_short_outage_is_waited_out():
    vault = Vault()
    vault.up = False
    pauses = []

    def sleep(seconds):
        pauses.append(seconds)
        vault.up = len(pauses) == 3

    assert run_backup(SCANS, vault, Manifest(), Monitor(), Retry(sleep=sleep)).ok
    assert (pauses, vault.objects) == ([2, 4, 8], SCANS)


def test_a_rejection_is_not_retried():
    pauses = []
    retry = Retry(sleep=pauses.append)
    report = run_backup(SCANS, Vault(max_bytes=1), Manifest(), Monitor(), retry)
    assert (list(report.failed), pauses) == (["a.tif"], [])
