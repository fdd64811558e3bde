"""The log odds of a dataset's answers, their gradient and Fisher information, and their PyTensor `Op`."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from flashmt.inference.backend import Apply, Op, create_opaque_variable, pt, pytensor
from flashmt.inference.batches import HistoryBatch, build_history_batches
from flashmt.inference.dataset import ReviewDataset, group_indices
from flashmt.inference.recurrence import (
    StepStates,
    compute_batch_gradient,
    compute_batch_jacobian,
    compute_batch_log_odds,
)
from flashmt.memory.arrays import Array, FloatArray, IntArray


class LogOddsInputs(NamedTuple):
    """The values that the log odds depend on."""

    parameters: FloatArray
    """The model parameters, with shape (learners, parameters)."""
    difficulty: FloatArray
    """The difficulty of each item."""
    perturbations: FloatArray | None = None
    """Noise that the variational fit adds per card, with shape (parameters + 1, cards)."""

    def gather_card_parameters(self, batch: HistoryBatch) -> FloatArray:
        """Return each card's parameters and difficulty, with shape (parameters + 1, cards of `batch`)."""
        card_parameters = np.vstack(
            [self.parameters.T.take(batch.learner_index, axis=1), self.difficulty[batch.item_index]]
        )
        if self.perturbations is not None:
            card_parameters += self.perturbations[:, batch.card_slice]
        return card_parameters


class LikelihoodStatistics(NamedTuple):
    """The Fisher information, the score and the value of the Bernoulli log likelihood at one point."""

    learner_information: FloatArray
    """The information about each learner's parameters, with shape (learners, parameters, parameters)."""
    item_information: FloatArray
    """The information about each item's difficulty."""
    cross_information: FloatArray
    """Each card's information between parameters and difficulty, with shape (parameters, cards)."""
    difficulty_score: FloatArray
    """The derivative of the log likelihood in each item's difficulty."""
    log_likelihood: FloatArray
    """The log likelihood of each learner's answers."""
    pass_count: FloatArray
    """The number of passes among each learner's answers."""
    failure_count: FloatArray


