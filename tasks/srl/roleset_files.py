"""Reading an inventory of rolesets, as `corpus build` writes it."""

import json
from pathlib import Path
from typing import Any

from nlpstruct.errors import InputError
from nlpstruct.formats import open_source


def read_rolesets(path: str | Path) -> dict[str, Any]:
    """Read JSON like {"give.01": {"aliases": [["give", "v"], ...], "roles": {"ARG0": "PAG", ...}}, ...}.

    A roleset may also have "thematic_roles": {"ARG0": "agent", ...}.
    """
    source = open_source(path)
    try:
        return {
            name: {
                "aliases": [(str(alias), str(word_class)) for alias, word_class in roleset["aliases"]],
                "roles": {role: str(function) for role, function in roleset["roles"].items()},
                "thematic_roles": {
                    role: str(name) for role, name in roleset.get("thematic_roles", {}).items()
                },
            }
            for name, roleset in json.loads(source.text).items()
        }
    except json.JSONDecodeError as error:
        raise InputError(f"not JSON: {error.msg}", source.name, error.lineno) from None
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise InputError('expected each roleset with its "aliases" and its "roles"', source.name) from None
