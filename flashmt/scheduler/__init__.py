"""One learner's scheduling: deck options, cached memory states, the plan, the queue and answering."""
