"""Satellite products. Each file here describes some, and lists them in `PRODUCTS`.

Nothing here reads a file or imports NumPy, as every run lists its dataset with their help.
"""

import pkgutil
import re
from functools import cache
from importlib import import_module

from swarmseg.core.errors import SettingsError, suggestion
from swarmseg.io.products.description import Clues, Flags, Product

__all__ = ["Clues", "Flags", "Product", "all_products", "by_setting", "flags_of", "recognise"]

_MOST_NUMBERED_BANDS = 13


@cache
def all_products() -> list[Product]:
    modules = (import_module(f"{__name__}.{file.name}") for file in pkgutil.iter_modules(__path__))
    return [product for module in modules for product in getattr(module, "PRODUCTS", ())]


def by_setting(name: str) -> Product | None:
    """The product that the setting `product` names, if it names one."""
    known = {product.name: product for product in all_products()}
    if name not in (*known, "auto", "none"):
        raise SettingsError(
            f"The setting `product` cannot be {name!r}: it must be auto, none or one of "
            f"{', '.join(known)}.{suggestion(name, known)}"
        )
    return known.get(name)


def recognise(clues: Clues, setting: str) -> Product | None:
    """Tell the product by the setting, what is stated, its name, its bands and its folder."""
    if setting == "none" or len(clues.numbered) > _MOST_NUMBERED_BANDS:
        return None
    possible = [one for one in all_products() if one.could_have(clues)]
    folders, _, file = clues.path.rpartition("/")
    chosen = [one for one in possible if one is by_setting(setting)]
    stated = [one for one in possible if re.search(one.named, clues.stated)]
    texts = clues.product_id, file
    named = [one for one in possible if any(one.is_named_in(text, clues) for text in texts)]
    guessed = [
        *(one for one in possible if one.is_shown_by(clues)),
        *(one for one in possible if one.is_named_in(folders, clues)),
        *(one for one in possible if one.is_suggested_by(clues)),
    ]
    found = named + chosen if clues.is_legacy else chosen + stated + named
    # A sensor that is stated, and is none of these, is not guessed to be one.
    return next(iter(found if clues.stated else found + guessed), None)


def flags_of(layer: str) -> Flags | None:
    """What a quality layer's values mean. Its name alone says so, whatever the product."""
    return next((one.quality[layer] for one in all_products() if layer in one.quality), None)
