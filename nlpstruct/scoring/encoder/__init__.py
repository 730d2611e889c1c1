"""Scoring parts with a pretrained encoder, through ONNX Runtime."""
