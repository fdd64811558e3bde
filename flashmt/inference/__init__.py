"""The hierarchical model across learners and items, and the evaluation of predictions.

data        `dataset` holds all learners' reviews, and `batches` packs them into columns.
model       `model.build_model` declares the PyMC model from a `distributions.PopulationPrior`. `likelihood`
            and `recurrence` compute its log odds, and `backend` evaluates its graphs with NumPy.
fit         `fit.fit_model` is the entry point. `variational` fits an `approximation` to the `density`,
            `outliers` finds the learners to exclude, and `nuts` is the reference sampler.
evaluation  `backtest` and `baselines` make walk-forward predictions, and `metrics` scores them.
"""
