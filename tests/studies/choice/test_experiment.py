import json
import mimetypes
from urllib.parse import urlsplit

import pandas as pd
import pytest

from wordsight.errors import InvalidInput, NotFound
from wordsight.studies.choice.analysis import analyse_answers
from wordsight.studies.choice.answers import read_runs
from wordsight.studies.choice.experiment import export_experiment, read_keys
from wordsight.tables import write_rows

MARKUP = "<img src=x onerror=alert(1)>"
WORDS = ["jealousy", MARKUP, "=1+1", "café", "luck", "time"]

# The four calls of jatos.js that the experiment makes. No JATOS server runs here.
JATOS = """
var jatos = {
  workerId: 7,
  urlQueryParameters: { PROLIFIC_PID: "abc" },
  submitted: [],
  onLoad: (start) => setTimeout(start),
  submitResultData: async (text) => void jatos.submitted.push(text),
  endStudy: () => (document.title = "ended"),
};
"""

SEES_GREEN = """() => {
  const canvas = document.createElement("canvas").getContext("2d");
  canvas.drawImage(document.querySelector(".pair img"), 0, 0);
  const [red, green] = canvas.getImageData(4, 4, 1, 1).data;
  return green > red;
}"""


def take_part(page, trials, choose):
    """Answer that many trials. Return each one's word and its left picture."""
    page.get_by_role("button", name="I agree").click()
    page.get_by_role("button", name="Start").click()
    shown = []
    for position in range(trials):
        page.wait_for_selector(f"progress[value='{position}']")
        left = page.locator(".pair img").first.get_attribute("src").removeprefix("pictures/")
        shown.append((page.inner_text(".word"), left))
        page.get_by_role("button", name=choose(left)).dblclick()
    return shown


def start_page(study, query):
    return (study.experiment / "index.html").as_uri() + query


def test_chromium_completes_the_experiment_offline_and_its_file_is_analysed(make_study, page):
    study = make_study(WORDS, lists=2)
    ((_, trials),) = read_keys(study).items()
    targets = {trial.target for trial in trials}
    requested = []
    page.context.set_offline(True)
    page.on("request", lambda request: requested.append(request.url))
    page.goto(start_page(study, "?participant=%3DA1&list=1"))
    with page.expect_download() as saved:
        shown = take_part(page, 13, lambda left: "Left" if left in targets else "Right")
    saved.value.save_as(study.answers / saved.value.suggested_filename)

    words = [word for word, _ in shown]
    assert sorted(words) == sorted(["JEALOUSY", "=1+1", "LUCK", *(f"CATCH{n}" for n in range(10))])
    assert words != [trial.word.upper() for trial in trials if trial.list != "2"]
    assert {left in targets for _, left in shown} == {True, False}
    assert all(url.startswith(("file:", "blob:", "data:")) for url in requested)
    analyse_answers(study, [study.answers])
    tidy = pd.read_csv(study.analysis / "trials.csv")
    assert tidy.chose_prediction.tolist() == [1, 1, 1]
    assert set(tidy.participant) == {"'=A1"}


@pytest.mark.slow
def test_under_jatos_the_answers_are_submitted_and_markup_stays_text(make_study, page):
    study = make_study([MARKUP])

    def serve(route):
        name = urlsplit(route.request.url).path.removeprefix("/publix/1/2/")
        if name == "jatos.js":
            return route.fulfill(body=JATOS, content_type="text/javascript")
        file = study.experiment / ("index.html" if name == "start" else name)
        return route.fulfill(path=file, content_type=mimetypes.guess_type(file)[0])

    page.route("**/*", serve)
    page.goto("http://127.0.0.1/publix/1/2/start")
    shown = take_part(page, 11, lambda left: "Left" if page.evaluate(SEES_GREEN) else "Right")
    page.get_by_role("button", name="Finish").click()
    assert MARKUP.upper() in dict(shown)
    assert page.title() == "ended"
    submitted = page.evaluate("jatos.submitted")
    (study.answers / "abandoned.txt").write_text(submitted[0])
    (study.answers / "complete.txt").write_text(submitted[-1])
    (run,), (excluded,) = read_runs([study.answers], read_keys(study))
    assert run.participant == "abc"
    assert all(row["chosen"] == trial.target for trial, row in run.answers)
    assert excluded.reason == "unfinished: 1 of 11 trials"


@pytest.mark.slow
def test_order_and_sides_follow_from_the_participants_id(make_study, page):
    study = make_study(WORDS)
    page.on("dialog", lambda dialog: dialog.accept())
    runs = []
    for participant in "aab":
        page.goto(start_page(study, f"?participant={participant}"))
        runs.append(take_part(page, 2, lambda left: "Left"))
    assert runs[0] == runs[1] != runs[2]


def test_without_consent_nothing_is_shown_and_a_wrong_list_is_refused(make_study, page):
    study = make_study(WORDS)
    page.goto(start_page(study, ""))
    page.wait_for_selector("button")
    assert page.inner_text("main").startswith("Words and pictures")
    page.get_by_role("button", name="I do not agree").click()
    page.wait_for_selector("text=You have not taken part")
    page.goto(start_page(study, "?list=<b>9"))
    assert "asks for list <b>9" in page.inner_text("main")


def test_nothing_public_tells_which_picture_is_the_prediction(make_study):
    study = make_study([f"word{n}" for n in range(30)])
    ((_, trials),) = read_keys(study).items()
    script = (study.experiment / "trials.js").read_text()
    public = json.loads(script.removeprefix("const STUDY = ").rstrip(";\n"))
    targets = {trial.target for trial in trials}
    assert 10 < sum(trial["pictures"][0] in targets for trial in public["trials"]) < 30
    assert {key for trial in public["trials"] for key in trial} == {"word", "list", "pictures"}
    assert len(list((study.experiment / "pictures").iterdir())) == 2 * len(trials)


def test_exporting_again_takes_in_edits_and_keeps_them(make_study, settings):
    study = make_study(WORDS)
    before = (study.experiment / "trials.js").read_text()
    export_experiment(study, settings)
    assert (study.experiment / "trials.js").read_text() == before
    (study.pages / "consent.html").write_text("<p>Our own terms</p>")
    (study.experiment / "experiment.css").write_text("body { color: navy }")
    write_rows(study.catch_file, [study.catch_trials()[0] | {"word": "grass"}])
    export_experiment(study, settings)
    after = (study.experiment / "trials.js").read_text()
    assert "Our own terms" in after and "grass" in after and "catch1" not in after
    assert "navy" in (study.experiment / "experiment.css").read_text()
    assert len(list((study.experiment / "pictures").iterdir())) == 2 * (len(WORDS) + 1)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"wrong": "nowhere.jpg"}, NotFound, "nowhere.jpg, a picture for 'catch0'"),
        ({"wrong": "items.csv"}, InvalidInput, "items.csv, a picture for 'catch0'"),
        ({"wrong": "pictures/good.png"}, InvalidInput, "are the same"),
        ({"wrong": ""}, InvalidInput, 'an empty "wrong" cell'),
    ],
)
def test_a_bad_catch_trial_is_named(make_study, settings, change, error, message):
    study = make_study(WORDS[:1])
    write_rows(study.catch_file, [study.catch_trials()[0] | change])
    with pytest.raises(error, match=message):
        export_experiment(study, settings)
