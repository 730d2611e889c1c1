"""Experiments that set ways of training against one another."""
