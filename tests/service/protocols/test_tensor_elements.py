import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tritonclient.utils import deserialize_bytes_tensor, serialize_byte_tensor

from service.protocols.inference.elements import pack_texts, unpack_texts

LEVELS = st.lists(st.text("ab\0\1é", max_size=4) | st.just("x" * 256), min_size=1, max_size=3)


def serialise(texts):
    return serialize_byte_tensor(np.array(texts, dtype=object)).item()


@given(LEVELS, st.integers(1, 80))
def test_texts_are_packed_and_unpacked_as_triton_does(levels, count):
    positions = np.random.default_rng(count).integers(len(levels), size=count)
    texts = [levels[position] for position in positions]
    assert pack_texts(levels, positions) == serialise(texts)
    assert unpack_texts(memoryview(serialise(texts)), count) == texts


@given(st.integers(0, 279), st.sampled_from([0, 1, 2, 4, 9, 97, 255]))
def test_a_damaged_tensor_is_refused_or_read_as_triton_reads_it(position, octet):
    data = bytearray(serialise(["male", "no"] * 20))
    data[position] = octet
    try:
        texts = unpack_texts(memoryview(data), 40)
    except ValueError:
        return
    assert [text.encode() for text in texts] == deserialize_bytes_tensor(bytes(data)).tolist()


@pytest.mark.parametrize("count", [0, 39, 41])
def test_the_count_must_match(count):
    with pytest.raises(ValueError, match="texts"):
        unpack_texts(memoryview(serialise(["male"] * 40)), count)
