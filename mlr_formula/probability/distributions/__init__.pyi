"""The signatures of the functions that table.py describes. A test keeps the two alike."""

from typing import Any

from numpy.typing import ArrayLike

# The result is Any because it follows the arguments: a float, an array, a Series or a frame.
def dnorm(x: ArrayLike, mean: ArrayLike = 0, sd: ArrayLike = 1, log: bool = False) -> Any: ...
def pnorm(
    q: ArrayLike, mean: ArrayLike = 0, sd: ArrayLike = 1, lower_tail: bool = True, log_p: bool = False
) -> Any: ...
def qnorm(
    p: ArrayLike, mean: ArrayLike = 0, sd: ArrayLike = 1, lower_tail: bool = True, log_p: bool = False
) -> Any: ...
def dt_(x: ArrayLike, df: ArrayLike, ncp: ArrayLike | None = None, log: bool = False) -> Any: ...
def pt(
    q: ArrayLike, df: ArrayLike, ncp: ArrayLike | None = None, lower_tail: bool = True, log_p: bool = False
) -> Any: ...
def qt(
    p: ArrayLike, df: ArrayLike, ncp: ArrayLike | None = None, lower_tail: bool = True, log_p: bool = False
) -> Any: ...
def df_(
    x: ArrayLike, df1: ArrayLike, df2: ArrayLike, ncp: ArrayLike | None = None, log: bool = False
) -> Any: ...
def pf(
    q: ArrayLike,
    df1: ArrayLike,
    df2: ArrayLike,
    ncp: ArrayLike | None = None,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Any: ...
def qf(
    p: ArrayLike,
    df1: ArrayLike,
    df2: ArrayLike,
    ncp: ArrayLike | None = None,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Any: ...
def dchisq(x: ArrayLike, df: ArrayLike, ncp: ArrayLike | None = None, log: bool = False) -> Any: ...
def pchisq(
    q: ArrayLike, df: ArrayLike, ncp: ArrayLike | None = None, lower_tail: bool = True, log_p: bool = False
) -> Any: ...
def qchisq(
    p: ArrayLike, df: ArrayLike, ncp: ArrayLike | None = None, lower_tail: bool = True, log_p: bool = False
) -> Any: ...
def dbinom(x: ArrayLike, size: ArrayLike, prob: ArrayLike, log: bool = False) -> Any: ...
def pbinom(
    q: ArrayLike, size: ArrayLike, prob: ArrayLike, lower_tail: bool = True, log_p: bool = False
) -> Any: ...
def qbinom(
    p: ArrayLike, size: ArrayLike, prob: ArrayLike, lower_tail: bool = True, log_p: bool = False
) -> Any: ...
def dpois(x: ArrayLike, lambda_: ArrayLike, log: bool = False) -> Any: ...
def ppois(q: ArrayLike, lambda_: ArrayLike, lower_tail: bool = True, log_p: bool = False) -> Any: ...
def qpois(p: ArrayLike, lambda_: ArrayLike, lower_tail: bool = True, log_p: bool = False) -> Any: ...
def dexp(x: ArrayLike, rate: ArrayLike = 1, log: bool = False) -> Any: ...
def pexp(q: ArrayLike, rate: ArrayLike = 1, lower_tail: bool = True, log_p: bool = False) -> Any: ...
def qexp(p: ArrayLike, rate: ArrayLike = 1, lower_tail: bool = True, log_p: bool = False) -> Any: ...
def dgamma(
    x: ArrayLike,
    shape: ArrayLike,
    rate: ArrayLike | None = None,
    scale: ArrayLike | None = None,
    log: bool = False,
) -> Any: ...
def pgamma(
    q: ArrayLike,
    shape: ArrayLike,
    rate: ArrayLike | None = None,
    scale: ArrayLike | None = None,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Any: ...
def qgamma(
    p: ArrayLike,
    shape: ArrayLike,
    rate: ArrayLike | None = None,
    scale: ArrayLike | None = None,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Any: ...
def dbeta(
    x: ArrayLike, shape1: ArrayLike, shape2: ArrayLike, ncp: ArrayLike | None = None, log: bool = False
) -> Any: ...
def pbeta(
    q: ArrayLike,
    shape1: ArrayLike,
    shape2: ArrayLike,
    ncp: ArrayLike | None = None,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Any: ...
def qbeta(
    p: ArrayLike,
    shape1: ArrayLike,
    shape2: ArrayLike,
    ncp: ArrayLike | None = None,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Any: ...
def dunif(x: ArrayLike, min: ArrayLike = 0, max: ArrayLike = 1, log: bool = False) -> Any: ...
def punif(
    q: ArrayLike, min: ArrayLike = 0, max: ArrayLike = 1, lower_tail: bool = True, log_p: bool = False
) -> Any: ...
def qunif(
    p: ArrayLike, min: ArrayLike = 0, max: ArrayLike = 1, lower_tail: bool = True, log_p: bool = False
) -> Any: ...
def dlogis(x: ArrayLike, location: ArrayLike = 0, scale: ArrayLike = 1, log: bool = False) -> Any: ...
def plogis(
    q: ArrayLike, location: ArrayLike = 0, scale: ArrayLike = 1, lower_tail: bool = True, log_p: bool = False
) -> Any: ...
def qlogis(
    p: ArrayLike, location: ArrayLike = 0, scale: ArrayLike = 1, lower_tail: bool = True, log_p: bool = False
) -> Any: ...
def ptukey(
    q: ArrayLike,
    nmeans: ArrayLike,
    df: ArrayLike,
    nranges: ArrayLike = 1,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Any: ...
def qtukey(
    p: ArrayLike,
    nmeans: ArrayLike,
    df: ArrayLike,
    nranges: ArrayLike = 1,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Any: ...
