"""Semantic roles in the manner of PropBank: predicates, their rolesets and their arguments."""

from .task import RoleLabelling

__all__ = ["RoleLabelling"]
