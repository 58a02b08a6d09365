// The blocks of render/charts.py.

const MOST_BARS = 6;
const DAY = 86_400_000;
const largest = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);
const smallest = (values) => -largest(values.map((value) => -value));
const sizeOf = (marks) => marks.reduce((sum, { size }) => sum + size, 0);

// A mark with a facet is a button, for which the report listens.
function mark({ size, tone = "", facet, pressed = false }, most, ...children) {
  const classes = `mark.${tone}.${size ? "" : "empty"}`;
  const share = { "--share": most > 0 ? size / most : 0 };
  if (facet == null) return el(`div.${classes}`, share, children);
  const state = { "data-facet": facet, "aria-pressed": String(pressed), disabled: !size && !pressed };
  return el(`button.${classes}`, { ...share, ...state }, children);
}

const sized = (marks, most) =>
  marks.map((each) => mark(each, most, el("span", each.label), el("i"), el("b", number(each.size))));

// Where a value lies on an axis, from 0 to 1, and the axis's round values.
function scaleOf({ unit, low, high, log }, values) {
  const flat = log ? Math.log10 : (value) => value;
  let [from, to] = [flat(low ?? smallest(values)), flat(high ?? largest(values))];
  if (from === to) to += unit === "time" ? 1000 : Math.abs(to) / 10 || 1;
  let [ticks, word] = [[], unit === "percent" ? percent : number];
  if (unit === "time") {
    const parts = to - from > 3 * DAY ? { month: "short", day: "numeric" }
      : { hour: "2-digit", minute: "2-digit", hourCycle: "h23", ...(to - from < 300_000 && { second: "2-digit" }) };
    ticks = [0, 1, 2, 3].map((third) => from + ((to - from) * third) / 3);
    word = new Intl.DateTimeFormat("en", { ...parts, timeZone: "UTC" }).format;
  } else {
    const rough = (to - from) / 5;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = Math.max(log ? 1 : 0, [1, 2, 5, 10].find((digit) => digit * power >= rough * 0.999) * power);
    if (low == null) from = Math.floor(from / step) * step;
    if (high == null) to = Math.ceil(to / step) * step;
    for (let at = Math.ceil(from / step - 1e-9) + 0; at * step <= to + step / 1e6; at++) ticks.push(log ? 10 ** (at * step) : at * step);
  }
  return { place: (value) => (flat(value) - from) / (to - from), ticks, word };
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, children);
}

// Lines are stretched to fit. Dots and labels are plain elements, so they keep their size.
function plot({ x, y, series: given }) {
  const series = given.map(({ points, ...rest }) => ({
    style: "line", tone: "", ...rest,
    points: points.map((point) => ({ ...point, x: x.unit === "time" ? Date.parse(point.x) : point.x }))
      .filter((point) => !(x.log && point.x <= 0) && !(y.log && point.y <= 0)),
  })).filter(({ points }) => points.length);
  if (!series.length) return el("p.dim", "There is nothing to draw yet.");
  const all = series.flatMap(({ points }) => points);
  const [across, up] = [scaleOf(x, all.map((point) => point.x)), scaleOf(y, all.map((point) => point.y))];
  const worded = (point) => `${across.word(point.x)}: ${up.word(point.y)}`;

  function line({ points, style, tone }) {
    const corners = points.map((point) => [across.place(point.x), 1 - up.place(point.y)]);
    const closed = [[corners[0][0], 1], ...corners, [corners.at(-1)[0], 1]];
    return [
      style === "area" && svg("polygon", { class: tone, points: closed.join(" ") }),
      svg("polyline", { class: `${tone} ${style}`, points: corners.join(" ") }),
    ];
  }
  const dot = (point, tone) => el(`i.dot.${tone}`,
    { "--x": across.place(point.x), "--y": up.place(point.y), title: [point.note, worded(point)].filter(Boolean).join("\n") },
    point.label && el("span", point.label));
  const isDotted = ({ style, points }) => style === "dots" || points.length === 1;
  const summary = series.map(({ name, points }) => `${name}, from ${worded(points[0])} to ${worded(points.at(-1))}`);

  return el("figure.plot",
    el("figcaption.row", el("span.grow", y.title),
      series.length > 1 && series.map(({ name, style, tone }) => el("span", el(`i.${tone}.${style}`), name))),
    el("div.canvas", { role: "img", "aria-label": `${y.title}. ${summary.join(". ")}` },
      up.ticks.map((tick) => el("div.y-tick", { "--y": up.place(tick) }, el("span", up.word(tick)))),
      across.ticks.map((tick) => el("span.x-tick", { "--x": across.place(tick) }, across.word(tick))),
      svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, series.filter((each) => !isDotted(each)).map(line)),
      series.filter(isDotted).map(({ points, tone }) => points.map((point) => dot(point, tone)))),
    x.title && el("p", x.title));
}

