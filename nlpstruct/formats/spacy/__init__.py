"""spaCy's `Doc` and `DocBin`."""
