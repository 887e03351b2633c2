"""Logistic regression with crossed random intercepts for participants and items.

The fit is by the Laplace approximation, as in lme4's `glmer`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordsight.errors import MissingExtra

Numbers: TypeAlias = NDArray[np.float64]

LOGISTIC_VARIANCE = np.pi**2 / 3


class Fit:
    """logit P(outcome) = design @ estimates + participant's intercept + item's intercept.

    `design` is (n_trials, n_coefficients), of full rank, with ones in its first column.
    """

    def __init__(
        self, outcome: ArrayLike, design: Numbers, participants: ArrayLike, items: ArrayLike
    ) -> None:
        self._outcome = np.asarray(outcome, dtype=np.float64)
        # Predictors differ in scale by a hundredfold, so the optimiser gets orthonormal columns.
        triangle = np.linalg.qr(design, mode="r") / np.sqrt(len(design))
        self._unwhiten = np.linalg.inv(triangle * np.sign(np.diag(triangle))[:, None])
        self._white = design @ self._unwhiten
        self._white[:, 0] = 1.0
        groups = [np.unique(each, return_inverse=True)[1] for each in (participants, items)]
        self._model = _gpboost().GPModel(
            group_data=np.column_stack(groups),
            likelihood="bernoulli_logit",
            # The default for crossed effects is stochastic: too rough to compare two deviances.
            matrix_inversion_method="cholesky",
            num_parallel_threads=1,
        )
        search = {"delta_rel_conv": 1e-9, "max_num_restarts_lbfgs": 3}
        self._model.fit(y=self._outcome, X=self._white, params=search)
        self._weights = self._model.get_coef(format_pandas=False)
        self._variances = self._model.get_cov_pars(format_pandas=False)
        self.deviance = 2 * float(self._model.get_current_neg_log_likelihood())
        self.estimates: Numbers = self._unwhiten @ self._weights
        self.participant_variance, self.item_variance = map(float, self._variances)

    @cached_property
    def covariance(self) -> Numbers:
        """The estimates' covariance, from the Hessian in them and the two standard deviations."""
        count = len(self._weights)

        def cost(point: Numbers) -> float:
            variances = np.maximum(point[count:] ** 2, 1e-10)
            return self._model.neg_log_likelihood(
                variances, self._outcome, self._white @ point[:count]
            )

        curvature = _hessian(cost, np.concatenate([self._weights, np.sqrt(self._variances)]))
        if np.linalg.eigvalsh(curvature)[0] <= 0:  # a variance sits at zero: hold both fixed
            curvature = curvature[:count, :count]
        return self._unwhiten @ np.linalg.inv(curvature)[:count, :count] @ self._unwhiten.T

    @property
    def errors(self) -> Numbers:
        return np.sqrt(np.diag(self.covariance))

    @property
    def explained(self) -> "Explained":
        fixed = float(np.var(self._white @ self._weights, ddof=1))
        random = self.participant_variance + self.item_variance
        total = fixed + random + LOGISTIC_VARIANCE
        return Explained(fixed / total, (fixed + random) / total)


@dataclass(frozen=True)
class Explained:
    """Nakagawa and Schielzeth's R² on the logit scale: the "theoretical" row of R's MuMIn."""

    marginal: float
    conditional: float


def _hessian(cost: Callable[[Numbers], float], point: Numbers, step: float = 0.02) -> Numbers:
    """By central differences. gpboost gives no covariances, which Figure 4's band needs."""
    steps = step * np.eye(len(point))
    hessian = np.empty_like(steps)
    for i, j in combinations_with_replacement(range(len(point)), 2):
        along, across = steps[i] + steps[j], steps[i] - steps[j]
        change = cost(point + along) + cost(point - along)
        change -= cost(point + across) + cost(point - across)
        hessian[i, j] = hessian[j, i] = change / (4 * step**2)
    return hessian


def _gpboost() -> Any:
    try:
        import gpboost
    except ImportError:
        raise MissingExtra(
            'The analysis needs gpboost. In Wordsight\'s folder, run: pip install ".[studies]"'
        ) from None
    return gpboost
