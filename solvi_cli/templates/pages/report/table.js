// The table of decisions, and one decision opened beside it.

const PAGE = 50;
const dialog = document.querySelector("dialog");
const addressWith = (changes) => addressOf({ ...currentState(), ...changes });
const withNote = (main, note) => [main, note && el("small", note)];

// Those for which no row has anything are left out.
const COLUMNS = [
  { key: "id", title: "Row", cell: (row) => el("a", { id: `row-${row.record}`, href: addressWith({ row: row.record }) }, row.id || "(no id)") },
  { key: "outcome", title: "Outcome", cell: (row) => outcomeBadge(row.outcome) },
  { key: "input", title: "Input, and why", cell: (row) => withNote(row.input, row.why), always: true },
  { key: "answer", title: "Answer", cell: (row) => withNote(row.answer || "–", row.review), always: true },
  { key: "value", title: "Value", cell: (row) => el("code", row.value) },
  { key: "agreement", title: "Agreement", word: percent },
  { key: "confidence", title: "Confidence", word: percent },
  { key: "cost", title: "Cost", word: money },
  "cost" in report.usage || { key: "tokens", title: "Tokens", word: number },
  { key: "seconds", title: "Seconds", word: number },
  { key: "time", title: "Time (UTC)", cell: ({ time }) => withNote(time.slice(0, 10), time.slice(11)) },
].filter(({ key, always }) => always || rows.some((row) => row[key]));
const classesOf = ({ key, word }) => `column-${key}.${word ? "numeric" : ""}`;

const table = document.querySelector(".rows table");
table.style.setProperty("--columns", COLUMNS.length);
table.style.setProperty("--id", largest(rows.map(({ id }) => id.length)));
table.classList.toggle("short-values", rows.every(({ value }) => !(value?.length > 14)));
table.style.setProperty("--answer", largest(report.endings.map(([, answer, , review]) => Math.max(answer.length, review.length))));

function heading(column, sort = "-time") {
  const { key, title, word } = column;
  const order = { [key]: "ascending", [`-${key}`]: "descending" }[sort];
  const descends = order ? order === "ascending" : Boolean(word) || key === "time";
  return el(`th.${classesOf(column)}`, { scope: "col", "aria-sort": order },
    el("button", { id: `sort-${key}`, onclick: () => change({ sort: descends ? `-${key}` : key, page: "" }) }, title));
}

function tableLine(row) {
  const open = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    change({ row: row.record });
  };
  return el("tr", { onclick: open }, COLUMNS.map((column) => {
    const { key, cell, word } = column;
    return el(`td.${classesOf(column)}`, { title: !word && row[key], "data-title": word && column.title }, word ? row[key] != null && word(row[key]) : cell(row));
  }));
}

const pageOf = (state, matching) => Math.max(1, Math.min(parseInt(state.page) || 1, Math.ceil(matching.length / PAGE)));

function showTable({ matching }, state) {
  const first = (pageOf(state, matching) - 1) * PAGE;
  const page = matching.slice(first, first + PAGE);
  fill(table.tHead, el("tr", COLUMNS.map((column) => heading(column, state.sort))));
  fill(table.tBodies[0], page.map(tableLine));
  fill(byId("extent"), page.length ? `${number(first + 1)} to ${number(first + page.length)} of ${number(matching.length)}` : "No decision matches.");
  enable("back", "on", first > 0, first + PAGE < matching.length);
}

// A button that is disabled would drop the focus, so the other of the pair gets it.
function enable(one, other, ...states) {
  const [buttons, focused] = [[byId(one), byId(other)], document.activeElement];
  buttons.forEach((button, at) => { button.disabled = !states[at]; });
  if (buttons.includes(focused) && focused.disabled) buttons.find((button) => !button.disabled)?.focus({ preventScroll: true });
}

function showDecision(row, steps, name, matching) {
  const place = matching.indexOf(row);
  const command = (record) => preformatted(`solvi explain ${report.traces} ${record}`);
  enable("earlier", "later", place > 0, place >= 0 && place < matching.length - 1);
  fill(byId("heading"), row ? [el("span", el("span.dim", "Row "), row.id), outcomeBadge(row.outcome)] : "No such decision");
  fill(byId("explanation"), el("div.flow", !row
    ? el("p", `This report has no decision “${name}”. The link may be for another report.`)
    : [el("p.dim", OUTCOMES[row.outcome].note), steps?.map(draw) ?? [
      pairs([["input", row.input], ["answer", row.answer], ["why", row.why]]),
      el("p", "This report was made without this row’s explanation. To see it, run:"), command(row.record),
    ]]));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}
