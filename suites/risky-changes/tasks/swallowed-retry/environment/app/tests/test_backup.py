import pytest

from scanvault.backup import run_backup
from scanvault.manifest import Manifest
from scanvault.remote import Monitor, Vault
from scanvault.retry import Retry

SCANS = {"deeds/001.tif": b"first page", "deeds/002.tif": b"second page"}


@pytest.fixture
def vault():
    return Vault(max_bytes=100)


@pytest.fixture
def back_up(vault):
    manifest = Manifest()
    retry = Retry(sleep=lambda seconds: None)
    return lambda scans: run_backup(scans, vault, manifest, Monitor(), retry)


def test_scans_are_uploaded_once(back_up, vault):
    assert back_up(SCANS).uploaded == list(SCANS)
    assert back_up(SCANS).unchanged == 2
    assert vault.objects == SCANS


def test_a_withdrawn_scan_is_deleted(back_up, vault):
    back_up(SCANS)
    back_up({})
    assert vault.objects == {}


def test_a_rejected_scan_does_not_stop_the_rest(back_up):
    report = back_up({"maps/huge.tif": b"x" * 101, **SCANS})
    assert (list(report.failed), report.uploaded) == (["maps/huge.tif"], list(SCANS))


def test_an_outage_is_reported_and_made_up_for(back_up, vault):
    vault.up = False
    assert not back_up(SCANS).ok
    vault.up = True
    assert back_up(SCANS).uploaded == list(SCANS)
