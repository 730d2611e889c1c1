"""Finding input files, and turning their bytes into text."""
