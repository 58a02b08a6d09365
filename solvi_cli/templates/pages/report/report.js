// The report shows what its address says, so Back, Forward and a copied link all work.

const SEARCH_DELAY = 150;
const latest = latestOnly();
let shown = { view: null, filters: null, page: null, row: null };
let searchTimer = 0;

// An address may also be a bare record.
function currentState() {
  const bare = location.hash.slice(1);
  return bare && !bare.includes("=") ? { row: bare } : address();
}

function change(changes, how = "pushState") {
  if (changes.search === "" && document.activeElement !== byId("search")) byId("search").value = "";
  if (addressWith(changes) !== location.hash) history[how](null, "", addressWith(changes));
  return show();
}

async function prepared({ row: name, page, ...rest }) {
  const filters = JSON.stringify(rest);
  const view = filters === shown.filters ? shown.view : await selection(rest);
  const row = name && (rows.find(({ record }) => record === name.slice(0, 12)) ?? rows.find(({ id }) => id === name));
  return { view, filters, page, row, steps: row && await stepsOf(row) };
}

async function show() {
  const state = currentState();
  const now = await latest(prepared(state));
  const was = shown;
  shown = now;
  keepingFocus(() => {
    if (now.view !== was.view) {
      showSummary(now.view);
      showChosen(now.view, state);
    }
    if (now.view !== was.view || now.page !== was.page) showTable(now.view, state);
  });
  if (state.row) return showDecision(now.row, now.steps, state.row, now.view.matching);
  dialog.close();
  if (was.row) byId(`row-${was.row.record}`)?.focus();
}

function followAddress() {
  byId("search").value = currentState().search ?? "";
  show();
}

// The table turns with it, so the reader comes back to the row that was open last.
function step(by) {
  const place = shown.view.matching.indexOf(shown.row);
  const row = place >= 0 && shown.view.matching[place + by];
  if (row) change({ row: row.record, page: pageName(Math.floor((place + by) / PAGE) + 1) }, "replaceState");
}

const pageName = (page) => page > 1 && String(page);

function close() {
  const place = shown.view.matching.indexOf(shown.row);
  change({ row: "", ...(place >= 0 && { page: pageName(Math.floor(place / PAGE) + 1) }) });
}

async function turn(by) {
  await change({ page: pageName(pageOf(currentState(), shown.view.matching) + by) });
  if (byId("decisions").getBoundingClientRect().top < 0) byId("decisions").scrollIntoView();
}

byId("summary").onclick = ({ target }) => {
  const button = target.closest("[data-facet]");
  const isIt = ({ facet }) => String(facet) === button?.dataset.facet;
  const chart = report.charts.find(({ marks }) => marks.some(isIt));
  if (chart) change({ [chart.key]: button.ariaPressed !== "true" && chart.marks.find(isIt).label, page: "" });
};
byId("search").oninput = ({ target }) => {
  clearTimeout(searchTimer);
  const search = () => change({ search: target.value.trim(), page: "" }, currentState().search ? "replaceState" : "pushState");
  searchTimer = setTimeout(search, SEARCH_DELAY);
};
byId("back").onclick = () => turn(-1);
byId("on").onclick = () => turn(1);
byId("earlier").onclick = () => step(-1);
byId("later").onclick = () => step(1);
byId("close").onclick = close;
dialog.onclick = ({ target }) => target === dialog && close();
dialog.onclose = () => !dialog.open && currentState().row && close();
addEventListener("keydown", ({ key, target, altKey, metaKey }) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (by && dialog.open && !altKey && !metaKey && !target.matches(".scroll, pre")) step(by);
});
addEventListener("popstate", followAddress);
showWhatNeverChanges();
followAddress();
