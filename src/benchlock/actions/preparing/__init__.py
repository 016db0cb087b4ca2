"""What comes before a run: a project, a tested suite, a preview and an allowance."""
