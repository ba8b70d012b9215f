"""The language model as the whole method, with no policy distilled from it."""

from typing import ClassVar

from pydantic import Field, model_validator

from carla_ast.search.method import Job, Strategy

from .demonstrations import require_pedestrians
from .llm.plan_teacher import PlanTeacher
from .llm.settings import LlmSettings
from .llm.step_teacher import StepTeacher
from .plan_search import search_around


class LlmAlone(LlmSettings):
    """A model that plays each step then plays the test starts too. Plans are varied until the budget is spent."""

    learns: ClassVar[bool] = True

    demonstrations: int = Field(30, ge=0, le=10_000)

    @model_validator(mode="after")
    def _have_a_model(self) -> "LlmAlone":
        if not self.model:
            raise ValueError("name the model and its endpoint, with model=NAME and url=ADDRESS")
        if self.writes_plans and not self.demonstrations:
            raise ValueError("mode=plans needs at least one demonstration")
        return self

    def search(self, job: Job) -> Strategy | None:
        require_pedestrians(job.world)
        if self.writes_plans:
            return search_around(job, PlanTeacher(job, self).teach(job, self.demonstrations))
        teacher = StepTeacher(job, self)
        teacher.teach(job, self.demonstrations)
        return teacher
