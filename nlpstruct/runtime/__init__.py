"""What any program needs: compiling, batching, workers, log messages and atomic files."""
