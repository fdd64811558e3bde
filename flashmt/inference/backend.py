"""Evaluation of PyMC and PyTensor graphs with NumPy, and all use of those libraries' internal APIs.

Compiling the recurrence to C or Numba is slow, and the result is no faster than NumPy on whole columns of
cards. Nothing is compiled, so no compiler is required.

The other modules use only the public modelling API and the documented `Op` interface, which they import
from here. Check this module before raising the version bounds of PyMC or PyTensor.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import reduce
from typing import Any, NamedTuple, Protocol

import arviz
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import local_check_parameter_to_ninf_switch
from pymc.step_methods.hmc.quadpotential import QuadPotential
from pytensor.compile.mode import Mode
from pytensor.graph import Apply, FunctionGraph, Op, ancestors
from pytensor.graph.rewriting.basic import MergeOptimizer, WalkingGraphRewriter, node_rewriter
from pytensor.scalar import Cast, Identity, Second

from flashmt.memory.arrays import Array, FloatArray

__all__ = ["Apply", "Op", "pm", "pt", "pytensor"]

type GraphFunction = Callable[..., Sequence[Array]]
"""A function from the values of a graph's inputs to the values of its outputs."""

_NUTS_TARGET_ACCEPTANCE_RATE = 0.9


@node_rewriter([pt.second, pt.add, pt.mul])  # type: ignore[untyped-decorator]
def _rewrite_as_ufuncs(graph: FunctionGraph, node: Apply) -> list[Array] | None:
    """Rewrite fills and n-ary sums and products, which the Python linker evaluates element by element."""
    if isinstance(node.op.scalar_op, Second):
        shape_template, value = node.inputs
        return [pt.where(shape_template, value, value)]
    return [reduce(node.op, node.inputs)] if len(node.inputs) > 2 else None


# As in a compiled model, a parameter that is out of range gives a log density of -inf, not an exception.
_PARAMETER_CHECK_REWRITER = WalkingGraphRewriter(local_check_parameter_to_ninf_switch)
_PYTENSOR_MODE = Mode(linker="py", optimizer="merge").register(
    (_PARAMETER_CHECK_REWRITER, 1.0), (WalkingGraphRewriter(_rewrite_as_ufuncs), 1.0)
)


def disable_compilation() -> AbstractContextManager[None]:
    """Return a context that disables compilation of the small graphs that PyMC evaluates internally."""
    context: AbstractContextManager[None] = pytensor.config.change_flags(cxx="", mode="FAST_COMPILE")
    return context


def create_opaque_variable() -> Array:
    """Create a graph variable that holds an arbitrary Python object."""
    return pt.type_other.Generic()()


def find_op[T](outputs: Sequence[Array], op_type: type[T]) -> T:
    """Return the only `Op` of type `op_type` in the graph that computes `outputs`."""
    ops = (variable.owner.op for variable in ancestors(outputs) if variable.owner)
    [matching_op] = {op for op in ops if isinstance(op, op_type)}
    return matching_op


def build_graph_function(inputs: Sequence[Array], outputs: Sequence[Array]) -> GraphFunction:
    """Build a function that evaluates a graph node by node, with PyTensor's Python linker."""
    function: GraphFunction = pytensor.function(list(inputs), list(outputs), mode=_PYTENSOR_MODE)
    return function


def build_vectorized_function(inputs: Sequence[Array], outputs: Sequence[Array]) -> GraphFunction:
    """Build a function that evaluates a graph of scalars on NumPy arrays, with one ufunc call per node."""
    graph = FunctionGraph(list(inputs), list(outputs))
    MergeOptimizer().rewrite(graph)
    nodes = graph.toposort()
    variables = dict.fromkeys([*graph.inputs, *graph.variables])
    slot_by_variable = {variable: slot for slot, variable in enumerate(variables)}
    constants = [getattr(variable, "data", None) for variable in variables][len(inputs) :]
    output_slots = [slot_by_variable[variable] for variable in graph.outputs]
    # Each intermediate array is released after its last use, so that the next one reuses cached memory.
    last_consumer = {slot_by_variable[argument]: node for node in nodes for argument in node.inputs}
    instructions = []
    for node in nodes:
        input_slots = [slot_by_variable[argument] for argument in node.inputs]
        dead_slots = [
            slot for slot in input_slots if last_consumer[slot] is node and slot not in output_slots
        ]
        instructions.append((slot_by_variable[node.out], _get_ufunc(node), input_slots, dead_slots))

    def evaluate_graph(*columns: Array) -> list[Array]:
        values = [*columns, *constants]
        for result_slot, ufunc, input_slots, dead_slots in instructions:
            values[result_slot] = ufunc(*[values[slot] for slot in input_slots])
            for slot in dead_slots:
                values[slot] = None
        return [values[slot] for slot in output_slots]

    return evaluate_graph


