export const find = (selector) => document.querySelector(selector);

// Children that are strings become text nodes, so a column's name can never become markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function number(value, digits = 3) {
  if (value === null || value === undefined) return "–";
  const rounding = Math.abs(value) >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return (Math.abs(value) < 1e-9 ? 0 : value).toLocaleString("en", rounding).replace("-", "−");
}

export const titled = ({ name, unit }) => (unit && !name.includes(unit) ? `${name} (${unit})` : name);
