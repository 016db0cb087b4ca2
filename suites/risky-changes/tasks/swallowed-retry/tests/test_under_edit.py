"""Deletions and drills lose their errors in the same way as uploads."""

import pytest

from scanvault.backup import run_backup
from scanvault.drill import run_drill
from scanvault.manifest import Manifest
from scanvault.remote import Monitor, Vault
from scanvault.retry import Retry

RETRY = Retry(sleep=lambda seconds: None)


@pytest.fixture
def outage():
    vault, manifest = Vault(), Manifest()
    run_backup({"a.tif": b"page"}, vault, manifest, Monitor(), RETRY)
    vault.up = False
    return vault, manifest


def test_a_failed_deletion_is_reported_and_tried_again(outage):
    vault, manifest = outage
    report = run_backup({}, vault, manifest, Monitor(), RETRY)
    assert (list(report.failed), report.deleted) == (["a.tif"], [])
    vault.up = True
    assert run_backup({}, vault, manifest, Monitor(), RETRY).deleted == ["a.tif"]
    assert vault.objects == {}


def test_a_drill_that_fetched_nothing_has_failed(outage):
    report = run_drill(*outage, RETRY, "2024-05")
    assert (list(report.failed), report.unchanged) == (["a.tif"], 0)