class LogOddsEvaluator:
    """Evaluates the log odds of a dataset's answers, and their derivatives, with NumPy.

    Cards and answers are in batch order, not in dataset order. Cards without an answer are omitted.

    Attributes:
        learner_index: The learner of each card.
        item_index: The item of each card.
        is_passed: The outcome of each answer.
    """

    def __init__(self, dataset: ReviewDataset) -> None:
        self._batches = build_history_batches(dataset)
        self.learner_index = np.concatenate([batch.learner_index for batch in self._batches])
        self.item_index = np.concatenate([batch.item_index for batch in self._batches])
        self.is_passed = np.concatenate([batch.is_passed[batch.is_tested] for batch in self._batches])

    def compute_log_odds(self, inputs: LogOddsInputs) -> tuple[FloatArray, list[StepStates]]:
        """Return the log odds of each answer, and the states that `compute_gradient` needs."""
        log_odds = []
        batch_states = []
        for batch in self._batches:
            row_log_odds, step_states = compute_batch_log_odds(inputs.gather_card_parameters(batch), batch)
            log_odds.append(row_log_odds[batch.is_tested])
            batch_states.append(step_states)
        return np.concatenate(log_odds), batch_states

    def compute_gradient(
        self, inputs: LogOddsInputs, batch_states: list[StepStates], weights: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Compute the gradients of `weights @ log_odds` in `inputs.parameters` and `inputs.difficulty`."""
        parameter_gradient = np.zeros_like(inputs.parameters)
        difficulty_gradient = np.zeros_like(inputs.difficulty)
        batch_ends = np.cumsum([batch.is_tested.sum() for batch in self._batches])
        batch_weights = np.split(weights, batch_ends[:-1])
        for batch, step_states, answer_weights in zip(
            self._batches, batch_states, batch_weights, strict=True
        ):
            row_weights = np.zeros(len(batch.is_tested))
            row_weights[batch.is_tested] = answer_weights
            card_parameters = inputs.gather_card_parameters(batch)
            card_gradient = compute_batch_gradient(card_parameters, batch, step_states, row_weights)
            for learner_totals, card_values in zip(parameter_gradient.T, card_gradient[:-1], strict=True):
                learner_totals += np.bincount(batch.learner_index, card_values, len(learner_totals))
            np.add.at(difficulty_gradient, batch.item_index, card_gradient[-1])
        return parameter_gradient, difficulty_gradient

    def compute_likelihood_statistics(self, inputs: LogOddsInputs) -> LikelihoodStatistics:
        """Compute the Fisher information, the score and the log likelihood at `inputs`."""
        learner_count, parameter_count = inputs.parameters.shape
        learner_information = np.zeros((learner_count, parameter_count, parameter_count))
        item_information, difficulty_score = np.zeros((2, len(inputs.difficulty)))
        log_likelihood, pass_count, failure_count = np.zeros((3, learner_count))
        cross_information = np.empty((parameter_count, len(self.item_index)))
        for batch in self._batches:
            log_odds, jacobian = compute_batch_jacobian(inputs.gather_card_parameters(batch), batch)
            probability = expit(log_odds)
            row_learner = batch.learner_index[batch.card_index]
            row_item = batch.item_index[batch.card_index]
            outcome_log_odds = np.where(batch.is_passed, log_odds, -log_odds)
            np.add.at(log_likelihood, row_learner, batch.is_tested * log_expit(outcome_log_odds))
            pass_count += np.bincount(row_learner, batch.is_tested & batch.is_passed, learner_count)
            failure_count += np.bincount(row_learner, batch.is_tested & ~batch.is_passed, learner_count)
            residual = batch.is_tested * (batch.is_passed - probability)
            np.add.at(difficulty_score, row_item, residual * jacobian[-1])

            # The Bernoulli information is J' diag(p (1 - p)) J, so each row is scaled by sqrt(p (1 - p)).
            jacobian *= np.sqrt(batch.is_tested * probability * (1 - probability))
            parameter_jacobian = jacobian[:-1]
            difficulty_jacobian = jacobian[-1]
            _add_outer_products(learner_information, row_learner, parameter_jacobian.T)
            np.add.at(item_information, row_item, difficulty_jacobian**2)
            cross_information[:, batch.card_slice] = [
                np.bincount(batch.card_index, derivative * difficulty_jacobian)
                for derivative in parameter_jacobian
            ]
        return LikelihoodStatistics(
            learner_information=learner_information,
            item_information=item_information,
            cross_information=cross_information,
            difficulty_score=difficulty_score,
            log_likelihood=log_likelihood,
            pass_count=pass_count,
            failure_count=failure_count,
        )


def _add_outer_products(totals: FloatArray, group_index: IntArray, vectors: FloatArray) -> None:
    """Add the outer product of each row of `vectors` with itself to its group's matrix in `totals`."""
    for total, row_indices in zip(totals, group_indices(group_index, len(totals)), strict=True):
        group_vectors = vectors[row_indices]
        total += group_vectors.T @ group_vectors


class LogOddsOp(Op):  # type: ignore[misc]
    """A differentiable PyTensor `Op` whose inputs are the fields of `LogOddsInputs`.

    Its first output is the log odds of each answer. Its second output passes the states of the forward pass
    to the gradient, which would otherwise have to replay them.
    """

    def __init__(self, evaluator: LogOddsEvaluator) -> None:
        self.evaluator = evaluator

    def make_node(self, *inputs: Array) -> Any:
        """Create the graph node that applies this `Op` to `inputs`."""
        return Apply(self, inputs, [pt.dvector(), create_opaque_variable()])

    def perform(self, node: Any, inputs: Any, output_storage: Any) -> None:
        """Evaluate both outputs into `output_storage`."""
        output_storage[0][0], output_storage[1][0] = self.evaluator.compute_log_odds(LogOddsInputs(*inputs))

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> Any:
        """Build the gradients of the inputs. The perturbations are constants and have none."""
        gradients = _LogOddsGradientOp(self.evaluator)(*inputs, outputs[1], cotangents[0])
        undefined_gradients = [pytensor.gradient.grad_not_implemented(self, 2, value) for value in inputs[2:]]
        return [*gradients, *undefined_gradients]


class _LogOddsGradientOp(Op):  # type: ignore[misc]
    """The pullback of `LogOddsOp`. Its inputs are those of that `Op`, its states, and the cotangent."""

    def __init__(self, evaluator: LogOddsEvaluator) -> None:
        self._evaluator = evaluator

    def make_node(self, *inputs: Array) -> Any:
        return Apply(self, inputs, [inputs[0].type(), inputs[1].type()])

    def perform(self, node: Any, inputs: Any, output_storage: Any) -> None:
        *log_odds_inputs, batch_states, weights = inputs
        output_storage[0][0], output_storage[1][0] = self._evaluator.compute_gradient(
            LogOddsInputs(*log_odds_inputs), batch_states, weights
        )
