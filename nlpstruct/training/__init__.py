"""A whole training run: its options, data, cross-validation, checkpoints and calibration."""
