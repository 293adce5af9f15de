// The review page's script. `runs` come blinded, and each material is saved just as it came.

const ANSWERS = ["met", "not met", "cannot tell"];
const NAME = "burden.review.1.name";
const MOST_OPEN_LINES = 200;
const byId = (id) => document.getElementById(id);
const runs = JSON.parse(byId("data").textContent);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// Marks. Each has its own key in storage, so that other tabs and later pages of the same runs share it.

const marks = new Map();
for (const run of runs) {
  run.marks = run.sentences.map((sentence, row) => {
    const mark = { key: `burden.review.1.${run.digest}.${JSON.stringify(sentence)}`, run, row, sentence };
    marks.set(mark.key, mark);
    return mark;
  });
}
let current = runs[0].marks[0];
let unsaved = false;

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    byId("unkept").hidden = false;
  }
}

function restore() {
  byId("name").value = withStorage((storage) => storage.getItem(NAME)) ?? "";
  for (const mark of marks.values()) {
    const kept = withStorage((storage) => JSON.parse(storage.getItem(mark.key)));
    mark.answer = ANSWERS.includes(kept?.answer) ? kept.answer : "";
    mark.note = kept?.note ?? "";
  }
}

function keep(mark, { answer = mark.answer, note = mark.note }) {
  Object.assign(mark, { answer, note });
  unsaved = true;
  say("");
  withStorage((storage) =>
    answer || note ? storage.setItem(mark.key, JSON.stringify({ answer, note })) : storage.removeItem(mark.key),
  );
}

function keepName(name) {
  say("");
  withStorage((storage) => storage.setItem(NAME, name));
}

// Drawing. A run's text only ever becomes a text node, with what would be invisible spelled out.

function spelledOut(text) {
  return text.replaceAll("\r\n", "\n").replace(/(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => {
    const code = character.codePointAt(0).toString(16);
    const [prefix, width] = code.length > 4 ? ["U", 8] : code.length > 2 ? ["u", 4] : ["x", 2];
    return `\\${prefix}${code.padStart(width, "0")}`;
  });
}

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: spelledOut(text) });
}

function say(text, tone = "plain") {
  Object.assign(byId("message"), { textContent: spelledOut(text), className: tone });
}

function drawRun(run) {
  const { prompt, answer, files = {}, actions = [], leftOut = [] } = run.material;
  const part = (title, nodes) => (nodes.length ? [element("h2", "", title), ...nodes] : []);
  const file = (path) => {
    const lines = files[path].trimEnd().split("\n").length;
    const details = Object.assign(element("details", "card"), { open: lines <= MOST_OPEN_LINES });
    details.append(element("summary", "", path), element("pre", "", files[path]));
    details.firstChild.append(" ", element("small", "", count(lines, "line")));
    return details;
  };
  byId("run").replaceChildren(
    ...part("Prompt", [element("pre", "card prompt", prompt)]),
    ...part("Not shown", leftOut.map((why) => element("p", "caveat", why))),
    ...part("Answer", [element("pre", "card", answer)]),
    ...part("Files made or changed", Object.keys(files).sort().map(file)),
    ...part("What the agent did", actions.map((action) => element("pre", "card", action))),
  );
  byId("run").scrollTo(0, 0);
  byId("sentences").replaceChildren(...run.marks.map(drawSentence));
  const index = runs.indexOf(run);
  byId("runs").selectedIndex = index;
  byId("previous").disabled = index === 0;
  byId("next").disabled = index === runs.length - 1;
  history.replaceState(null, "", `#${run.digest}`);
}

function drawSentence(mark) {
  const item = byId("sentence").content.cloneNode(true);
  const [group, text, note] = item.querySelectorAll("[role=group], p, textarea");
  Object.assign(text, { id: `sentence-${mark.row}`, textContent: spelledOut(mark.sentence) });
  group.setAttribute("aria-labelledby", text.id);
  // Not on a pointer's focus: the notes would move the button from under it, between press and release.
  group.addEventListener("focusin", (event) => event.target.matches(":focus-visible") && select(mark));
  group.addEventListener("click", (event) => {
    if (event.target.matches("button")) keep(mark, { answer: event.target.value });
    select(mark);
  });
  note.addEventListener("input", () => keep(mark, { note: note.value }));
  return item;
}

const groups = () => byId("sentences").querySelectorAll("[role=group]");
const marked = (some) => some.filter((mark) => mark.answer);

