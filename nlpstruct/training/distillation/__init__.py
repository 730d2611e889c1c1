"""Distillation: a teacher labels plain text, and a small encoder learns from the labels."""
