"""A model with its task and links looked up, checked against them, and its variant applied."""

import inspect
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cohortfit._base.closure import fingerprint, source
from cohortfit._base.errors import ModelError, unknown
from cohortfit._base.location import defined_at
from cohortfit.registry import get
from cohortfit.specs.base import Function
from cohortfit.specs.link import Link, LinkSpec
from cohortfit.specs.model import BaseModelSpec, Model, ModelSpec
from cohortfit.specs.parameter import Parameter
from cohortfit.specs.task import TaskSpec


@dataclass(frozen=True)
class Blueprint:
    model: Model
    task: TaskSpec
    links: tuple[Link, ...]
    values: tuple[Function, ...]

    @classmethod
    def of(cls, model: str | Model) -> "Blueprint":
        found: Model = get("model", model)
        task = get("task", found.task)
        stages = len(task.stages)
        links = found.link if isinstance(found.link, tuple) else (found.link,) * stages
        values = found.value if isinstance(found.value, tuple) else (found.value,)
        blueprint = cls(found, task, tuple(get("link", link) for link in links), values)
        blueprint._check_stages()
        blueprint._check_arguments()
        blueprint._check_variation()
        return blueprint

    @cached_property
    def declared(self) -> dict[str, Parameter]:
        """The parameters that steps read. A model may redeclare one of its link's."""
        borrowed = {name: each for link in self.links for name, each in link.parameters.items()}
        return self.model.parameters | borrowed | self.model.parameters

    @cached_property
    def sources(self) -> dict[str, str | float]:
        """For each declared parameter, the free parameter that it reads or its fixed value."""
        variation = self.model.variation
        sources: dict[str, str | float] = {}
        for declared in self.declared:
            chain = [variation.rename.get(declared, declared)]
            while chain[-1] in variation.tie and chain[-1] not in variation.fix:
                chain.append(variation.tie[chain[-1]])
                if chain[-1] in chain[:-1]:
                    raise self.error(f"ties parameters in a circle: {' to '.join(chain)}.")
            sources[declared] = variation.fix.get(chain[-1], chain[-1])
        return sources

    @cached_property
    def free(self) -> dict[str, Parameter]:
        """The parameters to fit, before any is split."""
        return {
            name: self.model.variation.applied(name, parameter)
            for name, parameter in self._renamed.items()
            if name in self.sources.values()
        }

    @property
    def smooth(self) -> bool:
        return self.model.smooth and all(link.smooth for link in self.links)

    def spec(self) -> ModelSpec:
        """The model as data, for a store."""
        model = self.model
        definition = (
            self.task.name,
            (self.values, model.learn, model.start, [link.score for link in self.links]),
            {name: (state.kind, state.shape, state.initial) for name, state in model.state.items()},
            {name: parameter.bounds for name, parameter in self.free.items()},
            (self.sources, sorted(model.variation.split.items())),
        )
        fields = _fields(model, BaseModelSpec)
        fields.update(parameters=self.declared, smooth=self.smooth)
        return ModelSpec(
            **fields,
            task=self.task.name,
            links=tuple(LinkSpec(**_fields(link, LinkSpec)) for link in self.links),
            definition=fingerprint(definition, source),
        )

    def error(self, message: str) -> ModelError:
        return ModelError(f"Model {self.model.name!r} {message}")

    @cached_property
    def _renamed(self) -> dict[str, Parameter]:
        rename = self.model.variation.rename
        return {rename.get(name, name): each for name, each in self.declared.items()}

    def _check_stages(self) -> None:
        stages = self.task.stages
        if not len(self.values) == len(self.links) == len(stages):
            raise self.error(
                f"needs one value function and one link for each of {[s.name for s in stages]}."
            )
        for stage, link in zip(stages, self.links, strict=True):
            if link.observes != stage.observes:
                raise self.error(
                    f"cannot use link {link.name!r}, which observes a {link.observes}: "
                    f"{stage.name!r} is a {stage.observes}."
                )

    def _check_arguments(self) -> None:
        calls = [(self.model.learn, "p, state, trial"), (self.model.start, "p, state")]
        for stage, value in zip(self.task.stages, self.values, strict=True):
            calls.append((value, "p, state, trial" + ", option" * (stage.observes != "number")))
        for function, wanted in calls:
            if function and not _takes(function, wanted.count(",") + 1):
                raise self.error(
                    f"needs a plain function of ({wanted}) in place of "
                    f"{getattr(function, '__name__', function)!r}.{defined_at(function)}"
                )

    def _check_variation(self) -> None:
        variation, known = self.model.variation, self._renamed
        adjusted = [*variation.split, *variation.bound, *variation.prior, *variation.hyperprior]
        if len(known) < len(self.declared):
            raise self.error("gives two parameters one name. Tie them instead.")
        for names, allowed in (
            (variation.rename, self.declared),
            ([*variation.fix, *variation.tie, *variation.tie.values()], known),
            (adjusted, known),
        ):
            for name in names:
                if name not in allowed:
                    raise self.error(f"cannot be varied so. {unknown('parameter', name, allowed)}")
        for name in set(adjusted) - self.free.keys():
            raise self.error(
                f"cannot split, bound or give a prior to {name!r}: it is fixed or tied."
            )
        for name, value in variation.fix.items():
            lower, upper = known[name].bounds
            if not lower <= value <= upper:
                raise self.error(f"fixes {name!r} at {value}, outside {lower} to {upper}.")


def _takes(function: Any, count: int) -> bool:
    plain = getattr(function, "py_func", function)
    if not inspect.isfunction(plain):
        return False
    most = plain.__code__.co_argcount
    return most - len(plain.__defaults__ or ()) <= count <= most


def _fields(spec: Any, base: type[Any]) -> dict[str, Any]:
    return {name: getattr(spec, name) for name in base.model_fields}
