"""JSON whose numbers keep their digits."""

import json
import os
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from ._error import unsent


def dumps(value: object) -> str:
    # The json module cannot write a Decimal bare, so each goes as a string behind a random mark.
    mark = ""

    def default(v: object) -> object:
        nonlocal mark
        if isinstance(v, Decimal) and v.is_finite():
            mark = mark or os.urandom(16).hex()
            return mark + str(v)
        if isinstance(v, Mapping):
            return dict(v)
        raise TypeError(f"this {type(v).__name__} has no JSON form")

    try:
        text = json.dumps(value, default=default, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise unsent("validation", f"the arguments cannot be written as JSON: {error}") from error
    return re.sub(f'"{mark}([^"]+)"', r"\1", text) if mark else text


def _fraction(text: str) -> float | Decimal:
    exact, near = Decimal(text), float(text)
    return near if Decimal(repr(near)) == exact else exact


loads = json.JSONDecoder(parse_float=_fraction).decode


def try_loads(text: str) -> Any:
    """Return None unless the text is one JSON object or array."""
    try:
        value = loads(text)
    except (ValueError, ArithmeticError, RecursionError):
        return None
    return value if isinstance(value, dict | list) else None
