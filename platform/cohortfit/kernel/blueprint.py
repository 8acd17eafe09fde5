"""A model with its task and links looked up, checked against them, and its variant applied."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cohortfit._base.closure import fingerprint, mentioned, source
from cohortfit._base.errors import ModelError, unknown
from cohortfit.kernel.contract import check_model
from cohortfit.registry import get
from cohortfit.specs.base import Function
from cohortfit.specs.link import Link, LinkSpec
from cohortfit.specs.model import BaseModelSpec, Model, ModelSpec
from cohortfit.specs.parameter import Parameter, real
from cohortfit.specs.several_tasks import prefix_of
from cohortfit.specs.task import TaskSpec
from cohortfit.specs.variation import Slope, factors_of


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
        if found.parts:
            return CombinedBlueprint(found, task, (), ())._checked()
        stages = len(task.stages)
        links = found.link if isinstance(found.link, tuple) else (found.link,) * stages
        values = found.value if isinstance(found.value, tuple) else (found.value,)
        blueprint = cls(found, task, tuple(get("link", link) for link in links), values)
        check_model(found, task, blueprint.links, values)
        return blueprint._checked()

    @property
    def parts(self) -> dict[str, "Blueprint"]:
        """A blueprint for each task, by the prefix that its names have in this one."""
        return {"": self}

    @cached_property
    def declared(self) -> dict[str, Parameter]:
        """The parameters that steps read. A model may redeclare one of its link's."""
        borrowed = {name: each for link in self.links for name, each in link.parameters.items()}
        borrowed = {n: each for n, each in borrowed.items() if n not in self.model.link_parameters}
        declared = self.model.parameters | borrowed | self.model.parameters
        for slope in self.slopes:
            if slope.name in declared:
                raise self.error(f"would have two parameters named {slope.name!r}.")
            declared[slope.name] = real(f"slope of {slope.parameter} on {slope.term}", sd=1)
        return declared

    @property
    def slopes(self) -> list[Slope]:
        return self.model.variation.slopes

    @property
    def split(self) -> dict[str, str]:
        return self.model.variation.split

    @property
    def extra_columns(self) -> list[str]:
        """What the model needs of a cohort, whether or not the task declares it."""
        followed = [column for slope in self.slopes for column, _ in slope.factors]
        factors = [column for each in self.split.values() for column in factors_of(each)]
        return [*self.model.inputs, *factors, *followed]

    def start_reads(self, names: Iterable[str]) -> bool:
        """Whether `start` might depend on any of these free parameters."""
        read = mentioned(self.model.start) & self.sources.keys()
        return not {self.sources[name] for name in read}.isdisjoint(names)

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
    def noisy(self) -> bool:
        """Whether its likelihood is a particle filter's estimate."""
        return any(state.kind == "noise" for state in self.model.state.values())

    @property
    def smooth(self) -> bool:
        return self.model.smooth and not self.noisy and all(link.smooth for link in self.links)

    def spec(self) -> ModelSpec:
        """The model as data, for a store."""
        model = self.model
        definition = (
            self.task.name,
            (self.values, model.learn, model.start, [link.score for link in self.links]),
            {name: (state.kind, state.shape, state.initial) for name, state in model.state.items()},
            {name: parameter.bounds for name, parameter in self.free.items()},
            (self.sources, sorted(model.variation.split.items())),
            *self._further_definition(),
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

    def _further_definition(self) -> list[tuple[str, Any]]:
        """Only the parts that are in use, so that other models keep their stored digests."""
        model, rules = self.model, {"asked", "deadline", "no_go", "repeats"}
        stages = [s.model_dump(include=rules, exclude_none=True) for s in self.task.stages]
        parts = {
            "prepare": model.prepare,
            "missed": model.missed,
            "link parameters": model.link_parameters,
            "observer": model.observer and model.observer.model_dump(),
            "inputs": {n: c.model_dump(exclude={"description"}) for n, c in model.inputs.items()},
            "slopes": self.slopes,
            "particles": self.noisy and model.particles,
            "start follows splits": self.start_reads(self.split),
            "stages": any(stages) and (stages, [(k.survival, k.cumulative) for k in self.links]),
        }
        return [(name, part) for name, part in parts.items() if part]

    def _checked(self) -> "Blueprint":
        variation, known = self.model.variation, self._renamed
        adjusted = [*variation.split, *variation.regress, *variation.bound]
        adjusted += [*variation.prior, *variation.hyperprior]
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
                f"cannot split, regress, bound or give a prior to {name!r}: it is fixed or tied."
            )
        for slope in variation.slopes:
            for column in dict(slope.factors).keys() & (self.task.responses | self.task.outcomes):
                raise self.error(
                    f"cannot regress on {column!r}, which is not known when the trial starts. "
                    "Derive a column that holds the previous trial's."
                )
        for name, value in variation.fix.items():
            lower, upper = known[name].bounds
            if not lower <= value <= upper:
                raise self.error(f"fixes {name!r} at {value}, outside {lower} to {upper}.")
        return self


class CombinedBlueprint(Blueprint):
    """Of several tasks. It has the parameters, and its parts have the steps."""

    @cached_property
    def parts(self) -> dict[str, Blueprint]:
        if self.model.links:
            raise self.error("combines tasks. Change a link before the models are combined.")
        own = map(Blueprint.of, self.model.parts)
        return {prefix_of(e.task.name): Part(e.model, e.task, e.links, e.values, self) for e in own}

    @property
    def extra_columns(self) -> list[str]:
        return [name for part in self.parts.values() for name in part.extra_columns]

    @property
    def noisy(self) -> bool:
        return any(part.noisy for part in self.parts.values())

    @property
    def smooth(self) -> bool:
        return all(part.smooth for part in self.parts.values())

    def spec(self) -> ModelSpec:
        parts = tuple(Blueprint.of(model).spec() for model in self.model.parts)
        links = tuple(link for part in parts for link in part.links)
        return super().spec().model_copy(update={"parts": parts, "links": links})

    def _further_definition(self) -> list[tuple[str, Any]]:
        parts = [Blueprint.of(model).spec().definition for model in self.model.parts]
        return [("parts", parts), ("slopes", self.slopes)]


@dataclass(frozen=True)
class Part(Blueprint):
    """One task's model, reading the parameters of the combined model."""

    whole: Blueprint

    @cached_property
    def _inherited(self) -> dict[str, str | float]:
        prefix, whole = prefix_of(self.task.name), self.whole.sources
        alone = Blueprint(self.model, self.task, self.links, self.values).sources
        return {
            name: whole[prefix + s if prefix + s in whole else s] if isinstance(s, str) else s
            for name, s in alone.items()
        }

    @cached_property
    def sources(self) -> dict[str, str | float]:
        return self._inherited | {each.name: self.whole.sources[each.name] for each in self.slopes}

    @cached_property
    def free(self) -> dict[str, Parameter]:
        return {n: each for n, each in self.whole.free.items() if n in self.sources.values()}

    @property
    def slopes(self) -> list[Slope]:
        return [each for each in self.whole.slopes if each.parameter in self._inherited.values()]

    @property
    def split(self) -> dict[str, str]:
        return {name: column for name, column in self.whole.split.items() if name in self.free}


def _fields(spec: Any, base: type[Any]) -> dict[str, Any]:
    return {name: getattr(spec, name) for name in base.model_fields}
