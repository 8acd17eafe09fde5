"""What every schema shares."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cohortfit._base.errors import Error, unknown

Identifier = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
# A plugin's name becomes a file name, so it can hold no path.
PluginName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.+-]*$", max_length=120)]
Function = Callable[..., Any]


class Spec(BaseModel):
    """Immutable data that refuses unknown keys, with a `cohortfit.Error`."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    if not TYPE_CHECKING:  # type checkers keep the signature that pydantic derives

        def __init__(self, /, **fields: Any) -> None:
            try:
                super().__init__(**fields)
            except ValidationError as error:
                raise Error(_explain(type(self), error)) from None


class Options(Spec):
    """The options of an engine or selector. Subclass it with one field an option."""


class Named(Spec):
    """A plugin's object, as the registry lists it."""

    name: PluginName
    description: str = ""
    citation: str = ""


def _explain(spec: type[Spec], error: ValidationError) -> str:
    noun = "option" if issubclass(spec, Options) else "key"
    faults = [
        unknown(noun, fault["loc"][-1], spec.model_fields)
        if fault["type"] == "extra_forbidden"
        else f"{'.'.join(map(str, fault['loc'])) or 'value'}: {fault['msg']}."
        for fault in error.errors()
    ]
    return f"Invalid {spec.__name__}. {' '.join(faults)}"
