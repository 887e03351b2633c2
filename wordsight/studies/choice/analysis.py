"""`study analyse`: from participants' files to the paper's tables and figures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import norm

from wordsight.errors import InvalidInput
from wordsight.studies.choice import figures
from wordsight.studies.choice.answers import Exclusion, Run, read_runs, screen
from wordsight.studies.choice.cells import Record
from wordsight.studies.choice.experiment import read_keys
from wordsight.studies.choice.folder import Study
from wordsight.studies.choice.predictors import Predictors
from wordsight.studies.choice.summary import Summary
from wordsight.studies.choice.terms import Choices, Regression, continuous, eliminate, regress
from wordsight.tables import write_rows

Row = dict[str, Any]

# Every file that an analysis can write. All are deleted first, so that none is left from before.
OUTPUTS = (
    *("report.html", "trials.csv", "excluded.csv", "table-2.csv"),
    *(f"figure-{number}.{kind}" for number in (2, 4) for kind in ("png", "pdf")),
)


def analyse_answers(
    study: Study,
    sources: Sequence[Path],
    *,
    exclude: Sequence[str] = (),
    covariates: Sequence[str] = (),
) -> Summary:
    origin = study.origin()
    summary = Summary("Results of a two-picture choice study")
    summary.say(f"Design: {origin.design}. Recipe: {origin.recipe}. Bundle: {origin.version}.")
    runs, excluded = _participants(study, sources, exclude, summary)
    items, trials = _trials(study, runs, summary)
    predictors = Predictors(items, origin.design, covariates) if trials else None

    for name in OUTPUTS:
        (study.analysis / name).unlink(missing_ok=True)
    if excluded:
        write_rows(study.analysis / "excluded.csv", [each._asdict() for each in excluded])
    if predictors:
        choices = _tidy(study, items, trials, predictors)
        summary.say(
            f"The prediction was chosen in {choices.chose_prediction.mean():.1%} of "
            f"{len(trials):,} trials on {len(items):,} words."
        )
        _results(study, predictors, choices, summary)
    summary.report.write(study.analysis / "report.html")
    return summary


def _participants(
    study: Study, sources: Sequence[Path], named: Sequence[str], summary: Summary
) -> tuple[list[Run], list[Exclusion]]:
    finished, passed_over = read_runs(sources, read_keys(study))
    if not finished and not any(each.participant for each in passed_over):
        why = f" One file is {passed_over[0].reason}" if passed_over else ""
        raise InvalidInput(f"There are no answers in {', '.join(map(str, sources))}.{why}")
    everyone = {run.participant.casefold() for run in finished}
    everyone |= {each.participant.casefold() for each in passed_over}
    if unknown := [name for name in named if name.casefold() not in everyone]:
        raise InvalidInput(
            f"{unknown[0]!r} cannot be excluded: no answers carry that id. Check its spelling."
        )
    runs, screened = screen(finished, named)
    excluded = passed_over + screened
    summary.say(f"Participants who finished: {len(finished):,}. Counted: {len(runs):,}.")
    summary.table("Not counted", Exclusion._fields, excluded)
    catches: dict[str, list[bool]] = {}
    for word, correct in (each for run in finished for each in run.catches):
        catches.setdefault(word, []).append(correct)
    summary.table(
        "Catch trials that over a fifth of participants missed: check their pictures",
        ["word", "correct"],
        ([word, f"{sum(a)} of {len(a)}"] for word, a in catches.items() if np.mean(a) < 0.8),
    )
    return runs, excluded


def _trials(study: Study, runs: Sequence[Run], summary: Summary) -> tuple[list[Record], list[Row]]:
    """The items that were answered, and a row for each answer to one of them."""
    items = {item["word"].casefold(): item for item in study.items()}
    answers = [(run, t, row) for run in runs for t, row in run.answers if not t.is_catch]
    answered = {trial.word.casefold() for _, trial, _ in answers}
    if deleted := sorted(answered.difference(items)):
        summary.say(f"Left out, being no longer in items.csv: {', '.join(deleted)}.")
    if len({row["experiment"] for _, _, row in answers}) > 1:
        summary.say("The answers come from several exports, whose pictures may differ.")
    trials = [
        {
            "participant": run.participant,
            "word": items[trial.word.casefold()]["word"],
            "chose_prediction": int(row["chosen"] == trial.target),
            "prediction_side": "left" if row["left"] == trial.target else "right",
            **{name: row[name] for name in ("rt", "trial", "experiment")},
            "list": trial.list,
        }
        for run, trial, row in answers
        if trial.word.casefold() in items
    ]
    return [item for word, item in items.items() if word in answered], trials


def _tidy(study: Study, items: list[Record], trials: list[Row], predictors: Predictors) -> Choices:
    """Write a row for each trial, with its item's columns and the predictors as they are fitted."""
    described: list[Row] = [dict(item) for item in items]
    shifted = {
        f"{term.name}_shifted": term.columns[term.name].round(9).tolist()
        for term in predictors.terms
        if term.minimum is not None
    }
    for name, values in (predictors.factors | shifted).items():
        for item, value in zip(described, values, strict=True):
            item[name] = value
    places = {item["word"]: place for place, item in enumerate(items)}
    item_rows = [places[trial["word"]] for trial in trials]
    rows = [t | described[place] | t for t, place in zip(trials, item_rows, strict=True)]
    write_rows(study.analysis / "trials.csv", rows)
    return Choices(
        np.array([trial["chose_prediction"] for trial in trials], dtype=bool),
        np.unique([trial["participant"] for trial in trials], return_inverse=True)[1],
        np.array(item_rows),
    )


