"""Typed, frozen parameters whose errors are one line with the place and the nearest name."""

from collections.abc import Mapping
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from corrupt.core.errors import CorruptError, unknown


class Parameters(BaseModel):
    """Values that a user typed, checked against their annotations."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @classmethod
    def checked(cls, values: object, context: Mapping[str, object] | None = None) -> Self:
        """An instance, or a CorruptError about the first value that is wrong."""
        try:
            return cls.model_validate(values, context=context)
        except ValidationError as error:
            problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        if problem["type"] == "value_error":
            message = str(problem["ctx"]["error"])
        elif problem["type"] == "missing":
            message = "a value is needed"
        else:
            message = f"{problem['msg'].removeprefix('Input ')}, not {problem['input']!r:.80}"
        raise CorruptError(f"{place}: {message}" if place else message)

    @model_validator(mode="before")
    @classmethod
    def _match_names(cls, values: Any) -> Any:
        """Refuse unknown keys, and read a choice whatever its case or type."""
        if not isinstance(values, Mapping):
            return values
        matched = dict(values)
        for key, value in values.items():
            if key not in cls.model_fields:
                raise unknown("parameter", key, cls.model_fields)
            annotation = cls.model_fields[key].annotation
            if isinstance(value, bool) and annotation in (int, float, int | None, float | None):
                raise CorruptError(f"{key}: should be a number, not {str(value).lower()}")
            allowed = choices(annotation)
            if allowed and value is not None:
                by_text = {str(choice).lower(): choice for choice in allowed}
                if str(value).lower() not in by_text:
                    raise unknown(key, value, allowed)
                matched[key] = by_text[str(value).lower()]
        return matched


def choices(annotation: Any) -> tuple[object, ...]:
    """The values of a Literal, or of an optional one. Empty for other types."""
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    match get_args(annotation):
        case (inner, other) if other is type(None):
            return choices(inner)
    return ()
