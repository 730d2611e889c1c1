"""The formats with one word per row, other than CoNLL-U."""
