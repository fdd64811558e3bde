"""The memory model: card states, their replay, and the posterior over one learner's parameters."""
