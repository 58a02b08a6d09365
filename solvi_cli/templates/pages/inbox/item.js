// One item: its input, why it is here, what helps to decide, and the answer.

const TOAST_SECONDS = 8;
let answered = []; // this reviewer's answers, for undo
let current = null;
let isBusy = false;
let toastTimer = 0;

function toast(text, ...more) {
  fill(byId("toast"), text && el("p", el("span", text), more));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(byId("toast")), 1000 * TOAST_SECONDS);
}

// One at a time, or a second key press would answer an item that nobody has seen.
async function acting(action) {
  if (isBusy) return;
  isBusy = true;
  try {
    await action();
    tell("trouble", "");
  } catch (error) {
    showTrouble(error);
  } finally {
    isBusy = false;
  }
}

function moveTo(item) {
  history.pushState(null, "", item ? addressOfItem(item.key) : addressOf(filters()));
  showWork(item);
  refreshQueue();
}

async function takeNext(after) {
  const item = await ask("next", { ...filters(), after });
  moveTo(item);
  if (!item) toast(after ? "You have reached the end of the queue." : "Everything that waits is open with somebody else.");
}

async function record(item, said, words, seen = item.seen) {
  try {
    const { correction, next } = await ask("answer", { ...filters(), ...said, item: item.key, after: item.cursor, seen });
    answered.push({ item: item.key, seen: correction });
    moveTo(next);
    toast(`Saved for row ${item.id}: ${words}.`, el("button", { onclick: undo }, "Undo"),
      item.is_hidden && el("button", { onclick: () => reveal(item), title: "Show the automatic answer. Yours is then final." }, "Compare"));
  } catch (error) {
    if (error.status !== 409) throw error;
    showConflict(error, words, () => takeNext(item.cursor), () => record(item, said, words, error.body.seen));
  }
}

const undo = () => answered.length && acting(async () => {
  const item = await ask("undo", answered.at(-1)).catch((error) => {
    if (error.status) answered.pop(); // it was refused, and would be again
    throw error;
  });
  answered.pop();
  moveTo(item);
  toast(`Your answer for row ${item.id} is undone.`);
});

// After this, an answer could be swayed, so the one that was given can no longer be undone.
const reveal = (item) => acting(async () => {
  const { automatic, agrees } = await ask("reveal", { item: item.key });
  answered = answered.filter((each) => String(each.item) !== String(item.key));
  toast(`The automatic answer for row ${item.id} was ${agrees ? "the same" : automatic}.`);
  if (current === item) await route();
});

function showConflict({ message, body }, words, keep, replace) {
  const dialog = byId("conflict");
  const choose = (action) => () => {
    dialog.close();
    acting(action);
  };
  fill(dialog, el("div.flow",
    el("h2", { id: "conflict-title" }, "Somebody else has answered this"),
    el("p", `${message} You said: ${words}. Both stay on record, and the later one counts.`), body.blocks.map(draw),
    el("p.row", el("button.button.primary", { onclick: choose(keep) }, "Keep theirs"),
      el("button.button", { onclick: choose(replace) }, "Replace it with mine")))).showModal();
}

function answerPanel(item, panel, note, answer) {
  const skip = keyed("button", "ArrowRight", { onclick: () => acting(() => takeNext(item.cursor)) }, "Skip");
  const closed = (title, why) => [el("h2", title), el("p.dim", why), el("div.actions", skip)];
  if (item.is_revealed) return closed("This answer stands", "It was given before the automatic answer was shown.");
  if (item.holder) return closed(`${item.holder} has this open`, "Each item goes to one reviewer at a time.");
  const field = el("label.field", { hidden: true }, "Note, saved with your answer", note);
  const addNote = () => {
    field.hidden = false;
    note.focus();
  };
  return [panel, field, el("div.actions",
    !item.about_value && keyed("button", "-", { onclick: () => answer({}, "none of these") }, "None of these"),
    keyed("button", "Plus", { onclick: addNote }, "Add a note"), skip,
    keyed("button", "Control+Z", { onclick: undo, disabled: !answered.length }, "Undo my last answer"))];
}

function showItem(item) {
  const note = el("textarea", { rows: 3, maxlength: 10_000 });
  const answer = (said, words) => acting(() => record(item, { ...said, note: note.value }, words));
  const values = item.about_value || item.proposals.length ? valueChoices(item, answer) : {};
  const panel = item.about_value ? values.panel : optionChoices(item, answer);
  const card = (title, blocks) => blocks.length > 0 && draw({ type: "card", title, blocks });
  fill(byId("item"),
    el("header.row", el("h1", { tabindex: -1 }, el("span.dim", "Row "), item.id), reasonBadge(item.reason), ageOf(item.time)),
    el("div.case.flow",
      item.seen && card("It has been answered", item.history),
      el("section.card.flow", el("h2.unseen", "The input"), item.input.length ? item.input.map(draw) : el("p.dim", "This row has no input.")),
      el(`section.reason.notice.${REASONS[item.reason]?.tone ?? ""}`, el("h2", "Why it is here"), el("p", item.why),
        item.is_hidden && item.seen && el("p", el("button.button", { onclick: () => reveal(item) }, "Show it, and make this answer final")),
        item.is_replaced && el("p", "The same row has been decided again since, so this no longer waits.")),
      !item.seen && card("Earlier answers", item.history), values.beside),
    el("section.answer.card.flow", answerPanel(item, panel, note, answer)),
    el("div.help.flow",
      item.help.map(({ title, note: about, blocks }) => draw({ type: "card", title, note: about, blocks })),
      item.details.length > 0 && card("", [{ type: "section", title: "Every step of the decision", folded: true, blocks: item.details }])));
}

function showWork(item) {
  current = item;
  showPart("work");
  byId("work").classList.toggle("reviewing", Boolean(item));
  fill(byId("item")).hidden = !item;
  if (!item) return;
  showItem(item);
  scrollTo(0, 0);
  byId("item").querySelector("h1").focus({ preventScroll: true });
}

function onItemKey(event) {
  const [isCommand, { key, target }] = [event.ctrlKey || event.metaKey, event];
  const name = isCommand ? `Control+${key.length > 1 ? key : key.toUpperCase()}` : key === "+" ? "Plus" : key;
  const options = [byId("find"), ...document.querySelectorAll(".option")].filter((node) => node && !node.hidden);
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  const isInField = isTyping(event) && name !== "Control+Enter" && !(target.id === "find" && !target.value && key !== "Enter");
  const button = [...byId("item").querySelectorAll("[aria-keyshortcuts]")]
    .find((node) => node.ariaKeyShortcuts === name && node.offsetParent);
  if (step && options.includes(target)) {
    options[options.indexOf(target) + step]?.focus();
  } else if (key === "Escape") {
    if (isTyping(event)) byId("item").querySelector("h1").focus({ preventScroll: true });
    else go(addressOf(filters()));
    return;
  } else if (isInField || (key === "Enter" && !isCommand && target.matches("a, button, summary"))) {
    return;
  } else if (button && !(key === "ArrowRight" && target.matches(".scroll, pre"))) {
    if (!event.repeat) button.click();
  } else {
    if (!isCommand && /^[\p{L}\p{N}]$/u.test(key)) byId("find")?.focus(); // which the letter then lands in
    return;
  }
  event.preventDefault();
}
