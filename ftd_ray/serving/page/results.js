// Each function asks the server one question, and returns the nodes that show the answer.
import { post } from "./api.js";
import { bars, curve, shadedText } from "./charts.js";
import { find, html, number, titled } from "./dom.js";

const STEPS = 40;

const tile = (label, value, note) =>
  html("div", { class: "tile" }, html("span", { class: "quiet" }, label), html("strong", {}, value), html("span", { class: "quiet" }, note ?? ""));

const note = (text) => html("p", { class: "quiet" }, text);

function range(low, high, show = number) {
  return low === null || low === undefined ? "" : `${show(low)} to ${high === null ? "more" : show(high)}`;
}

export async function prediction(run, { mix, readings, model }) {
  const axis = run.inputs.find((column) => column.name === run.cycles);
  const [asked, ...rest] = [mix, ...readings.map((reading) => ({ ...mix, ...reading }))];
  const grid = [];
  if (axis) {
    const last = Math.max(axis.high, ...[asked, ...rest].map((row) => Number(row[axis.name]) || 0));
    const first = run.targets.some((target) => target.quantity) ? 0 : axis.low;
    for (let i = 0; i <= STEPS; i++) grid.push({ ...mix, [axis.name]: first + ((last - first) * i) / STEPS });
  }
  const rows = [asked, ...grid, ...rest];
  const answer = await (rest.length ? post("forecast", { rows }) : post("predict", { rows, model }));
  const [here] = answer.rows;
  const point = (name) => (row) => ({
    x: Number(row[run.cycles]), y: row[`${name} predicted`], lower: row[`${name} lower`], upper: row[`${name} upper`],
  });
  const tiles = run.targets.map((target) => {
    const { y, lower, upper } = point(target.name)(here);
    return tile(titled(target), number(y), lower === null ? "no interval" : `90% interval: ${range(lower, upper)}`);
  });
  if (typeof here.chance_to_pass === "number") {
    tiles.push(tile("Chance to pass", `${Math.round(100 * here.chance_to_pass)}%`, "the standard test"));
  }
  const figure = (target) => html("figure", {},
    html("figcaption", {}, titled(target)),
    curve({
      points: answer.rows.slice(1, 1 + grid.length).map(point(target.name)),
      readings: rest
        .map((row) => ({ x: parseFloat(row[axis.name]), y: parseFloat(row[target.name]) }))
        .filter((reading) => !Number.isNaN(reading.y)),
      chosen: point(target.name)(here),
      xTitle: titled(axis),
      yTitle: titled(target),
      width: find("#prediction .content").clientWidth,
    }));
  const source = rest.length ? "Forecast from the winner and your readings," : "Predicted";
  return [
    ...(axis ? [note(`${source} at ${titled(axis)} = ${mix[axis.name]}. The band is the 90% interval.`)] : []),
    html("div", { class: "tiles" }, tiles),
    ...(here.flags ? [html("p", { class: "banner" }, `Take care: ${here.flags}.`)] : []),
    ...(axis ? run.targets.map(figure) : []),
  ];
}

export async function grade(run, { mix, model, threshold }, isStandard) {
  if (!isStandard && !threshold) return [note("Give the level at which the mix fails, to see when it gets there.")];
  const options = threshold ? { threshold } : {};
  const [row] = (await post("grade", { rows: [mix], model, basis: "predicted", ...options })).rows;
  const shown = [
    ["Frost grade (GB/T 50082)", "frost_grade", String],
    ["Durability factor (ASTM C666)", "durability_factor", number],
    ["Cycles to failure", "cycles_to_failure", number],
  ].filter(([, key]) => (row[key] ?? "") !== "");
  const ending = row.criterion === "not reached" ? "It does not fail within the cycles that the study saw." : `It fails by ${row.criterion}.`;
  const caveats = row.notes.replace(/^predicted(; |$)/, "");
  return [
    note("Of the curve predicted from the mix alone, with the range that its interval allows."),
    html("div", { class: "tiles" },
      shown.map(([label, key, show]) => {
        const [low, high] = [row[`${key}_low`], row[`${key}_high`]];
        return tile(label, show(row[key]), low === high ? "" : range(low, high, show));
      })),
    note(caveats ? `${ending} Note: ${caveats}.` : ending),
  ];
}

export async function drivers(run, { mix, model }) {
  const { rows, tokens = [] } = await post("explain", { rows: [mix], model });
  const error = Math.max(...rows.map((row) => row.standard_error ?? 0));
  const perTarget = run.targets.map((target) => {
    const [base, ...effects] = rows.filter((row) => row.target === target.name);
    const total = effects.reduce((sum, each) => sum + each.shap, base.shap);
    const caption = `${titled(target)}: from a typical ${number(base.shap)} to ${number(total)}`;
    return html("figure", {}, html("figcaption", {}, caption), bars(effects));
  });
  const perText = [...Map.groupBy(tokens, (token) => token.column)].map(([column, words]) =>
    html("figure", {}, html("figcaption", {}, `${column}: the words that ${words[0].model} attends to`), shadedText(words)));
  const accuracy = error ? ` They are sampled, with a standard error of at most ${number(error, 2)}.` : "";
  return [note(`SHAP values: what each input adds to the model's prediction.${accuracy}`), ...perTarget, ...perText];
}
