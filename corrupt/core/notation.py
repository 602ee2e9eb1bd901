"""The one notation for components: `name`, `name:value` or `name:value,key=value`."""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Self

from corrupt.core.errors import CorruptError

ONE_OF = "one_of"
"""The name of a spec whose value is a tuple of specs, one of which is drawn."""

_BEFORE_OPTION = re.compile(r"(?:^|,)\s*([A-Za-z_]\w*)\s*=\s*")
_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER})\.\.({_NUMBER})")


@dataclass(frozen=True)
class Spec:
    """A component as it was asked for, before its values are checked."""

    name: str
    value: object = None
    options: Mapping[str, object] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Split at the first colon, then at each comma that `key=` follows."""
        name, _, rest = text.strip().partition(":")
        value, *pairs = _BEFORE_OPTION.split(rest)
        options = dict(zip(pairs[::2], pairs[1::2], strict=True))
        if 2 * len(options) < len(pairs):
            raise CorruptError(f"'{text}' gives a parameter twice")
        # A shell leaves these for a variable that is not set, and a default would take its place.
        if rest.startswith(",") or "" in options.values():
            raise CorruptError(f"'{text}' has an empty value; fill it in or leave it out")
        return cls(name, value or None, options)

    def __str__(self) -> str:
        if self.name == ONE_OF and isinstance(self.value, tuple):
            return "|".join(map(str, self.value))
        parts = [] if self.value is None else [_spell(self.value)]
        parts += [f"{key}={_spell(value)}" for key, value in self.options.items()]
        return f"{self.name}:{','.join(parts)}" if parts else self.name


def _spell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def split_chain(text: str) -> list[str]:
    """Split at spaces, with quotes as in a shell. A backslash is a plain character."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    try:
        return list(lexer)
    except ValueError:
        raise CorruptError(f"a quote is not closed in: {text}") from None


def join_chain(steps: list[str]) -> str:
    """The inverse of `split_chain`."""
    return " ".join(shlex.quote(step) if re.search(r"[\s'\"]", step) else step for step in steps)


def several(noun: str, text: str) -> CorruptError:
    """The error for a list in the place of one component."""
    return CorruptError(f"'{text}' is several {noun}s; give each as an argument of its own")


def split_joined(text: str, is_name: Callable[[str], bool], sign: str = "+") -> list[str]:
    """Split at each `sign` that a known name follows, so that a path may hold one."""
    first, *pieces = text.split(sign)
    parts = [first]
    for piece in pieces:
        if is_name(piece.partition(":")[0].strip()) or ":" not in parts[-1]:
            parts.append(piece)
        else:
            parts[-1] += sign + piece
    return parts


def parse_set(value: object) -> list[float] | None:
    """The numbers of `a|b|c`, or None for anything else."""
    items = value.split("|") if isinstance(value, str) else []
    is_set = len(items) > 1 and all(re.fullmatch(_NUMBER, item.strip()) for item in items)
    return list(map(float, items)) if is_set else None


def parse_range(value: object) -> tuple[float, float] | None:
    """The two ends of `low..high`, or None for anything else."""
    match = _RANGE.fullmatch(value.strip()) if isinstance(value, str) else None
    if match is None:
        return None
    low, high = float(match[1]), float(match[2])
    if low > high:
        raise CorruptError(f"the range {value} runs backwards; write {match[2]}..{match[1]}")
    return low, high
