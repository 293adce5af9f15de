"""The commands that `mine` and `add` use for a study's repository, unless they are given others."""

from pathlib import Path
from typing import Literal

import msgspec

from burden.cohort.study.layout import RECIPE_FILE
from burden.cohort.study.template import yaml_text
from burden.core.documents import read_document
from burden.core.typed import StrictModel, Text, convert_versioned

_HEADING = "# For `burden cohort mine` and `add`. Each unit keeps the commands that it was admitted with.\n"


class RecipeFile(StrictModel, omit_defaults=True, kw_only=True):
    recipe_version: Literal[1]
    prepare: Text | None = None
    """Fills $BURDEN_ENV, with the network on."""
    test: Text
    """Writes the tests' results to $BURDEN_JUNIT."""


def read_recipe(folder: Path) -> RecipeFile | None:
    path = folder / RECIPE_FILE
    return convert_versioned(read_document(path), RecipeFile, "recipeVersion") if path.exists() else None


def recipe_bytes(recipe: RecipeFile) -> bytes:
    return (_HEADING + yaml_text(msgspec.to_builtins(recipe))).encode()
