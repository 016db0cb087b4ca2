"""The ledger: allowances, reservations and replies as they arrive, outside git and DVC."""
