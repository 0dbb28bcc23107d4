"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const points = (share) => (100 * share).toFixed(1);
const spoken = (name) => name.replace("_", " ");

// Strings among the children become text nodes. Nothing on this page is parsed as markup.
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child !== null));
  return node;
}
const element = (name, attributes, ...children) => filled(document.createElement(name), attributes, children);

const labels = [...new Set([...data.labels.map(([label]) => label), ...Object.keys(data.analysis?.labels ?? {})])].sort();
// Stepping by the golden angle gives neighbouring labels distinct colours, however many there are.
const hues = new Map(labels.map((label, index) => [label, (212 + 137.5 * index) % 360]));
