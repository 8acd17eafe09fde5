"""From a store's record of a model back to the model: data from the store, code from here."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from cohortfit.errors import Error, ModelError
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.specs.model import Model, ModelSpec


def confirmed(spec: ModelSpec, model: Model) -> Model:
    """The model, if it has the recorded definition."""
    if Blueprint.of(model).spec().definition != spec.definition:
        raise ModelError(
            f"Model {model.name!r} is not the {spec.name!r} that was fitted: its code, constants "
            "or variant differ. Fit it again, or use the version that made this fit."
        )
    return model


def rebuilt(spec: ModelSpec, known: Sequence[Model]) -> Model:
    """The recorded variant of whichever known model has the recorded code."""
    own = [model for model in known if model.task_name == spec.task]
    for model in sorted(own, key=lambda model: model.name != spec.name):
        with suppress(Error):
            return confirmed(spec, _as_recorded(spec, model))
    for model in own:
        if f"{spec.name}+".startswith(f"{model.name}+"):
            return confirmed(spec, _as_recorded(spec, model))  # says what is wrong with it
    raise ModelError(
        f"No model here has the code that {spec.name!r} was fitted with. Install its plugin, "
        "load its file with --plugin or `cohortfit.register`, or fit it again if it has changed."
    )


def _as_recorded(spec: ModelSpec, model: Model) -> Model:
    """A model's code under the recorded name, variant, priors and links."""
    at_hand = {getattr(link, "name", link): link for link in model.links}
    links = tuple(at_hand.get(link.name, link.name) for link in spec.links)
    recorded: dict[str, Any] = {
        "name": spec.name,
        "description": spec.description,
        "variation": spec.variation,
        "parameters": {name: spec.parameters.get(name, p) for name, p in model.parameters.items()},
        "link": links
        if isinstance(model.link, tuple) or len(set(map(repr, links))) != 1
        else links[0],
    }
    same = all(getattr(model, field) == value for field, value in recorded.items())
    return model if same else model.model_copy(update=recorded)
