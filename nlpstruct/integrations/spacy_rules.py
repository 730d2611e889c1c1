"""The user's constraints in a pipeline's config, so that a saved pipeline needs no other file."""

import json
import re
import tomllib
from typing import Any

from spacy.language import Language

Setting = str | dict[str, Any] | list[dict[str, Any]] | None
"""A TOML file, the same as a dictionary, or that dictionary in a list, as `config.cfg` holds it."""


def rules_of(setting: Setting) -> dict[str, Any] | None:
    """The rules as a dictionary. A file is read now, as it may be gone when the first Doc comes."""
    if not setting:
        return None
    from nlpstruct.errors import UsageError
    from nlpstruct.formats import open_source
    from nlpstruct.label_rules import RuleBook

    if isinstance(setting, list):
        if len(setting) > 1:
            raise UsageError("the constraints are one TOML file or one dictionary, not several")
        # Saving a config doubles the dollar sign of a tag such as PRP$, and `spacy.load` leaves it so.
        setting = dict(json.loads(re.sub(r"\$+", "$", json.dumps(setting[0]))))
    RuleBook(setting)  # It names the line of a fault.
    if isinstance(setting, dict):
        return setting
    return tomllib.loads("\n".join(open_source(setting, None).text.splitlines()))


class _Configs(dict[str, Any]):
    """The configs of a pipeline's components, with the constraints written out."""

    def __setitem__(self, name: str, config: Any) -> None:
        if config.get("factory") == "nlpstruct" and (rules := rules_of(config.get("constraints"))):
            # A dictionary would be saved as sections, whose keys are cut at the colon of "nsubj:pass".
            # A list is saved as JSON.
            config["constraints"] = [rules]
        super().__setitem__(name, config)


def save_rules_in_config(nlp: Language) -> None:
    """spaCy stores a component's config after the factory returns, and has no hook for changing it."""
    nlp._pipe_configs = _Configs(nlp._pipe_configs)
