"""The built-in tasks. The engine finds them through the `nlpstruct.tasks` entry points."""
