"""Distributions, their tails, and R's random streams."""

from mlr_formula.probability.distributions import pchisq, pf, pnorm, pt, qchisq, qf, qnorm, qt
from mlr_formula.probability.generators import mvrnorm, rbinom, rchisq, rexp, rgamma, rpois, rt
from mlr_formula.probability.streams import rnorm, runif, sample, set_seed

__all__ = [
    "mvrnorm",
    "pchisq",
    "pf",
    "pnorm",
    "pt",
    "qchisq",
    "qf",
    "qnorm",
    "qt",
    "rbinom",
    "rchisq",
    "rexp",
    "rgamma",
    "rnorm",
    "rpois",
    "rt",
    "runif",
    "sample",
    "set_seed",
]
