"""Infrastructure: compilation, batching, executors, validation, log capture and atomic file writes."""
