// The sample of rows, and the filters on it.

// Rows are added a page at a time. A page ends when it reaches either limit.
const PAGE_ROWS = 25;
const PAGE_CHARS = 20000;

let filter;
let matching;

function readFilter() {
  const [search, label, shape, kind] = ["search", "label", "shape", "kind"].map((id) => byId(id).value);
  const least = Number(byId("least").value || 0);
  const most = Number(byId("most").value || 1);
  const byScore = least > 0 || most < 1;
  const isWanted = (mention) =>
    (!label || mention.label === labels[label]) &&
    (!shape || (shape === "nested" ? mention.nested : mention.spans.length > 1)) &&
    (!kind || (kind === "error" ? mention.kind !== "correct" : mention.kind === kind)) &&
    (!byScore || (mention.score !== null && least <= mention.score && mention.score <= most));
  const pattern = search.trim() ? new RegExp(`(${search.trim().replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")})`, "iu") : null;
  const matches = (row) =>
    (!pattern || pattern.test(row.text) || pattern.test(row.id)) &&
    (!(label || shape || kind || byScore) || row.found.some(isWanted) || row.gold?.some(isWanted));
  return { isWanted, pattern, matches };
}

function drawRow(row) {
  const side = (title, mentions) =>
    element("div", {}, title && element("h4", {}, title), drawText(row.text, mentions, filter.pattern, filter.isWanted));
  const sides = row.gold ? [side("Gold", row.gold), side("Predicted", row.found)] : [side(null, row.found)];
  const omitted = row.omitted ? element("small", {}, `${count(row.omitted)} more characters are not on this page.`) : null;
  const heading = element("h3", { class: "quiet" }, row.id);
  return element("article", { class: "card", tabindex: -1 }, heading, element("div", { class: "sides" }, ...sides), omitted);
}

// Appends the next page of matching rows, and returns the first of them.
function showMore() {
  const list = byId("rows");
  const added = [];
  let chars = 0;
  for (const row of matching.slice(list.children.length, list.children.length + PAGE_ROWS)) {
    added.push(drawRow(row));
    chars += row.text.length;
    if (chars > PAGE_CHARS) break;
  }
  list.append(...added);
  byId("more").hidden = list.children.length === matching.length;
  return added[0];
}

function applyFilter() {
  filter = readFilter();
  matching = data.examples.filter(filter.matches);
  byId("matches").textContent = `${count(matching.length)} of ${count(data.examples.length)} rows match.`;
  byId("rows").replaceChildren();
  showMore();
}

function startExamples() {
  const [shown, all] = [data.examples.length, data.rows].map(count);
  byId("sample").textContent =
    shown === all ? `All ${all} rows.` : `A random sample of ${shown} of the ${all} rows. Search and filters cover the sample only.`;
  byId("label").append(...labels.map((label, index) => element("option", { value: index }, label)));
  byId("kind").append(...Object.keys(SIGNS).map((kind) => element("option", { value: kind }, spoken(kind))));
  byId("kind-filter").hidden = !data.analysis;
  for (const label of document.querySelectorAll("label.score")) label.hidden = !data.scores.some((it) => it > 0);
  const form = byId("filters");
  form.addEventListener("input", applyFilter);
  form.addEventListener("submit", (event) => event.preventDefault());
  // The browser clears the fields after this event, so the filter has to wait.
  form.addEventListener("reset", () => setTimeout(applyFilter));
  byId("more").addEventListener("click", () => showMore().focus());
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    byId("search").focus();
  });
  applyFilter();
}

startExamples();
