"""The memory model's recurrence over a batch of histories, and its derivatives.

PyTensor traces and differentiates `flashmt.memory.model` for one step of one card. NumPy evaluates the
resulting graphs on whole columns of cards, and the functions here chain the steps.

`card_parameters` has shape (parameters + 1, cards). A card's column holds its learner's model parameters,
followed by its item's difficulty.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from flashmt.inference.backend import build_vectorized_function, pt, pytensor
from flashmt.inference.batches import BatchStep, HistoryBatch
from flashmt.memory.arrays import Array, FloatArray
from flashmt.memory.model import MemoryState, compute_log_odds, compute_next_state, initialize_state
from flashmt.memory.parameters import PARAMETER_SPECS, ModelParameters

_CARD_PARAMETER_COUNT = len(PARAMETER_SPECS) + 1
_STATE_FIELD_COUNT = len(MemoryState._fields)

type StepStates = list[Sequence[FloatArray]]
"""For each step after the first, the `MemoryState` fields of its cards before that step."""


def compute_batch_log_odds(card_parameters: FloatArray, batch: HistoryBatch) -> tuple[FloatArray, StepStates]:
    """Run the forward pass. Return the log odds of the rows, and the states that the backward pass needs."""
    initial_graph, transition_graph = _build_step_graphs()
    state = initial_graph.compute_outputs(*card_parameters, *batch.steps[0])
    log_odds = []
    step_states: StepStates = []
    for step in batch.steps[1:]:
        active_count = len(step.elapsed_days)
        previous_state = [field[:active_count] for field in state]
        *state, step_log_odds = transition_graph.compute_outputs(
            *card_parameters[:, :active_count], *previous_state, *step
        )
        step_states.append(previous_state)
        log_odds.append(step_log_odds)
    return np.concatenate(log_odds), step_states


def compute_batch_gradient(
    card_parameters: FloatArray, batch: HistoryBatch, step_states: StepStates, row_weights: FloatArray
) -> FloatArray:
    """Compute the gradient of `row_weights @ log_odds` in `card_parameters`, by backpropagation through time.

    `step_states` is the second result of `compute_batch_log_odds`.
    """
    initial_graph, transition_graph = _build_step_graphs()
    gradient = np.zeros_like(card_parameters)
    state_gradient = np.zeros((_STATE_FIELD_COUNT, card_parameters.shape[1]))
    row_stop = len(row_weights)
    for step, state in zip(reversed(batch.steps[1:]), reversed(step_states), strict=True):
        active_count = len(step.elapsed_days)
        cotangents = *state_gradient[:, :active_count], row_weights[row_stop - active_count : row_stop]
        pullback = transition_graph.compute_pullback(
            *card_parameters[:, :active_count], *state, *step, *cotangents
        )
        for total, increment in zip(
            gradient[:, :active_count], pullback[:_CARD_PARAMETER_COUNT], strict=True
        ):
            total += increment
        state_gradient[:, :active_count] = pullback[_CARD_PARAMETER_COUNT:]
        row_stop -= active_count
    pullback = initial_graph.compute_pullback(*card_parameters, *batch.steps[0], *state_gradient)
    for total, increment in zip(gradient, pullback, strict=True):
        total += increment
    return gradient


def compute_batch_jacobian(card_parameters: FloatArray, batch: HistoryBatch) -> tuple[FloatArray, FloatArray]:
    """Compute the rows' log odds and their derivatives in their card's parameters, in forward mode.

    The shapes of the results are (rows,) and (parameters + 1, rows).
    """
    initial_graph, transition_graph = _build_step_graphs()
    state, state_jacobians = initial_graph.propagate_jacobian(card_parameters, (), (), batch.steps[0])
    log_odds = []
    jacobians = []
    for step in batch.steps[1:]:
        active_count = len(step.elapsed_days)
        (*state, step_log_odds), (*state_jacobians, step_jacobian) = transition_graph.propagate_jacobian(
            card_parameters[:, :active_count],
            [field[:active_count] for field in state],
            [jacobian[:, :active_count] for jacobian in state_jacobians],
            step,
        )
        log_odds.append(step_log_odds)
        jacobians.append(step_jacobian)
    return np.concatenate(log_odds), np.hstack(jacobians)


class _StepGraph:
    """One step of the recurrence and its derivatives, as functions of NumPy columns.

    Attributes:
        compute_outputs: Takes the card parameters, the state fields if any, and the `BatchStep` columns.
        compute_pullback: Additionally takes a cotangent for each output, and returns the gradient with
            respect to the card parameters and the state fields.
    """

    def __init__(self, inputs: list[Array], step: BatchStep, outputs: list[Array]) -> None:
        self._output_count = len(outputs)
        self.compute_outputs = build_vectorized_function([*inputs, *step], outputs)
        cotangents = [pt.dscalar() for _ in outputs]
        weighted_sum = pt.add(*(weight * output for weight, output in zip(cotangents, outputs, strict=True)))
        gradient = pytensor.grad(weighted_sum, inputs, disconnected_inputs="ignore")
        self.compute_pullback = build_vectorized_function([*inputs, *step, *cotangents], gradient)

        # The Jacobian of one step is sparse, so only its structurally non-zero entries are evaluated.
        partials = {
            (output_index, input_index): partial
            for output_index, output in enumerate(outputs)
            for input_index, partial in enumerate(
                pytensor.grad(output, inputs, disconnected_inputs="ignore", return_disconnected="none")
            )
            if partial is not None
        }
        self._partial_indices = list(partials)
        self._compute_outputs_and_partials = build_vectorized_function(
            [*inputs, *step], [*outputs, *partials.values()]
        )

    def propagate_jacobian(
        self,
        card_parameters: FloatArray,
        state: Sequence[FloatArray],
        state_jacobians: Sequence[FloatArray],
        step: BatchStep,
    ) -> tuple[Sequence[FloatArray], Sequence[FloatArray]]:
        """Return the outputs and their Jacobians, each shaped like `card_parameters`, by the chain rule."""
        results = self._compute_outputs_and_partials(*card_parameters, *state, *step)
        outputs = results[: self._output_count]
        partials = results[self._output_count :]
        jacobians = np.zeros((self._output_count, *card_parameters.shape))
        for (output_index, input_index), partial in zip(self._partial_indices, partials, strict=True):
            if input_index < _CARD_PARAMETER_COUNT:
                jacobians[output_index, input_index] += partial
            else:
                jacobians[output_index] += partial * state_jacobians[input_index - _CARD_PARAMETER_COUNT]
        return outputs, list(jacobians)


@cache
def _build_step_graphs() -> tuple[_StepGraph, _StepGraph]:
    """Build the graphs of a first row and of a later row. Both output a state, the second also log odds."""
    card_parameters = [pt.dscalar() for _ in range(_CARD_PARAMETER_COUNT)]
    parameters = ModelParameters(*card_parameters[:-1])
    state = MemoryState._make(pt.dscalar() for _ in MemoryState._fields)
    step = BatchStep._make(pt.dscalar() for _ in BatchStep._fields)
    difficulty = card_parameters[-1] + parameters.novelty * step.novelty

    initial_state = initialize_state(
        parameters, difficulty, step.rating, step.seconds, step.imported_interval_days, pt
    )
    next_state = compute_next_state(
        parameters, state, difficulty, step.elapsed_days, step.rating, step.seconds, pt
    )
    log_odds = compute_log_odds(parameters, state, difficulty, step.elapsed_days, pt)
    return (
        _StepGraph(card_parameters, step, [*initial_state]),
        _StepGraph([*card_parameters, *state], step, [*next_state, log_odds]),
    )
