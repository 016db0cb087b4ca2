"""Off-site backups of scanned pages."""
