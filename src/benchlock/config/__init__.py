"""An experiment's configuration: composed by Hydra, then checked against a typed schema."""
