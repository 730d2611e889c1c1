"""Experiments that compare training methods."""
