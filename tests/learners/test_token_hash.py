import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamsim._kernels.text.tokens import FIVE, THREE, WORD, _hash


@given(word=st.text(min_size=1, max_size=20), kind=st.sampled_from([WORD, THREE, FIVE]))
def test_the_compiled_hash_is_that_of_exact_arithmetic(word, kind):
    """A saved model's weights lie at these hashes, so no processor may give others."""
    codes, state = [ord(letter) for letter in word], 1
    for value in kind + 2, *codes:
        state = (state ^ value) * 0x9E3779B97F4A7C15 % 2**64
        state ^= state >> 32
    assert _hash(kind, np.array(codes, np.uint32), 0, len(word), 0, len(word)) % 2**64 == state
