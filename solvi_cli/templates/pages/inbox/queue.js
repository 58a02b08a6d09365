// The list of what waits, with its counts and filters. The address holds the filters.

const REASONS = {
  escalated: { one: "Escalated", many: "Escalations", tone: "escalated" },
  "spot check": { one: "Spot check", many: "Spot checks", tone: "" },
  outage: { one: "Outage", many: "Outages", tone: "outage" },
};
const FILTERS = ["reason", "question", "check", "search"];
const filters = () => Object.fromEntries(Object.entries(address()).filter(([key]) => FILTERS.includes(key)));
const addressOfItem = ([item, of]) => addressOf({ ...filters(), item, of });
const reasonBadge = (reason) => reason && badge(REASONS[reason].one, REASONS[reason].tone);
const inWords = (name) => name.replaceAll("_", " ");

function age(time) {
  const minutes = (Date.now() - Date.parse(time)) / 60_000;
  const [unit, size] = [["day", 1440], ["hour", 60], ["minute", 1]].find(([, each]) => minutes >= each) ?? [];
  return unit ? `${counted(Math.floor(minutes / size), unit)} ago` : "just now";
}

const ageOf = (time, selector = "") => el(`small${selector}`, { title: new Date(time).toLocaleString() }, age(time));

// How many wait under these filters, but for a search.
function waitingAmong(queues, chosen) {
  const fits = (queue) => ["reason", "question", "check"].every((key) => !chosen[key] || chosen[key] === queue[key]);
  return queues.filter(fits).reduce((sum, { waiting }) => sum + waiting, 0);
}

function showFilters(queues) {
  const chosen = filters();
  const count = (key, value) => number(waitingAmong(queues, { ...chosen, [key]: value }));
  const valuesOf = (key) => [...new Set([...queues.map((queue) => queue[key]), chosen[key]])].filter(Boolean);
  const reasons = Object.keys(REASONS).filter((reason) => reason !== "outage" || valuesOf("reason").includes(reason));
  fill(byId("reasons"), ["", ...reasons].map((reason) => el("button",
    { id: `reason-${reason.replace(" ", "-")}`, "aria-pressed": String(reason === (chosen.reason ?? "")), onclick: () => go(addressOf({ ...chosen, reason })) },
    REASONS[reason]?.many ?? "All", el("b", count("reason", reason)))));
  for (const [key, all, fewest] of [["question", "Every question", 2], ["check", "Any cause", 1]]) {
    const word = (value) => `${key === "check" ? "Failed: " : ""}${inWords(value)} (${count(key, value)})`;
    const options = valuesOf(key).map((value) => el("option", { value, selected: value === chosen[key] }, word(value)));
    fill(byId(key), new Option(all, ""), options).hidden = options.length < fewest && !chosen[key];
  }
  if (document.activeElement !== byId("search")) byId("search").value = chosen.search ?? "";
}

function queueLine({ key, id, time, reason, input, why, holder }, withQuestion) {
  const isOpen = key[0] === address().item && key[1] === address().of;
  return el("li", el("a", { id: `line-${key.join("-")}`, href: addressOfItem(key), "aria-current": isOpen && "true" },
    el("span.kind", reasonBadge(reason)), el("span.input", input || "(no input)"),
    el("small.why", why || "Drawn at random to be checked."), el("small.id", holder ? `with ${holder}` : [id, withQuestion && ` · ${key[1]}`]), ageOf(time, ".age")));
}

let lineInView = null;

function showQueue({ title, reviewer, damaged, queues, items, more }) {
  const [chosen, all] = [filters(), waitingAmong(queues, {})];
  const waiting = waitingAmong(queues, chosen);
  const hasQuestions = queues.some(({ question }) => question !== queues[0].question);
  fill(byId("title"), title ?? "Inbox");
  fill(byId("reviewer"), reviewer);
  tell("backlog", all > 0 && number(all));
  byId("damaged").hidden = !damaged;
  document.title = safe(`${all ? `(${number(all)}) ` : ""}${title ?? "solvi"} · Inbox`);
  fill(byId("count"), chosen.search ? `${more ? "Over " : ""}${number(items.length)} found`
    : waiting ? `${number(waiting)} waiting` : "Nothing is waiting");
  fill(byId("oldest"), items.length > 0 && !address().after && `The oldest arrived ${age(items[0].time)}.`);
  byId("start").hidden = !items.length;
  keepingFocus(() => {
    showFilters(queues);
    fill(byId("list"), items.length ? items.map((item) => queueLine(item, hasQuestions))
      : el("li.empty-queue", all ? "Nothing that waits fits these filters." : "All caught up. New items appear here by themselves."));
    fill(byId("pages"),
      address().after && el("a.button", { id: "first-page", href: addressOf(chosen) }, "Back to the oldest"),
      more && el("a.button", { id: "next-page", href: addressOf({ ...chosen, after: items.at(-1).cursor }) }, "Newer"));
  });
  const open = byId("list").querySelector("[aria-current]");
  if (open && open.id !== lineInView) byId("queue").scrollTop = open.offsetTop - innerHeight / 3;
  lineInView = open?.id;
}
