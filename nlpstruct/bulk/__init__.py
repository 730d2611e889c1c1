"""Tagging inputs of any size: a piece at a time, by any number of workers, and in order."""
