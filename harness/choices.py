"""Simulated answers to the choice study."""

import numpy as np

from wordsight.studies.choice.terms import Choices, continuous, interaction

INTERCEPT, SLOPE = 0.55, 0.36
# The paper gives no variances. With these, the two R² come near its 0.02 and 0.48.
ITEM_VARIANCE, PARTICIPANT_VARIANCE = 2.7, 0.2


def simulate(*, seed, slope=SLOPE, items=371, participants=162, lists=3):
    """Terms and simulated choices, by default with the size and values of Experiment 3."""
    rng = np.random.default_rng(seed)
    concreteness = continuous("concreteness", rng.uniform(1.5, 5, items))
    similarity = continuous("mean_similarity", rng.uniform(0.04, 0.1, items))
    participant, item = np.indices((participants, items)).reshape(2, -1)
    shown = participant % lists == item % lists
    participant, item = participant[shown], item[shown]
    log_odds = (
        INTERCEPT
        + slope * concreteness.columns["concreteness"][item]
        + rng.normal(0, ITEM_VARIANCE**0.5, items)[item]
        + rng.normal(0, PARTICIPANT_VARIANCE**0.5, participants)[participant]
    )
    choices = Choices(log_odds + rng.logistic(size=len(item)) > 0, participant, item)
    return [concreteness, similarity, interaction(concreteness, similarity)], choices
