"""What is kept under data/: plans, runs and tables, with a reader for each format's version."""
