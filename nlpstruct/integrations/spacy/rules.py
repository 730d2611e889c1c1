"""Storing the user's constraints in a pipeline's config, so that a saved pipeline needs no other file."""

import json
import re
from functools import partial
from typing import Any

from spacy.language import Language

RulesSetting = str | dict[str, Any] | list[dict[str, Any]] | None
"""A TOML file's path, its content as a dictionary, or that dictionary in a list, as in `config.cfg`."""


def load_rules(setting: RulesSetting) -> dict[str, Any] | None:
    """Return the rules as a dictionary. A file is read at once, since it may be gone by the first Doc."""
    if not setting:
        return None
    from nlpstruct.errors import UsageError
    from nlpstruct.inference.rule_files import RuleBook

    if isinstance(setting, list):
        if len(setting) > 1:
            raise UsageError("the constraints are one TOML file or one dictionary, not several")
        # Saving a config doubles the dollar sign of a tag such as PRP$, and `spacy.load` leaves it so.
        setting = dict(json.loads(re.sub(r"\$+", "$", json.dumps(setting[0]))))
    return RuleBook(setting).tables


def save_rules_in_config(nlp: Language) -> None:
    """Make `nlp.config` hold the rules themselves, and not the name of their file.

    spaCy records a component's settings after its factory returns, and has no hook for changing them. So the
    method through which `nlp.config` reads them is wrapped.
    """
    nlp.get_pipe_config = partial(_config_with_rules, nlp)


def _config_with_rules(nlp: Language, name: str) -> Any:
    config = type(nlp).get_pipe_config(nlp, name)
    if config.get("factory") == "nlpstruct" and config.get("constraints"):
        # A dictionary would be saved as sections, whose keys are cut at the colon of "nsubj:pass".
        # A list is saved as JSON.
        config["constraints"] = [nlp.get_pipe(name).rules]
    return config
