// The totals, tables and charts, which cover every row.

const MOST_CONFUSED_LABELS = 12;

function total(name, value, detail) {
  const note = detail ? element("small", {}, detail) : null;
  byId("totals").append(element("div", {}, element("dt", {}, name), element("dd", {}, value, note)));
}

function card(title, content) {
  const scroll = element("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": title }, content);
  byId("figures").append(element("div", { class: "card" }, element("h2", {}, title), scroll));
}

function table(headings, rows) {
  const head = element("tr", {}, ...headings.map((heading) => element("th", { scope: "col" }, heading)));
  const row = ([name, ...cells]) =>
    element("tr", {}, element("th", { scope: "row", title: name }, name), ...cells.map((it) => element("td", {}, it)));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows.map(row)));
}

// A table with a bar for each row. The last cell of a row is the value that its bar shows.
function chart(headings, rows) {
  const largest = Math.max(1, ...rows.map((row) => row.at(-1)));
  const withBar = (row) => {
    const bar = element("span", { class: "amount" });
    bar.style.width = row.at(-1) ? `max(2px, ${(100 * row.at(-1)) / largest}%)` : "0";
    return [...row.slice(0, -1), count(row.at(-1)), bar];
  };
  return table([...headings, ""], rows.map(withBar));
}

function scoreTable(heading, entries) {
  const row = ([name, it]) => [name, ...[it.precision, it.recall, it.f1].map(points), count(it.gold), count(it.predicted)];
  return table([heading, "prec.", "recall", "F1", "gold", "pred."], entries.map(row));
}

function confusionTable(cells) {
  const name = (label) => label ?? "(none)";
  if (labels.length > MOST_CONFUSED_LABELS) {
    const confused = cells.filter((cell) => cell.gold !== cell.predicted).sort((a, b) => b.count - a.count);
    return chart(["gold", "predicted", "mentions"], confused.map((it) => [name(it.gold), name(it.predicted), it.count]));
  }
  const all = [...labels, null];
  const cell = (gold, predicted) => cells.find((it) => it.gold === gold && it.predicted === predicted)?.count;
  const row = (gold) => [name(gold), ...all.map((predicted) => cell(gold, predicted)?.toLocaleString("en") ?? "·")];
  return table(["gold ↓ predicted →", ...all.map(name)], all.map(row));
}

function thresholdChart(thresholds) {
  const shape = (name, attributes, ...children) =>
    filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
  const x = (score) => 28 + 300 * score;
  const y = (share) => 180 - 150 * share;
  const best = thresholds.reduce((best, it) => (it.f1 > best.f1 ? it : best));
  const summary = `F1 is highest, ${points(best.f1)}, at a threshold of ${best.min_score}.`;
  const svg = shape("svg", { viewBox: "0 0 340 200", role: "img", "aria-label": summary });
  for (const tick of [0, 0.25, 0.5, 0.75, 1]) {
    svg.append(
      shape("line", { x1: x(0), x2: x(1), y1: y(tick), y2: y(tick) }),
      shape("text", { x: x(0) - 4, y: y(tick) + 3, "text-anchor": "end" }, String(100 * tick)),
      shape("text", { x: x(tick), y: y(0) + 14, "text-anchor": "middle" }, String(tick)),
    );
  }
  ["precision", "recall", "f1"].forEach((figure, index) => {
    const line = thresholds.filter((it) => it.predicted > 0).map((it) => `${x(it.min_score)},${y(it[figure])}`);
    const key = x(index / 3);
    svg.append(
      shape("polyline", { class: figure, points: line.join(" ") }),
      shape("polyline", { class: figure, points: `${key},10 ${key + 22},10` }),
      shape("text", { x: key + 27, y: 13 }, figure.replace("f1", "F1")),
    );
  });
  return element("div", {}, svg, element("small", {}, summary));
}

function drawAnalysis(analysis) {
  for (const [name, figure] of [["F1", "f1"], ["Precision", "precision"], ["Recall", "recall"]]) {
    total(name, points(analysis[figure]), `95%: ${analysis.interval[figure].map(points).join(" to ")}`);
  }
  const shapes = ["nested", "discontinuous"].map((name) => [`(${name})`, analysis[name]]);
  const present = shapes.filter(([, it]) => it.gold + it.predicted > 0);
  card("Scores by label", scoreTable("label", [...Object.entries(analysis.labels), ...present]));
  card("Errors by kind", chart(["kind", "errors"], Object.entries(analysis.errors).map(([kind, n]) => [spoken(kind), n])));
  card("Labels of the same spans", confusionTable(analysis.confusion));
  card("Scores by length", scoreTable("words", Object.entries(analysis.lengths)));
  if (analysis.thresholds.length) card("Scores by threshold", thresholdChart(analysis.thresholds));
}

function drawFigures() {
  document.title = `${data.name}: gner-pipe report`;
  byId("name").textContent = data.name;
  const gold = data.analysis ? `Scored against ${data.goldName}. ` : "";
  byId("about").textContent = `${gold}The figures cover every row. Made by gner-pipe ${data.version}.`;
  if (data.analysis) drawAnalysis(data.analysis);
  const share = (part) => `${points(part / Math.max(1, data.mentions))}% of mentions`;
  total("Rows", count(data.rows), data.failedRows ? `${count(data.failedRows)} with an error` : `${count(data.sentences)} sentences`);
  total("Mentions", count(data.mentions), `${count(data.labels.length)} label${data.labels.length === 1 ? "" : "s"}`);
  total("Nested", count(data.nested), share(data.nested));
  total("Discontinuous", count(data.discontinuous), share(data.discontinuous));
  if (!data.analysis) {
    card("Mentions by label", chart(["label", "mentions"], [...data.labels].sort((a, b) => b[1] - a[1])));
    card("Mentions by length", chart(["words", "mentions"], data.lengths));
  }
  card("Most frequent mentions", chart(["text", "label", "mentions"], data.frequent));
  if (!data.analysis && data.scores.some((it) => it > 0)) {
    const range = (index) => `${(index / 10).toFixed(1)} to ${((index + 1) / 10).toFixed(1)}`;
    card("Mentions by score", chart(["score", "mentions"], data.scores.map((it, index) => [range(index), it])));
  }
}

drawFigures();