Object.assign(BLOCKS, {
  plot,

  card: ({ title, blocks, note, verdict, tone }) => el("section.card.flow",
    title && el("header", el("div.row", el("h2.grow", title), badge(verdict, tone)), note && el("p", note)),
    blocks.map(draw)),

  grid: ({ cards }) => el("div.grid", cards.map(draw)),

  figures: ({ figures }) => el("dl.figures", figures.map(({ label, value, note, tone = "" }) =>
    el("div", el("dt", label), el("dd", el(`b.${tone}`, value), note && el("small", note))))),

  stack({ marks }) {
    const total = sizeOf(marks);
    const part = ({ size, tone = "" }) => {
      const node = el(`i.${tone}`);
      node.style.flexGrow = (100 * size) / total;
      return node;
    };
    return el("div",
      el("div.stack", marks.filter(({ size }) => size).map(part)),
      el("div.legend", marks.map((each) => mark(each, total,
        el("span", el("i"), each.label, " ", el("b", number(each.size)), " ", el("span.dim", `(${percent(each.size / total || 0)})`)),
        each.note && el("small", each.note)))));
  },

  ranking({ marks }) {
    const ranked = [...marks].sort((one, other) => other.size - one.size);
    const rest = ranked.length > MOST_BARS + 1 ? ranked.splice(MOST_BARS) : [];
    const most = ranked[0]?.size;
    return el("div.ranking", sized(ranked, most), rest.length > 0 &&
      el("details", { open: rest.some(({ pressed }) => pressed) },
        el("summary", `${number(rest.length)} more, with ${number(sizeOf(rest))} between them`), scrolling(sized(rest, most))));
  },

  histogram: ({ marks }) =>
    el("div.histogram", { tabindex: marks[0]?.facet == null && 0 }, sized(marks, largest(marks.map(({ size }) => size)))),

  intervals: ({ intervals }) => el("div.flow", intervals.map(({ label, share, low, high, note, tone = "" }) =>
    el(`div.interval.${tone}`,
      el("span", label, " ", el("small", note)),
      el("span", el("b", percent(share)), " ", el("small", `${percent(low)} to ${percent(high)}`)),
      el("div.track", el("i.range", { "--low": low, "--high": high }), el("i.dot", { "--x": share, "--y": 0.5 }))))),

  matrix: ({ row_title, column_title, rows, columns, counts }) => scrolling(el("table.matrix",
    el("thead", el("tr", el("th", `${column_title} →\n${row_title} ↓`), columns.map((name) => el("th", { scope: "col" }, name)))),
    el("tbody", rows.map((name, at) => {
      const most = largest(counts[at]);
      return el("tr", el("th", { scope: "row" }, name), counts[at].map((count, column) =>
        el(`td.${columns[column] === name ? "ok" : "error"}`, { "--share": count && 0.2 + (0.8 * count) / most }, count > 0 && number(count))));
    })))),
});
