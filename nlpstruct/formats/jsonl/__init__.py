"""JSON Lines, with a sentence or a document on each line."""
