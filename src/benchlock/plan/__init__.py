"""The frozen plan, its amendments and its runs, and how they lie under data/."""