function drawMarks() {
  groups().forEach((group, row) => {
    const mark = current.run.marks[row];
    const note = group.querySelector("textarea");
    group.ariaCurrent = mark === current;
    group.ariaDescription = mark.answer || "unmarked";
    for (const button of group.querySelectorAll("button")) button.ariaPressed = button.value === mark.answer;
    if (note.value !== mark.note) note.value = mark.note;
  });
  runs.forEach((run, index) => {
    const done = marked(run.marks).length;
    const state = done === run.marks.length ? " · done ✓" : done ? ` · ${done} of ${run.marks.length} marked` : "";
    const text = `Run ${index + 1} of ${runs.length}${state}`;
    if (run.option.text !== text) run.option.text = text;
  });
  const done = marked([...marks.values()]).length;
  Object.assign(byId("progress"), { max: marks.size, value: done });
  byId("count").textContent = `${done.toLocaleString("en")} of ${count(marks.size, "sentence")} marked`;
  byId("onward").textContent = done < marks.size ? "Next unmarked" : "All marked. Save labels";
}

// Moving and marking.

function select(mark) {
  const previous = current;
  current = mark;
  if (mark.run !== previous.run) drawRun(mark.run);
  drawMarks();
}

function goTo(mark) {
  if (!mark) return;
  const isOtherRun = mark.run !== current.run;
  select(mark);
  groups()[mark.row].focus();
  // On a narrow screen the sentences are below the run, which is to be read first.
  if (isOtherRun) scrollTo(0, 0);
}

const stepRun = (by) => goTo(runs[runs.indexOf(current.run) + by]?.marks[0]);
const stepSentence = (by) => goTo(current.run.marks[current.row + by]);

function nextUnmarked() {
  const all = [...marks.values()];
  const after = all.indexOf(current) + 1;
  return [...all.slice(after), ...all.slice(0, after)].find((mark) => !mark.answer);
}

function answer(value) {
  keep(current, { answer: value });
  drawMarks();
  if (!value) return;
  // It stops at a run's end, so that one key too many cannot mark a run that was not read.
  if (current === current.run.marks.at(-1)) byId("onward").focus();
  else stepSentence(1);
}

// The labels file.

function save() {
  const name = byId("name").value.trim().toWellFormed();
  if (!name) {
    say("Give your name first. Labels say who made them.", "unsure");
    return byId("name").focus();
  }
  const items = runs
    .map((run) => ({
      material: run.material,
      labels: marked(run.marks).map(({ sentence, answer, note }) => ({
        sentence,
        answer,
        note: note.toWellFormed() || undefined,
      })),
    }))
    .filter((item) => item.labels.length);
  if (!items.length) return say("Mark a sentence first.", "unsure");
  const text = JSON.stringify({ labelsVersion: 1, labeller: { kind: "person", name }, items }, null, 2) + "\n";
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: "labels.json" }).click();
  unsaved = false;
  const left = [...marks.values()].filter((mark) => !mark.answer);
  const rest = left.length ? ` Not in it: ${count(left.length, "unmarked sentence")}.` : "";
  const sent = `Sent ${count(marks.size - left.length, "label")} to your downloads, as the newest labels.json`;
  say(`${sent} (the browser may number it).${rest}`, "good");
}

/** Equal for the same material, whatever its keys' order, and whether or not empty parts are written. */
function identity({ prompt, answer, files = {}, actions = [], leftOut = [] }) {
  return JSON.stringify([prompt, answer, Object.keys(files).sort().map((path) => [path, files[path]]), actions, leftOut]);
}

/** Each label of a file, with the mark that it is about, if that is on this page. Throws on any other file. */
function labelsIn({ labelsVersion, labeller, items }) {
  if (labelsVersion !== 1 || !labeller.name.trim()) throw new TypeError();
  const here = new Map(runs.map((run) => [identity(run.material), run.marks]));
  return items.flatMap(({ material, labels }) => {
    const candidates = here.get(identity(material));
    return labels.map(({ sentence, answer, note = "" }) => {
      if (!ANSWERS.includes(answer) || typeof note !== "string") throw new TypeError();
      return { mark: candidates?.find((mark) => mark.sentence === sentence), answer, note };
    });
  });
}

