// Draws a text with its mentions as bars in lanes (rows) below it. Brackets and highlights cannot show
// mentions that cross or have gaps; lanes can, and they wrap with the words.

// A stretch is a run of text with its bars. It cannot wrap across lines, so it is kept short. A mention's
// first stretch carries its caption.
const STRETCH_CHARS = 24;
const SIGNS = { wrong_label: "≠ label", wrong_boundary: "≠ span", missed: "− missed", spurious: "+ spurious" };

const startOf = (mention) => mention.spans[0][0];
const endOf = (mention) => mention.spans.at(-1)[1];

// Assigns each mention the first free lane, shortest first, so that short mentions lie nearest to the words.
function withLanes(mentions) {
  const lanes = [];
  const byLength = [...mentions].sort((a, b) => endOf(a) - startOf(a) - (endOf(b) - startOf(b)));
  return byLength.map((mention) => {
    const isApart = (other) => endOf(other) <= startOf(mention) || endOf(mention) <= startOf(other);
    let lane = lanes.findIndex((others) => others.every(isApart));
    if (lane < 0) lane = lanes.push([]) - 1;
    lanes[lane].push(mention);
    return { mention, lane };
  });
}

// Splits the text between two mention boundaries into stretches, after a line break or a space if possible.
function* stretches(chars, start, end) {
  while (end - start > STRETCH_CHARS || chars.slice(start, end - 1).includes("\n")) {
    const head = chars.slice(start, start + STRETCH_CHARS);
    const cut = start + (head.indexOf("\n") + 1 || head.lastIndexOf(" ") + 1 || STRETCH_CHARS);
    yield [start, cut];
    start = cut;
  }
  if (start < end) yield [start, end];
}

function describe(mention, chars) {
  const words = mention.spans.map(([start, end]) => chars.slice(start, end).join("")).join(" … ");
  const score = mention.score === null ? "" : `, score ${mention.score.toFixed(2)}`;
  return `${mention.label}: ${words}${score}${mention.kind === "correct" ? "" : `, ${spoken(mention.kind)}`}`;
}

function drawLane(mention, start, end, chars, isWanted) {
  const lane = element("span", { class: "lane" });
  if (!mention) return lane;
  const part = mention.spans.find(([from, to]) => from <= start && end <= to);
  const isFirst = startOf(mention) === start;
  const classes = {
    part, gap: !part, opens: part?.[0] === start, closes: part?.[1] === end, mention: isFirst,
    wrong: mention.kind !== "correct", dimmed: !isWanted(mention),
  };
  lane.classList.add(...Object.keys(classes).filter((name) => classes[name]));
  lane.style.setProperty("--hue", hues.get(mention.label));
  lane.title = describe(mention, chars);
  if (isFirst) {
    lane.dataset.caption = [mention.label, SIGNS[mention.kind]].filter(Boolean).join(" ");
    filled(lane, { role: "img", "aria-label": lane.title }, []);
  } else {
    lane.setAttribute("aria-hidden", "true");
  }
  return lane;
}

// For each code point, whether it is part of a search match.
function searched(text, pattern) {
  const hits = [];
  (pattern ? text.split(pattern) : [text]).forEach((piece, index) => {
    for (const _ of piece) hits.push(index % 2 === 1);
  });
  return hits;
}

function drawText(text, mentions, pattern, isWanted) {
  const chars = Array.from(text);
  const hits = searched(text, pattern);
  const placed = withLanes(mentions);
  const words = (start, end, isPlain) => {
    const nodes = [];
    for (let from = start, to = start + 1; to <= end; to++) {
      if (to < end && hits[to] === hits[from]) continue;
      const piece = chars.slice(from, to).join("");
      const shown = isPlain ? piece : piece.replace(/[\r\n]/g, " ");
      nodes.push(hits[from] ? element("mark", {}, shown) : shown);
      from = to;
    }
    return nodes;
  };
  const edges = [...new Set([0, chars.length, ...mentions.flatMap((it) => it.spans.flat())])].sort((a, b) => a - b);
  const drawn = element("div", { class: "text", dir: "auto" });
  edges.slice(1).forEach((to, index) => {
    const from = edges[index];
    const lanes = [];
    for (const { mention, lane } of placed) if (startOf(mention) <= from && to <= endOf(mention)) lanes[lane] = mention;
    if (!lanes.length) return drawn.append(...words(from, to, true));
    for (const [start, end] of stretches(chars, from, to)) {
      const bars = Array.from(lanes, (mention) => drawLane(mention, start, end, chars, isWanted));
      drawn.append(element("span", { class: "stretch" }, element("span", { class: "words" }, ...words(start, end)), ...bars));
    }
  });
  return drawn;
}
