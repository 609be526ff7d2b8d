import { html, number, svg } from "./dom.js";

const MOST_BARS = 8;

function ticks(low, high, count) {
  const rough = (high - low || Math.abs(high) || 1) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step + 1e-9);
  const last = Math.max(Math.ceil(high / step - 1e-9), first + 1);
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
}

const scale = (marks, from, to) => (value) => from + ((value - marks[0]) / (marks.at(-1) - marks[0])) * (to - from);

/** `points` are {x, y, lower, upper}; `readings` and `chosen` are {x, y}. */
export function curve({ points, readings, chosen, xTitle, yTitle, width }) {
  const height = Math.min(260, width * 0.7);
  const [left, right, top, bottom] = [44, width - 14, 10, height - 40];
  const values = [...points, ...readings].flatMap((p) => [p.y, p.lower ?? p.y, p.upper ?? p.y]);
  const xs = ticks(points[0].x, points.at(-1).x, width < 450 ? 4 : 7);
  const ys = ticks(Math.min(...values), Math.max(...values), 6);
  const [x, y] = [scale(xs, left, right), scale(ys, bottom, top)];
  const trace = (list, key) => list.map((p) => `${x(p.x)},${y(p[key] ?? p.y)}`).join(" ");
  const dot = (kind) => (p) => svg("circle", { class: kind, cx: x(p.x), cy: y(p.y), r: 4.5 });
  return svg(
    "svg",
    { class: "curve", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${yTitle} against ${xTitle}` },
    ys.map((v) => svg("line", { class: "grid", x1: left, x2: right, y1: y(v), y2: y(v) })),
    ys.map((v) => svg("text", { x: left - 8, y: y(v) + 4, "text-anchor": "end" }, number(v, 4))),
    xs.map((v) => svg("text", { x: x(v), y: bottom + 18, "text-anchor": "middle" }, number(v))),
    svg("text", { x: (left + right) / 2, y: height - 4, "text-anchor": "middle" }, xTitle),
    svg("polygon", { class: "band", points: `${trace(points, "upper")} ${trace([...points].reverse(), "lower")}` }),
    svg("polyline", { class: "line", points: trace(points, "y") }),
    dot("chosen")(chosen),
    readings.map(dot("reading")),
  );
}

/** `effects` are {feature, shap}. The smallest share one bar. */
export function bars(effects) {
  const sorted = [...effects].sort((a, b) => Math.abs(b.shap) - Math.abs(a.shap));
  if (sorted.length > MOST_BARS) {
    const rest = sorted.splice(MOST_BARS - 1);
    sorted.push({ feature: `${rest.length} other inputs`, shap: rest.reduce((sum, each) => sum + each.shap, 0) });
  }
  const [low, high] = [Math.min, Math.max].map((extreme) => extreme(0, ...sorted.map((each) => each.shap)));
  const share = (value) => `${(100 * value) / (high - low || 1)}%`;
  const row = ({ feature, shap }) => [
    html("span", {}, feature),
    html("span", { class: "track" },
      html("span", {
        class: shap < 0 ? "down" : "up",
        style: `margin-left: ${share(Math.min(shap, 0) - low)}; width: ${share(Math.abs(shap))}`,
      })),
    html("span", { class: "value" }, (shap > 1e-9 ? "+" : "") + number(shap, 2)),
  ];
  return html("div", { class: "bars" }, sorted.flatMap(row));
}

/** One text, each word shaded by its weight. */
export function shadedText(tokens) {
  const most = Math.max(...tokens.map((each) => each.weight)) || 1;
  const word = ({ token, weight }) => [html("mark", { style: `--weight: ${weight / most}`, title: number(weight) }, token), " "];
  return html("p", { class: "tokens" }, tokens.flatMap(word));
}
