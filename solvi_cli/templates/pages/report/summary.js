// The figures and charts of the rows that pass the filters, and the list of those filters.

const OUTCOMES = Object.fromEntries((report.charts[0]?.marks ?? []).map((each) => [each.tone, each]));
const outcomeBadge = (outcome) => badge(OUTCOMES[outcome].label, outcome);
const money = (cost) => (cost >= 1 ? cost.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 }) : number(cost));

// Unfiltered, they also count the decisions that the table has no room for.
function figuresOf({ matching, isFiltered }) {
  const sum = (amount) => matching.reduce((total, row) => total + amount(row), 0);
  const { usage } = report;
  const isAlone = (outcome) => outcome === "ok" || outcome === "forced";
  const [total, alone, replies, tokens, cost] = isFiltered
    ? [matching.length, sum((row) => isAlone(row.outcome)), sum((row) => row.replies), sum((row) => row.tokens), sum((row) => row.cost)]
    : [report.decisions, sizeOf(Object.values(OUTCOMES).filter(({ tone }) => isAlone(tone))), usage.replies, usage.input_tokens + usage.output_tokens, usage.cost];
  return [
    { label: "Decisions", value: number(total), note: isFiltered ? `of ${number(report.decisions)}` : "in all" },
    { label: "Answered alone", value: total ? percent(alone / total) : "–", note: "with no person" },
    { label: "Left to a person", value: number(total - alone), note: "escalated, or an outage" },
    usage.replies && { label: "Model replies", value: number(replies), note: usage.input_tokens > 0 && counted(tokens, "token") },
    "cost" in usage && { label: "Cost", value: money(cost), note: `${money(cost / total || 0)} a decision` },
  ].filter(Boolean);
}

function showSummary(view) {
  const pressed = view.chosen.map(({ facet }) => facet);
  const [outcomes, ...cards] = report.charts.map(({ form, title, note, marks }) => {
    const sizeNow = ({ size, facet }) => (view.isFiltered ? view.sizes[facet] ?? 0 : size);
    const now = marks.map((each) => ({ ...each, size: sizeNow(each), pressed: pressed.includes(each.facet) }));
    return { type: "card", title, note, blocks: [{ type: form, marks: now }] };
  });
  fill(byId("summary"),
    draw({ type: "card", blocks: [{ type: "figures", figures: figuresOf(view) }, ...(outcomes?.blocks ?? [])] }),
    draw({ type: "grid", cards }));
  for (const button of byId("summary").querySelectorAll("[data-facet]")) button.id = `facet-${button.dataset.facet}`;
}

function showChosen({ matching, chosen, isFiltered }, state) {
  const chip = (key, words) => el("button.badge", { "aria-label": `Remove the filter ${words}`, onclick: () => change({ [key]: "", page: "" }) }, el("span", words), "×");
  const toRows = () => {
    byId("decisions").scrollIntoView();
    byId("table-title").focus({ preventScroll: true });
  };
  fill(byId("chosen"), el("b", `${number(matching.length)} of ${number(rows.length)}`),
    chosen.map(({ chart }) => chip(chart.key, `${chart.title}: ${state[chart.key]}`)),
    state.search && chip("search", `Search: ${state.search}`),
    el("button.button", { onclick: toRows }, "Show the rows")).hidden = !isFiltered;
}

function showWhatNeverChanges() {
  fill(byId("title"), report.title);
  fill(byId("subtitle"), report.subtitle);
  fill(byId("chain"), report.is_intact ? badge("Chain intact", "ok") : badge("Chain broken", "error"));
  fill(byId("integrity"), report.integrity.map(draw));
  fill(byId("promises"), report.promises.map(draw));
  fill(byId("head"), report.head && ["Head: ", el("code", report.head)]);
  const unlisted = report.decisions - rows.length;
  const leftOut = [
    unlisted > 0 && `The table lists the latest of each outcome, and leaves out ${number(unlisted)}. The charts count them all until you filter. `,
    report.explained < rows.length && `${number(report.explained)} rows open to their explanation; the others give the command that shows it.`,
  ];
  fill(byId("left-out"), leftOut).hidden = !leftOut.some(Boolean);
  byId("decisions").hidden = false;
}