def _results(study: Study, predictors: Predictors, choices: Choices, summary: Summary) -> None:
    shares = choices.shares
    summary.figure(
        figures.conditions({name: shares[rows] for name, rows in predictors.conditions().items()}),
        "Figure 2. Each word's share, and each condition's mean with its 95% interval over words"
        + ("." if predictors.factors else " (conditions by median split, for this figure only).")
        + " The dashed line is chance.",
        study.analysis / "figure-2",
    )
    if predictors.unused:
        summary.say(
            f"Not a predictor, being missing for a word or the same for all: "
            f"{', '.join(predictors.unused)}."
        )
    try:
        model, dropped, kept, overall = eliminate(predictors.terms, choices)
    except InvalidInput as error:
        summary.say(f"No model was fitted. {error}")
        return
    outcomes = {"dropped": dropped, "kept": kept, "": [overall] if overall.df else []}
    summary.table(
        "Likelihood-ratio tests",
        ["term", "χ²", "df", "p", "outcome"],
        (
            [test.term, f"{test.chi_square:.2f}", test.df, _p(test.p), outcome]
            for outcome, tests in outcomes.items()
            for test in tests
        ),
    )
    _final_model(study, model, summary)
    for name, values in list(predictors.measures.items())[:1]:
        fit = regress([continuous(name, values)], choices).fit
        summary.figure(
            figures.slope(name, values, shares, fit),
            f"Figure 4. Each word's share, and the fit of a model with {name} alone, for a typical "
            "word and participant, with its 95% band. The dashed line is chance.",
            study.analysis / "figure-4",
        )


def _final_model(study: Study, model: Regression, summary: Summary) -> None:
    fit = model.fit
    z = fit.estimates / fit.errors
    columns = (model.coefficients, fit.estimates, fit.errors, z, 2 * norm.sf(np.abs(z)))
    rows = list(zip(*columns, strict=True))
    header = ["parameter", "estimate", "standard_error", "z", "p"]
    write_rows(study.analysis / "table-2.csv", [dict(zip(header, r, strict=True)) for r in rows])
    summary.table(
        "Table 2. The final model, in log odds of choosing the prediction",
        ["parameter", "β", "SE", "z", "p"],
        ([name, *(f"{x:.2f}" for x in values), _p(p)] for name, *values, p in rows),
    )
    summary.say(
        f"Marginal R² {fit.explained.marginal:.2f}, conditional R² "
        f"{fit.explained.conditional:.2f}. Variance of words {fit.item_variance:.2f}, "
        f"of participants {fit.participant_variance:.2f}. Deviance {fit.deviance:.2f}."
    )
    zeros = [
        f"{term.name} = {term.reference or format(term.minimum, 'g')}"
        for term in model.terms
        if not term.contains
    ]
    if zeros:
        summary.say(f"The intercept stands for {' and '.join(zeros)}.")


def _p(value: float) -> str:
    return "< .001" if value < 0.001 else f"{value:.3f}".removeprefix("0")
