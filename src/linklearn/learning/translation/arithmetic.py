"""Rules for operations on each element, and for reductions."""

from functools import reduce

import numpy as np

from linklearn.learning.translation.step import Step, rule

_OPERATORS = {
    **{name: name.title() for name in ("abs", "add", "ceil", "cos", "div", "erf", "exp", "floor")},
    **{name: name.title() for name in ("log", "max", "min", "mul", "neg", "sign", "sin", "sqrt")},
    **{name: name.title() for name in ("sub", "tanh", "and", "or", "not")},
    "eq": "Equal",
    "gt": "Greater",
    "ge": "GreaterOrEqual",
    "lt": "Less",
    "le": "LessOrEqual",
    "pow": "Pow",
    "round": "Round",
}
_REDUCTIONS = {"reduce_max": "ReduceMax", "reduce_min": "ReduceMin"}


@rule(*_OPERATORS)
def _same(step: Step) -> str:
    return step.graph.node(_OPERATORS[step.primitive], *step.inputs)


@rule("copy", "stop_gradient", "device_put", "optimization_barrier")
def _unchanged(step: Step) -> list[str]:
    return list(step.inputs)


@rule("convert_element_type")
def _convert(step: Step) -> str:
    is_same = step.types[0].dtype == step.result.dtype
    return step.inputs[0] if is_same else step.graph.cast(step.inputs[0], step.result.dtype)


@rule("ne")
def _unequal(step: Step) -> str:
    return step.graph.node("Not", step.graph.node("Equal", *step.inputs))


@rule("is_finite")
def _is_finite(step: Step) -> str:
    return step.graph.node("Less", step.graph.node("Abs", *step.inputs), step.like(np.inf))


@rule("select_n")
def _select(step: Step) -> str:
    graph, (which, chosen, *others) = step.graph, step.inputs
    for number, other in enumerate(others, start=1):
        is_flag = step.types[0].dtype == bool
        is_taken = which if is_flag else graph.node("Equal", which, step.like(number))
        chosen = graph.node("Where", is_taken, other, chosen)
    return chosen


@rule("clamp")
def _clamp(step: Step) -> str:
    low, value, high = step.inputs
    return step.graph.node("Min", step.graph.node("Max", value, low), high)


@rule("integer_pow", "square")
def _power(step: Step) -> str:
    graph, exponent = step.graph, step.parameters.get("y", 2)
    factors = [step.inputs[0]] * abs(exponent) or [graph.expand(step.like(1), step.result.shape)]
    product = reduce(lambda first, second: graph.node("Mul", first, second), factors)
    return graph.node("Reciprocal", product) if exponent < 0 else product


@rule("rsqrt")
def _rsqrt(step: Step) -> str:
    return step.graph.node("Reciprocal", step.graph.node("Sqrt", *step.inputs))


@rule("logistic")
def _logistic(step: Step) -> str:
    """onnxruntime's own sigmoid loses the relative accuracy of small values."""
    node = step.graph.node
    return node("Reciprocal", node("Add", node("Exp", node("Neg", *step.inputs)), step.like(1)))


@rule("log1p")
def _log1p(step: Step) -> str:
    """x · log(u) / (u − 1) with u = 1 + x, in which the rounding of u cancels."""
    node, (x,), one = step.graph.node, step.inputs, step.like(1)
    total = node("Add", x, one)
    ratio = node("Div", node("Log", total), node("Sub", total, one))
    return node("Where", node("Equal", total, one), x, node("Mul", x, ratio))


@rule("expm1")
def _expm1(step: Step) -> str:
    return step.graph.node("Sub", step.graph.node("Exp", *step.inputs), step.like(1))


@rule("erfc")
def _erfc(step: Step) -> str:
    return step.graph.node("Sub", step.like(1), step.graph.node("Erf", *step.inputs))


@rule("atan2")
def _atan2(step: Step) -> str:
    node, (y, x), zero = step.graph.node, step.inputs, step.like(0)
    angle = node("Atan", node("Where", node("Equal", y, zero), zero, node("Div", y, x)))
    half_turn = node("Where", node("Less", y, zero), step.like(-np.pi), step.like(np.pi))
    return node("Where", node("Less", x, zero), node("Add", angle, half_turn), angle)


@rule("reduce_sum")
def _sum(step: Step) -> str:
    axes = step.graph.constant(step["axes"])
    return step.graph.node("ReduceSum", *step.inputs, axes, keepdims=0, noop_with_empty_axes=1)


@rule(*_REDUCTIONS)
def _extreme(step: Step) -> str:
    operator, (value,) = _REDUCTIONS[step.primitive], step.inputs
    return (
        step.graph.node(operator, value, axes=step["axes"], keepdims=0) if step["axes"] else value
    )


@rule("argmax", "argmin")
def _place_of_extreme(step: Step) -> str:
    operator = "ArgMax" if step.primitive == "argmax" else "ArgMin"
    place = step.graph.node(operator, *step.inputs, axis=step["axes"][0], keepdims=0)
    return step.graph.cast(place, step.result.dtype)
