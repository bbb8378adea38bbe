import numpy as np
import pytest

from streamsim._kernels.text.tokens import THREE, TOKEN, WORD, Texts, tokenise


def exact(kind, letters):
    state = 1
    for value in kind + 2, *map(ord, letters):
        state = (state ^ value) * 0x9E3779B97F4A7C15 % 2**64
        state ^= state >> 32
    return state


@pytest.mark.parametrize("word", ["a", "b", "pan", "kettle", "müller"])
def test_compiled_hashes_are_those_of_exact_arithmetic(word):
    """A saved model's weights lie at these hashes, so no processor may give others."""
    characters = np.frombuffer(word.encode("utf-32-le"), np.uint32)
    texts = Texts(characters, *map(np.array, ([0, len(word)], [1], [0], [0, 1])))
    tokens = np.zeros(20, TOKEN)
    count, _ = tokenise(texts, 0, tokens, 0, np.zeros(20, np.uint32), 0)
    grams = [exact(THREE, f" {word} "[j : j + 3]) for j in range(len(word))]
    assert tokens["hash"][:count].astype(np.uint64).tolist() == [exact(WORD, word), *grams]
