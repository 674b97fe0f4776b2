"""Functions that read from one of the caller's objects, which is not itself a vector."""

from mlr_formula.evaluate.functions.parameters import FitName, Reference
from mlr_formula.evaluate.functions.registry import builtin
from mlr_formula.evaluate.scope import ROW_NAMES


@builtin("resid", "residuals")
def residuals(object: FitName, type: str = "") -> Reference:
    return Reference(object, f"resid({type})")


@builtin("fitted", "fitted.values", "fitted_values")
def fitted(object: FitName) -> Reference:
    return Reference(object, "fitted()")


@builtin("rownames", "row.names")
def rownames(x: FitName) -> Reference:
    return Reference(x, ROW_NAMES)
