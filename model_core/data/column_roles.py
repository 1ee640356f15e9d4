"""Every column of a table, read as the options ask. Faults are collected, for a preview."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from model_core.data.columns import Column, LeftOut, Request, read_column
from model_core.data.table import Table
from model_core.data.target import Target, read_target, read_target_column
from model_core.errors import InvalidInput
from model_core.model.inputs import Declaration
from model_core.options import TrainOptions
from model_core.parallel import map_columns
from model_core.values.names import named_twice

_UNDECLARED = Declaration()


class ColumnRoles:
    """The outcome, the predictors, and the columns left out."""

    def __init__(self, table: Table, options: TrainOptions) -> None:
        self.table = table
        self.options = options
        self.errors: list[InvalidInput] = []
        self.declared: dict[str, Declaration] = {}
        for typed, declared in options.inputs.items():
            for name in self._find("inputs", [typed]):
                if self.declared.setdefault(name, declared) != declared:
                    self.errors.append(named_twice("inputs", name))
        self.target_name = next(iter(self._find("target", filter(None, [options.target]))), None)
        self.target_column: Column | None = None
        self.target: Target | None = None
        self._read_target()

        requests = self._requests()
        results = map_columns(self._read, list(requests.items()), len(table.rows))
        self.predictors = [result for result in results if isinstance(result, Column)]
        self.left_out = [result for result in results if isinstance(result, LeftOut)]
        for name, result in zip(requests, results, strict=True):
            if isinstance(result, InvalidInput):
                self.errors.append(result)
                self.left_out.append(LeftOut(name, "unreadable"))

    @contextmanager
    def collecting_errors(self) -> Iterator[None]:
        try:
            yield
        except InvalidInput as error:
            self.errors.append(error)

    def declaration(self, name: str) -> Declaration:
        return self.declared.get(name, _UNDECLARED)

    def _find(self, option: str, names: Iterable[str]) -> list[str]:
        found = []
        for name in names:
            if len(self.errors) < 20:  # each suggestion searches every header
                with self.collecting_errors():
                    found.append(self.table.require(name, option))
        return found

    def _read_target(self) -> None:
        if name := self.target_name:
            with self.collecting_errors():
                typed = self.options.kind is not None or self.options.positive is not None
                column = read_target_column(self.table, name, self.declaration(name), typed=typed)
                self.target_column = column
                self.target = read_target(self.table, column, self.declaration(name), self.options)

    def _requests(self) -> dict[str, Request]:
        features = self._find("features", self.options.features or ())
        categorical = set(self._find("categorical", self.options.categorical))
        excluded = {*self._find("exclude", self.options.exclude), self.target_name}
        if self.target_name in features:
            message = f"The outcome `{self.target_name}` cannot also be one of the `features`."
            self.errors.append(InvalidInput.about("features", "invalid_option", message))
        names = [name for name in features or self.table.columns if name not in excluded]
        named = {*features, *categorical, *map(self.table.names.find, self.options.splines)}
        return {
            name: Request(
                self.declaration(name), name in categorical, name in named, alone=len(names) == 1
            )
            for name in names
        }

    def _read(self, job: tuple[str, Request]) -> Column | LeftOut | InvalidInput:
        name, request = job
        try:
            column = read_column(self.table, name, request)
        except InvalidInput as error:
            return error
        has_limits = (request.declared.min, request.declared.max) != (None, None)
        if has_limits and isinstance(column, Column) and column.levels:
            message = f"`{name}` is not read as a number, so it takes no `min` or `max`."
            return InvalidInput.about(f"inputs.{name}", "invalid_option", message)
        return column
