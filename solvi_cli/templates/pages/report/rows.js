// The report's rows, and which of them the address asks for. Explanations are unpacked on demand.

const report = await readEmbedded("report");
const eachPart = (read) => Promise.all(Array.from({ length: report.parts }, (_, part) => read(part)));

// Rows that differ only in their values share a shape, with blanks for those. See audit/shapes.py.
const [FIRST_BLANK, BLANK] = [0xf0000, /([\u{f0000}-\u{fffff}])/u];

// Gives a function from a row's texts to the tree with its blanks filled in.
function filler(tree) {
  if (typeof tree === "string") {
    const pieces = tree.split(BLANK).map((piece, at) => (at % 2 ? piece.codePointAt(0) - FIRST_BLANK : piece));
    return (texts) => pieces.reduce((text, piece, at) => text + (at % 2 ? texts[piece] : piece));
  }
  if (tree === null || typeof tree !== "object") return () => tree;
  const parts = (Array.isArray(tree) ? tree : Object.entries(tree)).map(filler);
  const filled = (texts) => parts.map((part) => part(texts));
  return Array.isArray(tree) ? filled : (texts) => Object.fromEntries(filled(texts));
}

const shapes = (await readEmbedded("shapes")).map(({ cells, text, steps }) => ({ cells: filler(cells), text: filler(text), steps: filler(steps) }));

// `stored` is a row's own cells, or else the number of its shape and the texts for the blanks.
function rowOf(stored, part, at) {
  const [shape, texts] = typeof stored[0] === "number" ? [shapes[stored[0]], stored.slice(1)] : [];
  const [id, hash, stamp, input, why, value, agreement, confidence, cost, replies, tokens, seconds] = shape ? shape.cells(texts) : stored;
  const [record, time] = [hash.slice(0, 12), `${stamp.slice(0, 10)} ${stamp.slice(11, 19)}`];
  return { id, record, time, input, why, value, agreement, confidence, cost, replies, tokens, seconds, part, at, shape, texts };
}

const rows = (await eachPart(async (part) => (await readEmbedded(`rows-${part}`)).map((stored, at) => rowOf(stored, part, at)))).flat();
rows.forEach((row, place) => {
  [row.outcome, row.answer, row.review, row.facets] = report.endings[report.ending_of[place]];
});

let lastSteps = {};
async function stepsOf({ part, at, shape, texts }) {
  if (shape) return shape.steps(texts);
  if (lastSteps.part !== part) lastSteps = { part, steps: readEmbedded(`steps-${part}`) };
  return (await lastSteps.steps)[at];
}

let allTexts = null;
let lastSearch = { search: "", found: rows };
const isNamed = (row, name) => row.id.toLowerCase() === name || (name.length > 5 && row.record.startsWith(name.slice(0, 12)));

// Those that have every word somewhere, in any case.
async function rowsWith(search) {
  if (!search) return rows;
  if (search === lastSearch.search) return lastSearch.found;
  const texts = await (allTexts ??= eachPart((part) => readEmbedded(`texts-${part}`)));
  const words = search.split(/\s+/);
  const found = rows.filter((row) => {
    row.searched ??= [row.id, row.answer, row.why, row.time, row.shape?.text(row.texts)].join("\n").toLowerCase();
    return isNamed(row, search) || words.every((word) => row.searched.includes(word) || texts[row.part][row.at]?.includes(word));
  });
  lastSearch = { search, found };
  return found;
}

const compareTexts = new Intl.Collator("en", { numeric: true }).compare;

// `sort` is a column's key, after a minus for descending. Empty cells come last either way.
function sorted(found, sort) {
  const [key, sign] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
  const keyed = found.map((row) => {
    const value = isAbsent(row[key]) ? null : row[key];
    return { row, value, amount: value === null ? NaN : Number(value) };
  });
  if (key === "time" && sign > 0) keyed.reverse(); // rows of one second keep the order of the trace
  const areNumbers = keyed.every(({ value, amount }) => value === null || !Number.isNaN(amount));
  const compare = (one, other) => (areNumbers ? one.amount - other.amount : compareTexts(one.value, other.value));
  keyed.sort((one, other) => (one.value === null || other.value === null
    ? (one.value === null) - (other.value === null) : sign * compare(one, other)));
  return keyed.map(({ row }) => row);
}

// The rows that pass every filter, and the size of each mark.
// A chart is not narrowed by its own filter, so its other marks can still be chosen.
async function selection(state) {
  const search = (state.search ?? "").toLowerCase();
  const chosen = report.charts.filter(({ key }) => key in state).map((chart) => ({
    chart,
    facet: chart.marks.find(({ label }) => safe(label) === safe(state[chart.key]))?.facet,
    own: new Set(chart.marks.map(({ facet }) => facet)),
  }));
  const sizes = [];
  let matching = [];
  for (const row of await rowsWith(search)) {
    const [failed, another] = chosen.filter(({ facet }) => !row.facets.includes(facet));
    if (another) continue;
    for (const facet of row.facets) if (!failed || failed.own.has(facet)) sizes[facet] = (sizes[facet] ?? 0) + 1;
    if (!failed) matching.push(row);
  }
  if (state.sort) matching = sorted(matching, state.sort);
  if (search) matching = [...matching.filter((row) => isNamed(row, search)), ...matching.filter((row) => !isNamed(row, search))];
  return { matching, sizes, chosen, isFiltered: Boolean(search) || chosen.length > 0 };
}
