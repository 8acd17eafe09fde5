"""What a model carries from trial to trial."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import PositiveInt

from cohortfit.specs.base import Identifier, Spec


class State(Spec):
    """A learnt number or table, such as `State("stimulus", 2, initial=0.5)`."""

    kind: Literal["state", "memory", "latent", "noise"] = "state"
    shape: tuple[Identifier | PositiveInt, ...] = ()
    """Lengths, or the names of the task's discrete columns and dimensions."""
    initial: float = 0.0
    description: str = ""

    def __init__(self, *shape: str | int, **fields: Any) -> None:
        super().__init__(**{"shape": shape, **fields})


class Memory(State):
    """State that depends on the trials alone, such as the last choice. It can index and branch."""

    kind: Literal["memory"] = "memory"

    if TYPE_CHECKING:

        def __init__(self, *shape: str | int, **fields: Any) -> None: ...


class Latent(State):
    """A value set anew on each trial and reported as a regressor, such as a prediction error."""

    kind: Literal["latent"] = "latent"

    if TYPE_CHECKING:

        def __init__(self, *shape: str | int, **fields: Any) -> None: ...


class Noise(State):
    """Standard normal numbers, drawn anew for each trial and hidden from the experimenter."""

    kind: Literal["noise"] = "noise"

    if TYPE_CHECKING:

        def __init__(self, *shape: str | int, **fields: Any) -> None: ...
