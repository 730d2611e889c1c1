"""The bundled models and their model cards."""
