"""Running a model: the pipeline, k-best lists, evaluation and corpus checks."""
