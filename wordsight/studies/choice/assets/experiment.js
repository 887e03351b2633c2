// The two-picture choice task. STUDY comes from trials.js, which does not say which picture of a
// pair is the prediction.
"use strict";

const COLUMNS = [
  "experiment", "participant", "run", "started", "list",
  "trial", "word", "left", "right", "chosen", "rt",
];
const ID_PARAMETERS = ["participant", "PROLIFIC_PID", "workerId"];
// The pause between trials. It keeps a double click from answering the next trial too.
const GAP_MS = 300;
const SUBMIT_EVERY = 10;

const stage = document.getElementById("stage");
const onJatos = typeof jatos !== "undefined";
const page = (html) => `<div class="page">${html}</div>`;
const address = (picture) => `pictures/${picture}`;

function escaped(text) {
  const holder = document.createElement("span");
  holder.textContent = text;
  return holder.innerHTML;
}

function csv(answers) {
  // A spreadsheet would run a cell that starts like a formula.
  const cell = (value) => `"${String(value).replace(/^[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
  const lines = answers.map((answer) => COLUMNS.map((name) => cell(answer[name])).join(","));
  return [COLUMNS.join(","), ...lines, ""].join("\r\n");
}

function download(name, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  link.download = name;
  link.click();
}

function identify(parameters) {
  const run = Array.from(crypto.getRandomValues(new Uint8Array(6)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");
  const given = ID_PARAMETERS.map((name) => String(parameters[name] ?? "").trim()).find(Boolean);
  const participant = given ?? (onJatos ? `jatos-${jatos.workerId}` : `anonymous-${run}`);
  // The letter keeps a spreadsheet from reading the run as a number.
  return { experiment: STUDY.id, participant, run: `r${run}`, started: new Date().toISOString() };
}

async function preload(trials) {
  const pictures = trials.flatMap((trial) => trial.pictures).map((picture) => {
    const image = new Image();
    image.src = address(picture);
    return new Promise((resolve, reject) => {
      image.onload = () => resolve(image);
      image.onerror = reject;
    });
  });
  return Promise.all(pictures);
}

function textPage(html, choices, more = {}) {
  const type = jsPsychHtmlButtonResponse;
  return { type, stimulus: page(html), choices, button_layout: "flex", ...more };
}

function choicePage(word, [left, right], position, total, record) {
  return {
    type: jsPsychHtmlButtonResponse,
    stimulus: `<h1 class="word">${escaped(word.toUpperCase())}</h1>
      <div class="pair">
        <img src="${address(left)}" alt="Left picture" draggable="false">
        <img src="${address(right)}" alt="Right picture" draggable="false">
      </div>`,
    choices: ["Left picture", "Right picture"],
    prompt: `<progress max="${total}" value="${position}" aria-label="Progress"></progress>`,
    on_finish: ({ response, rt }) =>
      record({ trial: position + 1, word, left, right, chosen: [left, right][response], rt }),
  };
}

async function save(who, answers) {
  let notice = "";
  if (onJatos) {
    try {
      await jatos.submitResultData(csv(answers));
      stage.innerHTML = page(`${STUDY.pages.thanks}<p>Your answers have been sent.</p>
        <button class="jspsych-btn">Finish</button>`);
      stage.querySelector("button.jspsych-btn").onclick = () => jatos.endStudy();
      return;
    } catch {
      notice = "Your answers could not be sent. ";
    }
  }
  const name = `answers-${who.participant.replace(/[^\w-]/g, "_").slice(0, 40)}-${who.run}.csv`;
  stage.innerHTML = page(`${STUDY.pages.thanks}
    <p>${notice}Your browser is saving them as <b>${name}</b>.
    Please send that file to the researcher.</p>
    <button class="jspsych-btn">Save the file again</button>`);
  stage.querySelector("button.jspsych-btn").onclick = () => download(name, csv(answers));
  download(name, csv(answers));
}

async function start(parameters) {
  const jsPsych = initJsPsych({
    display_element: stage,
    default_iti: GAP_MS,
    override_safe_mode: true,
  });
  const random = jsPsych.randomization;
  const who = identify(parameters);
  random.setSeed(`${STUDY.seed}/${who.participant}`);
  const [drawn] = random.sampleWithoutReplacement(STUDY.lists, 1);
  who.list = parameters.list ?? drawn;
  if (!STUDY.lists.includes(who.list)) {
    stage.innerHTML = page(`<p>This link asks for list ${escaped(who.list)}, which the study
      does not have. Please tell the researcher.</p>`);
    return;
  }
  const trials = random.shuffle(STUDY.trials.filter(({ list }) => !list || list === who.list));

  stage.innerHTML = page("<p>Loading the pictures…</p>");
  try {
    window.loadedPictures = await preload(trials); // held, so that they stay in memory
  } catch {
    stage.innerHTML = page("<p>The pictures did not load. Please reload the page.</p>");
    return;
  }
  stage.replaceChildren();

  const answers = [];
  const warn = (event) => event.preventDefault();
  const record = (answer) => {
    answers.push({ ...who, ...answer });
    window.addEventListener("beforeunload", warn);
    if (onJatos && answers.length % SUBMIT_EVERY === 1) {
      // Partial submissions only record an abandoned run. The last one holds every answer.
      Promise.resolve(jatos.submitResultData(csv(answers))).catch(() => {});
    }
  };
  let agreed = false;
  await jsPsych.run([
    textPage(STUDY.pages.consent, ["I agree to take part", "I do not agree"], {
      on_finish: ({ response }) => (agreed = response === 0),
    }),
    {
      conditional_function: () => agreed,
      timeline: [
        textPage(STUDY.pages.instructions, ["Start"]),
        ...trials.map(({ word, pictures }, position) =>
          choicePage(word, random.shuffle(pictures), position, trials.length, record),
        ),
      ],
    },
  ]);
  if (agreed) {
    await save(who, answers);
    window.removeEventListener("beforeunload", warn);
  } else {
    stage.innerHTML = page("<p>You have not taken part. You can close this page.</p>");
    if (onJatos) jatos.abortStudy("No consent");
  }
}

if (onJatos) {
  jatos.onLoad(() => start(jatos.urlQueryParameters));
} else {
  start(Object.fromEntries(new URLSearchParams(location.search)));
}
