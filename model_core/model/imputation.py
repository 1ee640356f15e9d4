"""What a model keeps of how its inputs go together, so as to estimate one from the others."""

from collections.abc import Collection
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from model_core.limits import MAX_IMPUTATION_VARIABLES
from model_core.model.expressions import Indicator, Value
from model_core.model.record import Count, Record

Variable = Annotated[Value | Indicator, Field(discriminator="node")]


class Imputation(Record):
    """These moments hold the regression of any variables on any others, without the outcome."""

    imputations: Count
    """The completed tables that the model was fitted to; 0 if there were no gaps."""
    variables: tuple[Variable, ...] = Field(max_length=MAX_IMPUTATION_VARIABLES)
    means: tuple[float, ...]
    sds: tuple[Annotated[float, Field(gt=0)], ...]
    correlations: tuple[tuple[Annotated[float, Field(ge=-1, le=1)], ...], ...]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        parts = self.means, self.sds, self.correlations, *self.correlations
        if any(len(part) != len(set(self.variables)) for part in (self.variables, *parts)):
            raise ValueError("each variable needs one mean, SD and row of correlations")
        matrix = np.reshape(self.correlations, (len(self.means),) * 2)
        if (matrix != matrix.T).any() or (np.linalg.eigvalsh(matrix) < -1e-8).any():
            raise ValueError("these are not the correlations of any data")
        return self

    def among(self, inputs: Collection[str]) -> Imputation:
        kept = [i for i, variable in enumerate(self.variables) if variable.input in inputs]
        return Imputation(
            imputations=self.imputations,
            variables=[self.variables[i] for i in kept],
            means=[self.means[i] for i in kept],
            sds=[self.sds[i] for i in kept],
            correlations=[[self.correlations[i][j] for j in kept] for i in kept],
        )
