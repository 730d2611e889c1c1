"""CoNLL-U, with chunks, roles and confidences in its MISC column."""