def _get_ufunc(node: Any) -> Callable[..., Array]:
    scalar_op = node.op.scalar_op
    if isinstance(scalar_op, Second | Identity):
        return lambda *arguments: arguments[-1]
    if isinstance(scalar_op, Cast):
        return lambda value: np.asarray(value, node.outputs[0].dtype)
    name, arity, _ = scalar_op.nfunc_spec
    ufunc: Callable[..., Array] = getattr(np, name.removeprefix("numpy."))
    return ufunc if len(node.inputs) == arity else lambda *operands: reduce(ufunc, operands)


class MassMatrix(Protocol):
    """A fixed mass matrix for NUTS. Vectors are the model's value variables, flattened and concatenated."""

    def draw_momentum(self, rng: np.random.Generator) -> FloatArray:
        """Draw from the zero-mean Gaussian whose covariance is the mass matrix."""

    def compute_velocity(self, momentum: FloatArray) -> FloatArray:
        """Multiply `momentum` by the inverse of the mass matrix."""


class NutsDraw(NamedTuple):
    """The result of one NUTS transition."""

    values: list[FloatArray]
    """One array for each value variable of the model."""
    is_divergent: bool


def iter_nuts_draws(
    model: pm.Model,
    initial_values: Sequence[FloatArray],
    mass_matrix: MassMatrix,
    tuning_step_count: int,
    rng: np.random.Generator,
) -> Iterator[NutsDraw]:
    """Yield the draws of one endless NUTS chain. The first `tuning_step_count` draws adapt the step size.

    This replaces `pm.sample`, which catches `KeyboardInterrupt` and continues with the next chain.
    """
    names = [variable.name for variable in model.value_vars]
    point = dict(zip(names, initial_values, strict=True))
    with disable_compilation():
        sampler = pm.NUTS(
            model=model,
            potential=_FixedPotential(mass_matrix, rng.spawn(1)[0]),  # NUTS does not seed a given potential
            target_accept=_NUTS_TARGET_ACCEPTANCE_RATE,
            initial_point=point,
            compile_kwargs={"mode": _PYTENSOR_MODE},
            rng=rng,
        )
    while True:
        sampler.tune = sampler.iter_count < tuning_step_count
        point, [statistics] = sampler.step(point)
        yield NutsDraw([point[name] for name in names], bool(statistics["diverging"]))


class _FixedPotential(QuadPotential):  # type: ignore[misc]
    """Adapts a `MassMatrix` to PyMC's kinetic energy interface, which defines the names of the methods."""

    dtype = "float64"

    def __init__(self, mass_matrix: MassMatrix, rng: np.random.Generator) -> None:
        super().__init__(rng)
        self._mass_matrix = mass_matrix

    def random(self) -> FloatArray:
        return self._mass_matrix.draw_momentum(self.rng)

    def velocity(self, x: FloatArray, out: FloatArray | None = None) -> FloatArray:
        return np.positive(self._mass_matrix.compute_velocity(x), out=out)  # copies into `out`, if given

    def energy(self, x: FloatArray, velocity: FloatArray | None = None) -> float:
        return float(x @ (self.velocity(x) if velocity is None else velocity) / 2)

    def velocity_energy(self, x: FloatArray, v_out: FloatArray) -> float:
        return self.energy(x, self.velocity(x, v_out))


def compute_rhat(draws: FloatArray) -> FloatArray:
    """Compute the R-hat of each variable from `draws` of shape (chains, draws, variables)."""
    return np.array([arviz.rhat(draws[:, :, index]) for index in range(draws.shape[2])])
