"""Quality reports for sequencing runs."""
