"""Scoring parts with a neural encoder: a pretrained transformer, or the small BiLSTM."""
