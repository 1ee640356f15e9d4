"""Every check, in the order in which their mends build on one another."""

from dataclasses import replace

import numpy as np

from model_core.arrays import Floats
from model_core.data.column_roles import ColumnRoles
from model_core.data.columns import Column
from model_core.data.doubts import levels, materiality
from model_core.data.doubts.copies import copy_doubts
from model_core.data.doubts.counted_rows import counts_doubt
from model_core.data.doubts.follow_up import follow_up_doubt
from model_core.data.doubts.numbers import Ends, find_ends, is_implausible, tail_doubt
from model_core.data.doubts.policy import Policy
from model_core.model.inputs import InputType
from model_core.parallel import map_columns


def review(roles: ColumnRoles) -> None:
    """Amend `roles`, and add to its notices and errors."""
    policy = Policy(roles)
    if roles.target_column and not roles.accepts(name := roles.target_column.name):
        _review_levels(roles, policy, name)
        _review_outcome(roles, policy, name)
    for column in _unaccepted(roles, "category"):
        _review_levels(roles, policy, column.name)
    if (classes := roles.classes) is not None:
        _review_purposes(roles, policy, classes)
        _review_numbers(roles, policy, classes)
    else:
        _mention_tails(roles, policy)
    roles.errors += policy.refusals()


def _unaccepted(roles: ColumnRoles, kind: InputType) -> list[Column]:
    return [c for c in roles.predictors if c.type == kind and not roles.accepts(c.name)]


def _review_levels(roles: ColumnRoles, policy: Policy, name: str) -> None:
    """These change what the levels are, and so are always material."""
    for find in (levels.spelling_doubt, levels.codes_among_words):
        if (column := roles.column(name)) and (doubt := find(column)):
            policy.decide(doubt)


def _review_outcome(roles: ColumnRoles, policy: Policy, name: str) -> None:
    if column := roles.column(name):
        for code_doubt in levels.codes_among_classes(column, roles.options.positive):
            if roles.options.kind in (None, "binary"):
                policy.decide(code_doubt)
            elif code_doubt.is_certain:  # the user expects several classes, and it may be one
                policy.decide(replace(code_doubt, is_certain=False))
    column, target = roles.column(name), roles.target
    if column and target and (doubt := levels.unknowns_as_no_event(column, target)):
        assert doubt.rows is not None
        policy.decide(doubt, is_material=materiality.moves_event_rate(doubt.rows, target.classes))


def _review_purposes(roles: ColumnRoles, policy: Policy, classes: Floats) -> None:
    """Columns of numbers that may be no predictors at all."""
    counted = None if roles.options.counts else counts_doubt(roles.predictors, classes)
    if counted and not roles.accepts(counted.column):
        policy.decide(counted)
    for column in roles.predictors:
        if column.type == "number" and not roles.is_asked_for(column.name):
            doubt = follow_up_doubt(column, roles.target_name or "", classes)
            if doubt and doubt.is_certain:  # as an identifier is, even where all is accepted
                roles.leave_out(column.name, "follow_up")
            elif doubt and not roles.accepts(column.name):
                policy.decide(doubt)


def _review_numbers(roles: ColumnRoles, policy: Policy, classes: Floats) -> None:
    columns = _unaccepted(roles, "number")
    found = map_columns(lambda c: find_ends(c, roles.declaration(c.name)), columns, len(classes))
    usual = {column.name: column for column in roles.predictors if column.type != "category"}
    if doubted := [ends for ends in found if ends.tails]:
        usual |= {ends.column.name: ends.without_tails() for ends in doubted}
        adjuster = materiality.Adjuster(list(usual.values()))
        for ends in doubted:
            name = ends.column.name
            _review_tails(
                roles, policy, ends, usual[name].values, adjuster.explained(name), classes
            )
    numbers = [usual[column.name] for column in _unaccepted(roles, "number")]
    for doubt in copy_doubts(numbers, roles.is_asked_for):
        policy.decide(doubt)


def _mention_tails(roles: ColumnRoles, policy: Policy) -> None:
    for column in _unaccepted(roles, "number"):
        _, tails, body = find_ends(column, roles.declaration(column.name))
        for tail in tails:
            place = roles.table.place_of(np.isin(column.values, tail.part.values))
            policy.mention(tail_doubt(column.name, tail, body, place), "It may matter to a model.")


def _review_tails(
    roles: ColumnRoles,
    policy: Policy,
    ends: Ends,
    usual: Floats,
    explained: Floats,
    classes: Floats,
) -> None:
    options, (column, tails, body) = roles.options, ends
    # In a yes/no column, under a penalty or in a curve, a wrong value moves more than one slope.
    moves_more = (
        body.is_yes_no() or options.l2 or options.terms or options.splines or options.degree > 1
    )
    for tail in tails:
        rows = np.isin(column.values, tail.part.values)
        if body.is_yes_no() and not (
            tail.is_certain or materiality.is_like_the_rest(rows, classes)
        ):
            continue  # the end of a scale such as -1, 0, 1
        if is_implausible(tail, body):
            roles.implausible[column.name] = rows | roles.implausible.get(column.name, False)
        x = np.where(rows, column.values, usual) - explained
        is_material = bool(tail.is_certain and moves_more) or materiality.moves_slope(
            x, rows, classes, roles.table.counts, is_certain=tail.is_certain
        )
        doubt = tail_doubt(column.name, tail, body, roles.table.place_of(rows))
        policy.decide(replace(doubt, rows=rows), is_material=is_material)