async function load(file) {
  let saved, labels;
  try {
    saved = JSON.parse(await file.text());
    labels = labelsIn(saved);
  } catch {
    return say(`${file.name} is not a labels file of version 1. Load one that this page saved.`, "bad");
  }
  // What is loaded is saved again as this person's own.
  const { kind, name } = saved.labeller;
  const own = byId("name").value.trim();
  if (kind !== "person") return say(`${file.name} holds a model's labels, which cannot become a person's.`, "bad");
  if (own && own !== name.trim()) {
    return say(`${file.name} holds the labels of ${name}. If that is you, give that name and load it again.`, "bad");
  }
  const found = labels.filter(({ mark }) => mark);
  const differing = found.filter(({ mark, answer }) => mark.answer && mark.answer !== answer).length;
  if (differing && !confirm(`The file differs from your marks on ${count(differing, "sentence")}. Replace them?`)) {
    return say("Nothing was loaded.");
  }
  for (const { mark, answer, note } of found) keep(mark, { answer, note: note || mark.note });
  keepName((byId("name").value = name));
  goTo(runs.flatMap((run) => run.marks).find((mark) => !mark.answer) ?? current);
  const others = labels.length - found.length;
  const rest = ` Keep that file: it has ${count(others, "more label")}, for runs or sentences that are not on this page.`;
  say(`Loaded ${count(found.length, "label")}.${others ? rest : ""}`, others ? "unsure" : "good");
}

function forget() {
  if (!confirm("Clear your name, and every mark and note on this page? Saved files stay as they are.")) return;
  for (const mark of marks.values()) keep(mark, { answer: "", note: "" });
  keepName((byId("name").value = ""));
  goTo(runs[0].marks[0]);
  say("Cleared.");
}

// Keys and buttons.

const KEYS = {
  1: () => answer("met"),
  2: () => answer("not met"),
  3: () => answer("cannot tell"),
  0: () => answer(""),
  j: () => stepSentence(1),
  k: () => stepSentence(-1),
  arrowleft: () => stepRun(-1),
  arrowright: () => stepRun(1),
  u: () => goTo(nextUnmarked()),
  n: () => groups()[current.row].querySelector("textarea").focus(),
  s: save,
};
const SCROLLS = { arrowdown: 0.1, arrowup: -0.1, pagedown: 0.9, pageup: -0.9 };

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const key = event.key?.toLowerCase();
  const run = byId("run");
  if (event.target.matches("input, textarea")) {
    if (key !== "escape" && (key !== "enter" || event.shiftKey)) return;
    goTo(current);
  } else if (Object.hasOwn(KEYS, key)) {
    if (!event.repeat || key.startsWith("arrow")) KEYS[key]();
  } else if (Object.hasOwn(SCROLLS, key) && !event.target.matches("select") && run.scrollHeight > run.clientHeight) {
    run.scrollBy(0, SCROLLS[key] * run.clientHeight);
  } else return;
  event.preventDefault();
});
byId("previous").onclick = () => stepRun(-1);
byId("next").onclick = () => stepRun(1);
byId("runs").onchange = (event) => select(runs[event.target.selectedIndex].marks[0]);
byId("onward").onclick = () => (nextUnmarked() ? goTo(nextUnmarked()) : save());
byId("name").oninput = (event) => keepName(event.target.value);
byId("save").onclick = save;
byId("forget").onclick = forget;
byId("load").onclick = () => byId("file").click();
byId("file").onchange = async ({ target }) => {
  if (target.files.length) await load(target.files[0]);
  target.value = "";
};
addEventListener("storage", () => {
  if (!byId("unkept").hidden) return; // What could not be stored is only here.
  restore();
  drawMarks();
});
addEventListener("beforeunload", (event) => unsaved && !byId("unkept").hidden && event.preventDefault());

for (const [prompt, same] of Map.groupBy(runs, (run) => run.material.prompt)) {
  const group = Object.assign(document.createElement("optgroup"), { label: spelledOut(prompt.slice(0, 60)) });
  group.append(...same.map((run) => (run.option = new Option())));
  byId("runs").append(group);
}
restore();
keepName(byId("name").value); // Shows at once whether storage can be written.
const unfinished = runs.find((run) => marked(run.marks).length < run.marks.length);
const opened = runs.find((run) => location.hash === `#${run.digest}`) ?? unfinished ?? runs[0];
current = opened.marks.find((mark) => !mark.answer) ?? opened.marks[0];
drawRun(opened);
drawMarks();
groups()[current.row].focus({ preventScroll: true });
