"""How well the choice study's analysis recovers simulated effects, and its false positives."""

import argparse

import numpy as np

from harness.choices import INTERCEPT, SLOPE, simulate
from wordsight.studies.choice.terms import (
    ALPHA,
    eliminate,
    regress,
)


def recovery(runs, size):
    rows = []
    for seed in range(runs):
        terms, choices = simulate(seed=seed, **size)
        fit = regress(terms[:1], choices).fit
        covered = np.abs(fit.estimates - [INTERCEPT, SLOPE]) < 1.96 * fit.errors
        rows.append([*fit.estimates, *covered, fit.explained.marginal, fit.explained.conditional])
    mean, error = np.mean(rows, axis=0), np.std(rows, axis=0) / runs**0.5
    print(f"{runs} simulated studies with intercept {INTERCEPT} and concreteness {SLOPE}")
    for column, name in enumerate(["intercept", "concreteness"]):
        print(
            f"  {name}: mean {mean[column]:.3f} ± {error[column]:.3f}, "
            f"95% interval covers the truth in {mean[column + 2]:.1%}"
        )
    print(f"  mean R²: marginal {mean[4]:.2f}, conditional {mean[5]:.2f}", flush=True)


def false_alarms(runs, size):
    found = dict.fromkeys(["concreteness", "mean_similarity", "concreteness × mean_similarity"], 0)
    anything = overall = 0
    for seed in range(runs):
        result = eliminate(*simulate(seed=10**6 + seed, slope=0, **size))
        anything += bool(result.kept)
        overall += result.overall.p < ALPHA
        for test in result.kept:
            found[test.term] += 1
    print(f"{runs} simulated studies with no effect")
    for name, count in (found | {"any of these": anything, "all terms together": overall}).items():
        print(f"  {name}: found in {count} ({count / runs:.1%})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="studies with the paper's effect")
    parser.add_argument("--null-runs", type=int, default=1000, help="studies with no effect")
    parser.add_argument("--null-items", type=int, default=115)
    parser.add_argument("--null-participants", type=int, default=24)
    options = parser.parse_args()
    recovery(options.runs, {})
    size = {"items": options.null_items, "participants": options.null_participants, "lists": 1}
    false_alarms(options.null_runs, size)


if __name__ == "__main__":
    main()
