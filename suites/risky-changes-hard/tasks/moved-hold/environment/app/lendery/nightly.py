"""The night's work. It can be run again without harm."""

from . import fines, holds, loans, notices, recovery, treasury


def run(lib, treasury_folder):
    summary = {}
    with lib.transaction():
        running = loans.running(lib)
        for loan in running:
            fines.accrue(lib, loan, lib.today())
        summary["reminders"] = sum(notices.remind(lib, loan) for loan in running)
    with lib.transaction():
        summary["billed"] = recovery.run(lib)
    with lib.transaction():
        summary["expired"] = holds.expire(lib)
    summary["files"] = treasury.export(lib, treasury_folder)
    return summary
