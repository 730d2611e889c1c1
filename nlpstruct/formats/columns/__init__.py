"""The other formats with a word to a row."""
