import math
import pickle
from functools import partial

import numpy as np
import pytest

from kinesica.base.arguments import flag, one_of, random_seed, real_number, whole_number
from kinesica.base.errors import ArgumentError


@pytest.mark.parametrize(
    ("check", "good", "bad"),
    [
        (whole_number, [1, np.int8(3)], [0, 1.0, True, None, "2"]),
        (partial(whole_number, least=0, most=2), [0, 2], [-1, 3]),
        (real_number, [-1, np.float32(0.5)], [math.nan, math.inf, True, None, "1"]),
        (partial(real_number, above=0, most=1), [1e-9, 1], [0, 1.1]),
        (partial(real_number, least=0, below=1), [0, 0.9], [-0.1, 1]),
        (random_seed, [0, 2**32 - 1], [-1, 2**32, None, 0.5]),
        (flag, [True, np.False_], ["no", None, 2]),
        (partial(one_of, choices={"m": 1, "px": 2}), ["m"], ["cm", None, ["m"]]),
    ],
)
def test_a_check_returns_good_values_and_names_the_argument_of_bad_ones(check, good, bad):
    assert [check(value, "size") for value in good] == good
    for value in bad:
        with pytest.raises(ArgumentError, match=r"^size must be "):
            check(value, "size")


def test_a_refusal_states_its_bounds_and_can_cross_processes():
    with pytest.raises(ArgumentError) as caught:
        real_number(2, "flip", least=0, most=0.5)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert str(copy) == "flip must be a number of at least 0 and up to 0.5, not 2."
