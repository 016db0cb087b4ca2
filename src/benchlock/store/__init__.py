"""How things are stored: hashes, JSON documents and parquet tables."""
