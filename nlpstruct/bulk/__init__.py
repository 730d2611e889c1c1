"""Tagging inputs of any size: piece by piece, in parallel, with the output in input order."""
