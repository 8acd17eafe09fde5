"""The rules of screening. Python calls, the command line and study files share these options."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt

from cohortfit._base.names import one_or_more
from cohortfit.specs.base import Options

Share = Annotated[float, Field(ge=0, le=1)]
Texts = Annotated[list[str], BeforeValidator(one_or_more)]
BOUNDS = (
    *("min_trials", "max_missed", "max_fast", "max_same_response", "max_run", "min_accuracy"),
    "max_careless_probability",
)


def _with_reasons(subjects: Any) -> Any:
    if hasattr(subjects, "keys"):
        return {str(name): subjects[name] for name in subjects.keys()}  # noqa: SIM118 (a Series)
    return dict.fromkeys(one_or_more(subjects), "")


class Exclusions(Options):
    """Who is left out, and which trials are not scored. A subject on a bound is kept."""

    subjects: Annotated[dict[str, str] | list[str], BeforeValidator(_with_reasons)] = Field(
        default_factory=dict
    )
    """Ids to exclude, as a list or each with its reason."""
    covariates: Texts = Field(default_factory=list)
    """Conditions that exclude a subject, such as `age < 18`."""
    min_trials: PositiveInt | None = None
    """The fewest trials with a response."""
    max_missed: Share | None = None
    """The largest share of trials without a response."""
    max_fast: Share | None = None
    """The largest share of timed trials that are faster than `fast_below`."""
    fast_below: PositiveFloat | None = None
    """In the unit of the times. By default 0.2 seconds, or 200 where they are milliseconds."""
    times: Texts = Field(default_factory=list)
    """The columns of response times. By default `rt`, `rt1`, `response_time` and the like."""
    max_same_response: Share | None = None
    """The largest share of the commonest response."""
    max_run: PositiveInt | None = None
    """The longest run of one response."""
    response: str | None = None
    """The column for those two rules, such as the key pressed. By default the first choice."""
    min_accuracy: Share | None = None
    """The smallest share of correct trials."""
    correct: str | None = None
    """What counts as correct, such as `choice == best`. By default the column `correct`."""
    accuracy_on: str | None = None
    """The trials whose accuracy counts, such as `kind == 'catch'`. By default all."""
    max_careless_probability: Share | None = None
    """The largest `careless_probability` in a hierarchical fit."""
    careless_model: str | None = None
    """The model of that fit, which is made of everybody."""
    unscored: Texts = Field(default_factory=list)
    """Conditions, such as `rt < 0.2`, for trials that are learnt from but not scored."""

    def rules(self) -> list[str]:
        """Those in force, in the order in which they apply. Each condition is a rule."""
        return [
            *["subjects"] * bool(self.subjects),
            *(f"covariates: {each}" for each in self.covariates),
            *(name for name in BOUNDS if getattr(self, name) is not None),
            *(f"unscored: {each}" for each in self.unscored),
        ]

    def without(self, rule: str) -> Self:
        name, _, condition = rule.partition(": ")
        others = [each for each in getattr(self, name) if each != condition] if condition else None
        return self.model_copy(update={name: {} if name == "subjects" else others})
