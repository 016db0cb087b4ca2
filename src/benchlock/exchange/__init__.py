"""Other tools' formats, in and out, and bundles."""
