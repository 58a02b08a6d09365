"use strict";
// Text from the trace only ever becomes text nodes.
const PAGE = 50;
const byId = (id) => document.getElementById(id);
const dialog = document.querySelector("dialog");
const { endings, rows: packed } = JSON.parse(byId("table").textContent);
const rows = packed.map(([id, record, input, ending, at]) => {
  const [outcome, answer, why, facets] = endings[ending];
  return { id, record, input, at, outcome, answer, why, facets };
});
const chosen = new Map(); // facet -> the bar that stands for it
let matching = rows;
let first = 0;
let opened = null;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

const badge = (text, tone) => text && element("span", `badge ${tone}`, text);
const pairs = (list) => element("dl", "pairs",
  ...list.flatMap(([name, ...body]) => [element("dt", "", name), element("dd", "", ...body)]));

function meter(share, leads) {
  const node = element("i", leads ? "meter ok" : "meter");
  node.style.setProperty("--share", share);
  return node;
}

const BLOCKS = {
  section({ title, blocks, note, tone }) {
    const aside = tone ? badge(note, tone) : note && element("span", "dim", note);
    const node = element("details", "", element("summary", "", title, aside), ...blocks.map(draw));
    node.open = true;
    return node;
  },
  entries: ({ entries }) =>
    pairs(entries.map(([name, text, verdict, tone]) => [name, badge(verdict, tone), text])),
  bars: ({ bars }) =>
    pairs(bars.map(([label, share, note, leads]) => [label, meter(share, leads), note])),
  candidates: ({ candidates }) => pairs(candidates.map(({ label, text }) => [label, text])),
  table: ({ label, columns, rows }) => pairs([[label, [columns, ...rows].join("\n")]]),
  passage: ({ label, text, note, tone }) => pairs([[
    label, text && element("pre", tone, text), note && element("p", `aside ${tone || "dim"}`, note),
  ]]),
  quote: ({ field, before, quote, after }) =>
    pairs([[`quote ${field}`, element("pre", "dim", before, element("mark", "", quote), after)]]),
};
const draw = (block) => BLOCKS[block.type](block);

function withoutExplanation(row) {
  return [
    pairs([["answer", row.answer], ["why", row.why], ["input", row.input]]),
    element("p", "", "This explanation is left out to keep the page small. To see it, run:"),
    element("pre", "", `solvi explain ${byId("table").dataset.trace} ${row.record}`),
  ];
}

function open(row) {
  if (!row) return;
  opened = row;
  const place = matching.indexOf(row);
  byId("earlier").disabled = place <= 0;
  byId("later").disabled = place < 0 || place === matching.length - 1;
  byId("heading").replaceChildren(`Row ${row.id}`, badge(row.outcome, row.outcome));
  byId("explanation").replaceChildren(
    ...(row.at ? JSON.parse(byId(`at-${row.at}`).textContent).map(draw) : withoutExplanation(row)));
  history.replaceState(null, "", `#${row.record}`);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

function line(row) {
  const link = element("a", row.at ? "" : "dim", row.id);
  link.href = `#${row.record}`;
  const node = element("tr", "",
    element("td", "", link), element("td", "", badge(row.outcome, row.outcome)),
    element("td", "", row.answer), element("td", "", row.why), element("td", "dim", row.input));
  for (const cell of node.children) cell.title = cell.textContent;
  node.onclick = (event) => {
    event.preventDefault();
    open(row);
  };
  return node;
}

function turnTo(start) {
  first = start;
  const page = matching.slice(first, first + PAGE);
  const [from, to, all] = [first + 1, first + page.length, matching.length].map(
    (number) => number.toLocaleString("en"));
  document.querySelector("tbody").replaceChildren(...page.map(line));
  byId("extent").textContent = page.length ? `${from} to ${to} of ${all}` : "No decision matches.";
  byId("back").disabled = first === 0;
  byId("on").disabled = first + PAGE >= matching.length;
}

function filter() {
  const wanted = byId("search").value.trim().toLowerCase();
  const onlyExplained = byId("only-explained")?.checked;
  const facets = [...chosen.keys()];
  const searched = (row) => row.searched ??=
    [row.id, row.outcome, row.answer, row.why, row.input].join("\n").toLowerCase();
  matching = rows.filter((row) =>
    (row.at || !onlyExplained) && facets.every((facet) => row.facets.includes(facet)) &&
    (!wanted || searched(row).includes(wanted) || (wanted.length > 5 && row.record.startsWith(wanted.slice(0, 12)))));
  byId("chosen").replaceChildren(...[...chosen.values()].map((bar) => {
    const chip = element("button", "badge", `${bar.dataset.name} ×`);
    chip.onclick = () => toggle(bar);
    return chip;
  }));
  turnTo(0);
}

function toggle(bar) {
  const wasChosen = chosen.has(Number(bar.dataset.facet));
  for (const other of bar.parentNode.children) { // one bar of a chart at a time
    const isChosen = other === bar && !wasChosen;
    other.setAttribute("aria-pressed", isChosen);
    if (isChosen) chosen.set(Number(other.dataset.facet), other);
    else chosen.delete(Number(other.dataset.facet));
  }
  filter();
}

const step = (by) => open(matching[matching.indexOf(opened) + by]);
const openLinked = () => open(rows.find((row) => `#${row.record}` === location.hash));

for (const bar of document.querySelectorAll("[data-facet]")) bar.onclick = () => toggle(bar);
byId("decisions").oninput = filter;
byId("back").onclick = () => turnTo(first - PAGE);
byId("on").onclick = () => turnTo(first + PAGE);
byId("earlier").onclick = () => step(-1);
byId("later").onclick = () => step(1);
byId("close").onclick = () => dialog.close();
dialog.onclick = (event) => { if (event.target === dialog) dialog.close(); };
dialog.onclose = () => history.replaceState(null, "", "#");
onkeydown = ({ key }) => {
  if (dialog.open && (key === "ArrowLeft" || key === "ArrowRight")) step(key === "ArrowLeft" ? -1 : 1);
};
onhashchange = openLinked;
filter();
openLinked();
