import { ask } from "./api.js";
import { find, html, number, titled } from "./dom.js";
import * as results from "./results.js";

const MEDIA_TYPES = {
  xlsx: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
  xls: "application/vnd.ms-excel",
  parquet: "application/vnd.apache.parquet",
};

function askForToken() {
  const form = find("#sign-in");
  form.hidden = false;
  form.reset();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      form.hidden = true;
      resolve(form.elements.token.value);
    };
  });
}

function field(column, value, index) {
  const control = column.kind === "text" ? html("textarea", { rows: 4 }) : html("input");
  control.value = typeof value === "number" ? Number(value.toPrecision(10)) : (value ?? "");
  control.dataset.column = column.name;
  const parts = [html("span", {}, titled(column)), control];
  if (column.kind === "number") {
    if (column.low >= 0) control.inputMode = "decimal"; // that keypad has no minus sign
    parts.push(html("small", {}, `${number(column.low, 4)} to ${number(column.high, 4)}`));
  } else if (column.kind === "category") {
    control.setAttribute("list", `levels-${index}`);
    parts.push(html("datalist", { id: `levels-${index}` }, column.levels.map((level) => html("option", {}, level))));
    parts.push(html("small", {}, column.levels.join(", ")));
  }
  return html("label", { class: column.kind }, parts);
}

function addReading(run) {
  const cell = (name) => html("label", {}, html("span", {}, name), html("input", { "data-column": name }));
  find("#readings").append(html("div", { class: "reading-row" }, [run.cycles, ...run.targets.map((t) => t.name)].map(cell)));
}

function valuesIn(parent) {
  const controls = [...parent.querySelectorAll("[data-column]")];
  return Object.fromEntries(controls.map((control) => [control.dataset.column, control.value.trim() || null]));
}

/** Fills a card once `work` is done, unless a newer question has been asked by then. */
async function show(card, work) {
  const turn = (card.turn = Symbol());
  card.ariaBusy = "true";
  const [nodes, problem] = await work.then((found) => [found, ""], (error) => [[], error.message]);
  if (card.turn !== turn) return;
  card.querySelector(".content")?.replaceChildren(...nodes);
  card.querySelector(".problem").textContent = problem;
  card.ariaBusy = "false";
}

async function download(form) {
  const [file] = form.elements.file.files;
  const route = form.elements.route.value;
  const query = new URLSearchParams({ format: "csv" });
  if (route !== "forecast") query.set("model", find("#model").value);
  if (route === "grade" && find("#threshold").value) query.set("threshold", find("#threshold").value);
  const headers = { "Content-Type": MEDIA_TYPES[file.name.split(".").pop().toLowerCase()] ?? "text/csv" };
  const href = URL.createObjectURL(await ask(`${route}?${query}`, { method: "POST", headers, body: file }));
  html("a", { href, download: `${file.name.replace(/\.\w+$/, "")}-${route}.csv` }).click();
  URL.revokeObjectURL(href);
}

function start(run) {
  const isStandard = run.targets.some((target) => ["modulus", "damage", "mass_loss"].includes(target.quantity));
  const errors = run.models[0].scores.map((score) => `${number(score.rmse, 2)} in ${score.target}`);
  const unseen = { mix: "a new mix", source: "a new source", rows: "held-out rows" }[run.holdout];
  find("#about").textContent = `Run ${run.run}. The winner's typical error (RMSE) on ${unseen} is ${errors.join(" and ")}.`;
  find("#simulated").hidden = !run.simulated;
  find("#fields").append(...run.inputs.map((column, index) => field(column, run.example[column.name], index)));
  find("#model").append(...run.models.map((model) => html("option", {}, model.name)));
  find("#early").hidden = !run.cycles;
  find("#grade").hidden = !run.cycles || !run.targets.some((target) => target.quantity);
  find("#threshold-field").hidden = find("#grade").hidden || isStandard;
  find("#threshold-field span").append(` ${titled(run.targets[0])}`);
  find("main").hidden = false;
  if (run.cycles) [1, 2].forEach(() => addReading(run));

  const update = () => {
    const question = {
      mix: valuesIn(find("#fields")),
      readings: [...find("#readings").children].map(valuesIn).filter((row) => Object.values(row).some(Boolean)),
      model: find("#model").value,
      threshold: find("#threshold").value.trim(),
    };
    show(find("#prediction"), results.prediction(run, question));
    if (!find("#grade").hidden) show(find("#grade"), results.grade(run, question, isStandard));
    show(find("#drivers"), results.drivers(run, question));
  };
  find("#add-reading").onclick = () => addReading(run);
  find("#mix").onsubmit = (event) => {
    event.preventDefault();
    update();
    find("#prediction h2").scrollIntoView({ behavior: "smooth", block: "nearest" });
  };
  find("#upload").onsubmit = (event) => {
    event.preventDefault();
    show(event.target, download(event.target));
  };
  update();
}

ask("models", { askForToken }).then(start, (error) => (find("#fatal").textContent = error.message));
