from hypothesis import given
from hypothesis import strategies as st

from model_core.model.inputs import Input, Observed
from model_core.scoring.rules import allowed_range, stated_range, stated_training_range

values = st.one_of(st.integers(-500, 5000), st.floats(-1e6, 1e6).map(lambda x: round(x, 4)))


def number(low, median, high):
    whole = all(value == int(value) for value in (low, median, high))
    seen = Observed(min=low, median=median, max=high, whole=whole)
    return Input(name="x", type="number", observed=seen)


@given(st.lists(values, min_size=3, max_size=3).map(sorted))
def test_what_is_stated_holds_the_training_range_and_is_allowed(seen):
    spec = number(*seen)
    allowed, stated, trained = allowed_range(spec), stated_range(spec), stated_training_range(spec)
    assert allowed[0] <= stated[0] <= trained[0] <= seen[0]
    assert allowed[1] >= stated[1] >= trained[1] >= seen[2]


def test_the_oldest_patient_cannot_be_told_from_it():
    specs = [number(29, 55, oldest) for oldest in range(91, 101)]
    assert {(stated_training_range(s), stated_range(s)) for s in specs} == {((20, 100), (7.5, 150))}


def test_a_short_scale_is_stated_as_it_is():
    assert stated_training_range(number(0, 1, 3)) == (0, 3)
