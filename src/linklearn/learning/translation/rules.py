"""The walk over a traced function, and the rules for calls, branches and loops, which unroll."""

from typing import Any

import numpy as np
from jax.extend.core import Literal

from linklearn.learning.translation import arithmetic, products, shapes  # noqa: F401
from linklearn.learning.translation.graph import Graph
from linklearn.learning.translation.step import RULES, Step, rule


def evaluate(graph: Graph, traced: Any, *inputs: str) -> list[str]:
    """Adds a jaxpr to the graph, and gives its outputs."""
    program = getattr(traced, "jaxpr", traced)
    names = dict(zip(program.invars, inputs, strict=True))
    for variable, value in zip(program.constvars, getattr(traced, "consts", ()), strict=True):
        names[variable] = graph.constant(value, variable.aval.dtype)

    def name(atom: Any) -> str:
        dtype = atom.aval.dtype
        return graph.constant(atom.val, dtype) if isinstance(atom, Literal) else names[atom]

    for each in program.eqns:
        arguments, types = list(map(name, each.invars)), [atom.aval for atom in each.invars]
        step = Step(graph, each.primitive.name, each.params, arguments, types, each.outvars[0].aval)
        if step.primitive not in RULES or np.issubdtype(step.result.dtype, np.complexfloating):
            raise step.unsupported()
        results = RULES[step.primitive](step)
        names.update(
            zip(each.outvars, [results] if isinstance(results, str) else results, strict=True)
        )
    return list(map(name, program.outvars))


@rule("jit", "closed_call", "custom_jvp_call", "custom_vjp_call", "checkpoint")
def _call(step: Step) -> list[str]:
    body = step.parameters.get("jaxpr") or step["call_jaxpr"]
    return evaluate(step.graph, body, *step.inputs)


@rule("platform_index")
def _platform(step: Step) -> str:
    """The last branch is the one for any platform."""
    return step.graph.constant(len(step["platforms"]) - 1, step.result.dtype)


@rule("cond")
def _branch(step: Step) -> list[str]:
    graph, (index, *operands) = step.graph, step.inputs
    chosen, *others = (evaluate(graph, branch, *operands) for branch in step["branches"])
    for number, other in enumerate(others, start=1):
        is_taken = graph.node("Equal", index, step.like(number))
        chosen = [graph.node("Where", is_taken, *pair) for pair in zip(other, chosen, strict=True)]
    return chosen


@rule("scan")
def _scan(step: Step) -> list[str]:
    graph, shared, carried = step.graph, step["num_consts"], step["num_carry"]
    constants, carry = step.inputs[:shared], step.inputs[shared : shared + carried]
    outputs, order = [], -1 if step["reverse"] else 1
    for index in range(step["length"])[::order]:
        own = [
            graph.node("Gather", x, graph.constant(index)) for x in step.inputs[shared + carried :]
        ]
        results = evaluate(graph, step["jaxpr"], *constants, *carry, *own)
        carry = results[:carried]
        outputs.append([graph.node("Unsqueeze", y, graph.constant([0])) for y in results[carried:]])
    stacks = (
        graph.node("Concat", *layers, axis=0) for layers in zip(*outputs[::order], strict=True)
    )
    return [*carry, *stacks]
