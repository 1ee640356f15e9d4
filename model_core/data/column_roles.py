"""Every column of a table, read as the options ask. Faults are collected, for a preview."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from model_core.arrays import Floats, Mask
from model_core.data import remedies
from model_core.data.columns import Column, LeftOut, Request, read_column
from model_core.data.design import DesignColumns, another_use
from model_core.data.preview_records import Reason
from model_core.data.table import Table
from model_core.data.target import Target, read_target, read_target_column
from model_core.errors import InvalidInput
from model_core.model.design import StudyDesign
from model_core.model.inputs import Declaration
from model_core.model.parsing import parse_object
from model_core.model.record import Notice
from model_core.options import TrainOptions, merged_options
from model_core.parallel import map_columns
from model_core.values.names import named_twice

_UNDECLARED = Declaration()


class ColumnRoles:
    """The outcome, the predictors, and the columns left out. The policy for doubts amends them."""

    def __init__(self, table: Table, options: TrainOptions) -> None:
        self.table = table
        self.options = options
        self.errors: list[InvalidInput] = []  # in the options, and in the table as a whole
        self.notices: list[Notice] = []
        # By column: rows that do not widen the allowed range, and those of them that are not used.
        self.implausible: dict[str, Mask] = {}
        self.set_aside: dict[str, Mask] = {}
        self.declared = {name: Declaration(description=d) for name, d in table.descriptions.items()}
        self._declare_as_given()
        self.target_name = self._find_one("target", options.target)
        self._features = self._find("features", options.features or ())
        self._categorical = set(self._find("categorical", options.categorical))
        self._accepted = self._find(
            "accept", () if isinstance(options.accept, bool) else options.accept
        )
        self.design = self._read_design()
        self.table = self.design.table
        self.validate_by = self._find_one("validate_by", options.validate_by)
        self.for_the_study = set(self._study_columns())  # never predictors
        self._excluded = {*self._find("exclude", options.exclude), *self.for_the_study}
        self._requests = self._read_requests()

        self.target: Target | None = None
        self._target_error: InvalidInput | None = None
        self._read: dict[str, Column | LeftOut | InvalidInput] = {}
        self._read_target()
        results = map_columns(self._read_predictor, list(self._requests), len(self.table.rows))
        self._read |= zip(self._requests, results, strict=True)

    def column(self, name: str | None) -> Column | None:
        return found if isinstance(found := self._read.get(name or ""), Column) else None

    @property
    def target_column(self) -> Column | None:
        return self.column(self.target_name)

    @property
    def classes(self) -> Floats | None:
        """Each row's class. Until the event is named, each value of the outcome is one."""
        column = self.target_column
        return self.target.classes if self.target else column.values if column else None

    @property
    def predictors(self) -> list[Column]:
        return [column for name in self._requests if (column := self.column(name))]

    @property
    def left_out(self) -> list[LeftOut]:
        return [
            found if isinstance(found, LeftOut) else LeftOut(name, "unreadable")
            for name in self._requests
            if not isinstance(found := self._read[name], Column)
        ]

    def all_errors(self) -> list[InvalidInput]:
        """Doubts come last: they matter only once the table can be read."""
        in_columns = [found for found in self._read.values() if isinstance(found, InvalidInput)]
        if self.options.target and not self.target_name:
            in_columns = []  # the headers may be patients' values, which no error repeats
        errors = [*self.errors, *filter(None, [self._target_error]), *in_columns]
        return sorted(errors, key=lambda error: error.code == "doubtful_data")

    @contextmanager
    def collecting_errors(self) -> Iterator[None]:
        try:
            yield
        except InvalidInput as error:
            self.errors.append(error)

    def declaration(self, name: str) -> Declaration:
        return self.declared.get(name, _UNDECLARED)

    def accepts(self, name: str) -> bool:
        return self.options.accept is True or name in self._accepted

    def is_categorical(self, name: str) -> bool:
        return name in self._categorical

    def is_asked_for(self, name: str) -> bool:
        return self._requests[name].named

    def declare(self, name: str, more: dict[str, Any]) -> None:
        """Read a column again, as if the user had declared this too."""
        fields = merged_options(self.declaration(name).model_dump(), more)
        self.declared[name] = parse_object(Declaration, fields, "invalid_option")
        if name == self.target_name:
            self._read_target()
        else:
            self._read[name] = self._read_predictor(name)

    def leave_out(self, name: str, reason: Reason) -> None:
        self._read[name] = LeftOut(name, reason, is_usable=True)
        self.set_aside.pop(name, None)

    def _declare_as_given(self) -> None:
        given: dict[str, Declaration] = {}
        for typed, declared in self.options.inputs.items():
            for name in self._find("inputs", [typed]):
                if given.setdefault(name, declared) != declared:
                    self.errors.append(named_twice("inputs", name))
                description = declared.description or self.table.descriptions.get(name)
                self.declared[name] = declared.model_copy(update={"description": description})

    def _find(self, option: str, names: Iterable[str]) -> list[str]:
        found = []
        for name in names:
            if len(self.errors) < 20:  # each suggestion searches every header
                with self.collecting_errors():
                    found.append(self.table.require(name, option))
        return found

    def _find_one(self, option: str, name: str | None) -> str | None:
        return next(iter(self._find(option, [name] if name else [])), None)

    def _read_design(self) -> DesignColumns:
        options = self.options
        taken = {*self._features, *filter(None, [self.target_name])}
        splits = map(self.table.names.find, [*options.subgroups, options.validate_by or ""])
        with self.collecting_errors():
            return DesignColumns(
                self.table,
                options,
                taken,
                lambda name: self.declaration(name).missing_values,
                not_patients={*self._categorical, *self._accepted, *filter(None, splits)},
                row_for_each=options.missing == "multiple",  # each patient's gap is drawn apart
            )
        return DesignColumns(self.table, StudyDesign(patient=False))

    def _study_columns(self) -> Iterator[str]:
        yield from filter(None, map(self.table.names.find, self.options.columns().values()))
        if name := self.validate_by:
            if name in (*self._features, self.target_name):
                self.errors.append(another_use("validate_by", name))
            yield name

    def _read_target(self) -> None:
        self.target = self._target_error = None
        if name := self.target_name:
            typed = self.options.kind is not None or self.options.positive is not None
            self._read.pop(name, None)
            try:
                self._refuse_shared_header(name)
                column = read_target_column(self.table, name, self.declaration(name), typed=typed)
                self._read[name] = column
                self.target = read_target(self.table, column, self.declaration(name), self.options)
            except InvalidInput as error:
                self._target_error = error

    def _read_requests(self) -> dict[str, Request]:
        features, categorical = self._features, self._categorical
        if self.target_name in features:
            message = f"The outcome `{self.target_name}` cannot also be one of the `features`."
            self.errors.append(InvalidInput.about("features", "invalid_option", message))
        unwanted = {*self._excluded, self.target_name}
        names = [name for name in features or self.table.columns if name not in unwanted]
        splines = map(self.table.names.find, self.options.splines)
        only_in_terms = (name for name, declared in self.declared.items() if not declared.linear)
        named = {*features, *categorical, *splines, *only_in_terms, *self._accepted}
        return {
            name: Request(_UNDECLARED, name in categorical, name in named, alone=len(names) == 1)
            for name in names
        }

    def _read_predictor(self, name: str) -> Column | LeftOut | InvalidInput:
        if name == self.design.design.patient:
            return LeftOut(name, "identifier")
        declared = self.declaration(name)
        try:
            column = read_column(self.table, name, replace(self._requests[name], declared=declared))
            if isinstance(column, Column):
                self._refuse_shared_header(name)
        except InvalidInput as error:
            return error
        has_limits = (declared.min, declared.max) != (None, None)
        if has_limits and isinstance(column, Column) and column.levels:
            message = f"`{name}` is not read as a number, so it takes no `min` or `max`."
            return InvalidInput.about(f"inputs.{name}", "invalid_option", message)
        return column

    def _refuse_shared_header(self, name: str) -> None:
        if others := [other for other in self.table.namesakes(name) if other not in self._excluded]:
            sharing = [column for column in self.table.columns if column in {name, *others}]
            use_first = replace(remedies.exclude(*sharing[1:]), label="Use only the first")
            neither = [] if self.target_name in sharing else [remedies.exclude(*sharing)]
            raise self.table.header_clash(name, use_first, *neither)
