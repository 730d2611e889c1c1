"""Chunking, dependency parsing and semantic role labelling from one structured-learning engine."""
