import pandas as pd
import pytest

from mlr_formula import data, lm


@pytest.fixture
def d():
    """Ten synthetic rows."""
    return pd.DataFrame(
        {
            "y": [3.4, 2.2, 5.9, 4.1, 7.7, 6.3, 9.8, 8.1, 12.6, 10.2],
            "x": [1.0, 2, 3, 4, 5, 6, 7, 8, 9, 10],
            "z": [2.0, 7, 1, 8, 2, 8, 1, 9, 3, 5],
            "g": list("abcabcabca"),
        }
    )


@pytest.fixture
def mtcars():
    return data("mtcars")


@pytest.fixture
def fit(mtcars):
    return lm("mpg ~ wt + hp", mtcars)
