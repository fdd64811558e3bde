"""Optimal control of review times, as pure functions of arrays.

- Inputs: `inputs` (cards, goals and budget) and `learner_model` (transitions and review costs).
- Long-term policy: `solver` computes a `policy` on a `grid` for a range of prices of time, and `solution`
  reuses it while its inputs are unchanged.
- Exam policy: `exam` solves the finite-horizon problem at given daily prices.
- Goals: `pricing` converts each goal to an `allocation`, using `tradeoff` or, for an exam, `exam_pricing`.
- Daily scheduling: `selection`, `repeats`, `load_balancer` and `cold_start`.
- Forecasts and explanations: `simulator` and `card_metrics`.
- Independent of the policy: `placement` and `lesson`.

Only `solver`, `exam` and `exam_pricing` need SciPy. Other modules import them lazily, for a fast first card.
"""
