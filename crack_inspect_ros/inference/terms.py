"""What a model may be used for. That follows from its data and the models that it drew on."""

from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

# Model files store these sentences, and they are recognised there by their exact words.
RESEARCH = "For research and evaluation only, because of the training data."
PAID_WORK = "Paid work is allowed (Apache-2.0)."
OWN_DATA = "The terms of your own training data apply."


def terms_of(facts: Mapping[str, Any]) -> list[str]:
    """A file of format 1 states none, so they are read from its origin."""
    if "terms" in facts:
        return list(facts["terms"])
    origin, sets = facts.get("origin"), []
    while origin:
        recipe = origin.get("recipe", {})
        sets += [PurePath(each).name for key in ("data", "coarse") for each in recipe.get(key, ())]
        origin = origin.get("start")
    # The default model of every release has learnt from DeepCrack.
    return [RESEARCH] if "deepcrack" in sets else [OWN_DATA if sets else PAID_WORK]


def combined(terms: Iterable[str]) -> list[str]:
    """Each sentence once. One part that is for research only makes the whole so."""
    unique = list(dict.fromkeys(filter(None, terms)))
    return [each for each in unique if not (each in (PAID_WORK, OWN_DATA) and RESEARCH in unique)]


def terms_in(about: Mapping[str, Any]) -> list[str]:
    """Those of both models of a run, from the content of its run.json."""
    models = filter(None, (about["model"], about.get("second_look")))
    return combined(sentence for model in models for sentence in terms_of(model))
