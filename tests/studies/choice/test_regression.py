import subprocess

import numpy as np
import pandas as pd
import pytest

from harness.choices import simulate
from tests.needs import program, shared
from wordsight.errors import InvalidInput
from wordsight.studies.choice.regression import Fit
from wordsight.studies.choice.terms import (
    Choices,
    categorical,
    continuous,
    eliminate,
    interaction,
    regress,
)

GLMER = """
suppressMessages(library(lme4))
arguments <- commandArgs(TRUE)
trials <- read.csv(arguments[1], stringsAsFactors = TRUE)
control <- glmerControl(optimizer = "bobyqa", tolPwrss = 1e-11)
model <- glmer(as.formula(arguments[2]), trials, binomial, control = control)
fixed <- var(as.vector(getME(model, "X") %*% fixef(model)))
random <- sum(unlist(VarCorr(model)))
explained <- c(fixed, fixed + random) / (fixed + random + pi^2 / 3)
cat(format(c(-2 * logLik(model), explained, fixef(model), sqrt(diag(vcov(model)))), digits = 12))
"""


def assert_agrees_with_lme4(fit, table, formula, folder):
    (folder / "fit.R").write_text(GLMER)
    command = [program("Rscript"), folder / "fit.R", table, formula]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    deviance, marginal, conditional, *rest = map(float, printed.split())
    estimates, errors = np.split(np.array(rest), 2)
    assert fit.deviance == pytest.approx(deviance, abs=0.01)
    assert np.abs((fit.estimates - estimates) / errors).max() < 0.01
    assert fit.errors == pytest.approx(errors, rel=0.01)
    assert fit.explained.marginal == pytest.approx(marginal, abs=0.001)
    assert fit.explained.conditional == pytest.approx(conditional, abs=0.001)


def verbal_aggression(rows):
    columns = [
        rows.Gender == "M",
        rows.btype == "scold",
        rows.btype == "shout",
        rows.situ == "self",
    ]
    design = np.column_stack([np.ones(len(rows)), rows.Anger, *columns])
    return Fit(rows.r2 == "Y", design, rows.id, rows["item"])


def test_the_fit_has_the_deviance_that_lme4_publishes():
    assert round(verbal_aggression(pd.read_csv(shared("VerbAgg.csv"))).deviance, 2) == 8151.40


def test_the_fit_agrees_with_lme4_on_its_own_example(tmp_path):
    rows = pd.read_csv(shared("VerbAgg.csv")).query("id <= 50")  # R is slow on all 316 people
    rows.to_csv(tmp_path / "rows.csv")
    formula = "r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item)"
    assert_agrees_with_lme4(verbal_aggression(rows), tmp_path / "rows.csv", formula, tmp_path)


def test_the_fit_agrees_with_lme4_on_simulated_choices(tmp_path):
    (concreteness, similarity, _), choices = simulate(seed=1, items=60, participants=15, lists=1)
    # lme4's standard errors go astray on a predictor with a small range.
    similarity = continuous("mean_similarity", 50 * similarity.columns["mean_similarity"])
    terms = [concreteness, similarity, interaction(concreteness, similarity)]
    fit = regress(terms, choices).fit
    columns = {term.name: term.columns[term.name][choices.item] for term in terms[:2]}
    pd.DataFrame({**choices._asdict(), **columns}).to_csv(tmp_path / "trials.csv")
    formula = "chose_prediction ~ concreteness * mean_similarity + (1 | participant) + (1 | item)"
    assert_agrees_with_lme4(fit, tmp_path / "trials.csv", formula, tmp_path)


def test_the_papers_third_experiment_is_recovered_from_simulated_choices():
    model, dropped, _, overall = eliminate(*simulate(seed=0))
    assert model.coefficients == ["intercept", "concreteness"]
    assert [test.term for test in dropped] == ["concreteness × mean_similarity", "mean_similarity"]
    assert overall.df == 3 and overall.p < 0.05
    assert (np.abs(model.fit.estimates - [0.55, 0.36]) < 2 * model.fit.errors).all()


def factorial(log_odds):
    """Simulated choices for the five cells of the first two experiments."""
    rng = np.random.default_rng(0)
    kinds = np.repeat(["abstract", "abstract", "concrete", "concrete", "concrete"], 12).tolist()
    places = np.repeat(["far", "near", "far", "near", "maximum"], 12).tolist()
    kind = categorical("kind", kinds, ["abstract", "concrete"])
    place = categorical("place", places, ["far", "near", "maximum"])
    participant, item = np.indices((30, 60)).reshape(2, -1)
    chose = np.repeat(log_odds, 12)[item] + rng.logistic(size=len(item)) > 0
    return [kind, place, interaction(kind, place)], Choices(chose, participant, item)


def test_the_missing_cell_leaves_the_interaction_one_degree_of_freedom():
    model, dropped, kept, _ = eliminate(*factorial([0, 1, 1, 2, 2.5]))
    assert [(test.term, test.df) for test in dropped] == [("kind × place", 1)]
    assert [(test.term, test.df) for test in kept] == [("kind", 1), ("place", 2)]
    assert model.fit.estimates == pytest.approx([0, 1, 1, 1.5], abs=0.45)
    assert np.isfinite(model.fit.errors).all()


def test_main_effects_stay_while_their_interaction_does():
    model, _, kept, _ = eliminate(*factorial([1, -1, -1, 1, 0]))
    assert [term.name for term in model.terms] == ["kind", "place", "kind × place"]
    assert [test.term for test in kept] == ["kind × place"]


def test_with_no_effects_only_the_intercept_is_left():
    model = eliminate(*factorial([1.38] * 5)).model
    assert model.coefficients == ["intercept"]
    assert model.fit.explained.marginal == pytest.approx(0)


def test_too_few_words_are_refused():
    participant, item = np.indices((10, 2)).reshape(2, -1)
    with pytest.raises(InvalidInput, match="2 answered words are too few"):
        regress([continuous("rating", [1, 2])], Choices(participant > 3, participant, item))
