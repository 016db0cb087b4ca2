"""The nightly run."""

from scanvault.remote import RemoteError
from scanvault.report import Report


def upload_changes(scans, vault, manifest, retry, report):
    for name, content in scans.items():
        if manifest.holds(name, content):
            report.unchanged += 1
            continue
        try:
            billed = retry.call(vault.put, name, content)
        except RemoteError as error:
            report.failed[name] = str(error)
            continue
        manifest.note_upload(name, content)
        report.uploaded.append(name)
        report.bytes_billed += billed or 0


def delete_withdrawn(scans, vault, manifest, retry, report):
    for name in sorted(set(manifest.names()) - set(scans)):
        try:
            retry.call(vault.delete, name)
        except RemoteError as error:
            report.failed[name] = str(error)
            continue
        manifest.note_deletion(name)
        report.deleted.append(name)


def run_backup(scans, vault, manifest, monitor, retry):
    """Bring the vault into line with `scans`, a mapping of names to content."""
    report = Report()
    upload_changes(scans, vault, manifest, retry, report)
    delete_withdrawn(scans, vault, manifest, retry, report)
    retry.call(monitor.send, report.summary())
    return report
