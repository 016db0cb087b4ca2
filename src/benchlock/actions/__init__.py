"""What commands do around the pipeline, a package for each kind of work."""
