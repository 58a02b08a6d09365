// The ways to answer an item. Each calls `answer(what to send, the same in words)`.
// Letters are kept for finding an option, so no letter is a command.

const MOST_KEYED = 9;
const MOST_LISTED = 200;
// So that "Card arrival", "card_arrival" and "cardArrival" are the same.
const squeezed = (text) => text.toLowerCase().normalize("NFD").replace(/[\s_\p{M}]|(?<=\w)-/gu, "");

// A button that a key presses. `key` is spelled as aria-keyshortcuts has it.
const KEY_SIGNS = { ArrowRight: "→", Plus: "+", "Control+Z": "Ctrl Z", "Control+Enter": "Ctrl Enter" };
const keyHint = (key) => key && el("kbd", { "aria-hidden": "true" }, KEY_SIGNS[key] ?? key);
const keyed = (selector, key, attributes, ...children) =>
  el(selector, { "aria-keyshortcuts": key, ...attributes }, children, keyHint(key));

function matchingOptions(options, typed) {
  const [words, whole] = [typed.split(/[\s_]+/).map(squeezed), squeezed(typed)];
  const rank = ({ label }) => (squeezed(label) === whole ? 0 : squeezed(label).startsWith(whole) ? 1 : 2);
  return options.filter(({ label }) => words.every((word) => squeezed(label).includes(word)))
    .sort((one, other) => rank(one) - rank(other));
}

function optionChoices({ text, options, multi, proposed }, answer) {
  const chosen = new Set();
  const areMany = options.length > MOST_KEYED;
  const areDigits = options.every(({ label }) => /^\d$/.test(label));
  const isTypedByDigits = areMany && options.some(({ label }) => /^\d/.test(label));
  const keyOf = (option, place) => (areDigits ? option.label : !isTypedByDigits && place < MOST_KEYED && String(place + 1));
  const send = (picked) => answer({ options: picked.map(({ at }) => at) }, picked.map(({ label }) => label).join(", ") || "no option");

  function pick(option) {
    if (!multi) return send([option]);
    if (!chosen.delete(option)) chosen.add(option);
    if (find.value) {
      find.value = "";
      find.focus();
    }
    keepingFocus(showOptions);
  }

  function showOptions() {
    const typed = find.value.trim();
    const found = typed ? matchingOptions(options, typed) : options;
    list.classList.toggle("finding", Boolean(typed));
    fill(list, found.slice(0, MOST_LISTED).map((option, place) => {
      const key = !typed && keyOf(option, place);
      const state = { id: `option-${option.at}`, "aria-keyshortcuts": key, "aria-pressed": multi && String(chosen.has(option)) };
      return el("button.option", { ...state, "--share": option.share, onclick: () => pick(option) },
        keyHint(typed && !place ? "Enter" : key), el("span.grow", option.label),
        option.share != null ? el("small", percent(option.share)) : proposed?.includes(option.at) && el("small", "proposed"));
    }), !found.length && el("p.dim", "No option has those words."));
    fill(picked, multi && chosen.size > 0 && `Chosen: ${[...chosen].map(({ label }) => label).join(", ")}`);
  }

  const list = el("div.options");
  const picked = el("small", { role: "status", hidden: !multi });
  const find = el("input", {
    id: "find", type: "search", hidden: !areMany, autocomplete: "off", "aria-label": "Find an option",
    placeholder: `Type to find one of ${number(options.length)}`, oninput: showOptions,
    onkeydown({ key, repeat, isComposing }) {
      if (key !== "Enter" || repeat || isComposing) return;
      if (find.value.trim()) list.querySelector("button")?.click();
      else if (multi) send([...chosen]);
    },
  });
  showOptions();
  return [
    el("h2", text), multi && el("small", "Choose all that apply."), find, list, picked,
    multi && keyed("button.button.primary", "Enter", { onclick: () => send([...chosen]) }, "Save"),
  ];
}

// A record is edited field by field. Its JSON is there for adding and removing fields.
function valueEditor(values, answer) {
  const editor = el("div.flow", { id: "editor", hidden: true });
  const box = (text, fewest) => Object.assign(el("textarea", { spellcheck: "false", rows: Math.min(20, Math.max(fewest, text.split("\n").length)) }), { value: text });

  editor.open = (at, asText = false) => {
    const { text = "", form = [] } = values[at] ?? {};
    const isForm = form.length > 0 && !asText;
    const fields = isForm ? form.map(([label, own]) => [label, box(own, own.length > 60 ? 2 : 1)]) : [["The right value", box(text, 4)]];
    const typed = () => fields.map(([, input]) => input.value);
    const save = () => answer(isForm ? { candidate: at, fields: typed() } : { edited: typed()[0] }, "your own value");
    fill(editor, fields.map(([label, input]) => el("label.field", label, input)), el("p.row",
      keyed("button.button.primary", "Control+Enter", { onclick: save }, "Save this value"),
      el("button.button", { onclick: () => { editor.hidden = true; } }, "Cancel"),
      isForm && el("button.button", { onclick: () => editor.open(at, true) }, "Edit as JSON"))).hidden = false;
    fields[0][1].focus();
  };
  return editor;
}

function valueChoices(item, answer) {
  const { proposals, values } = item;
  const isOne = proposals.length === 1;
  const areShort = proposals.every((each) => each.text.length < 30);
  const use = (at) => answer({ candidate: at }, isOne ? "it is right" : proposals[at].label.toLowerCase());
  const editor = valueEditor(values, answer);
  const returned = proposals.map(() => el("div", { hidden: true }));
  const cards = proposals.map((proposal, at) => candidateCard(
    { ...proposal, label: isOne ? "" : proposal.label, text: values[at].block ? "" : proposal.text },
    values[at].block && draw(values[at].block), returned[at],
    !item.holder && !item.is_revealed && el("p.row",
      !isOne && el("button.button", { "aria-label": `Use this: ${proposal.label}`, onclick: () => use(at) }, "Use this"),
      el("button.button", { "aria-label": `Edit ${proposal.label}`, onclick: () => editor.open(at) }, "Edit"))));
  if (item.has_rows) {
    ask("rows", { item: item.key }).then((blocks) => blocks.forEach((block, at) => {
      if (block) fill(returned[at], draw(block)).hidden = false;
    }), () => {});
  }
  const option = (key, label, share, onclick) =>
    el("button.option", { "aria-keyshortcuts": key, "--share": share, onclick }, keyHint(key), el("span.grow", label));
  const [heading, question, none] = [
    ["Nothing usable was proposed", "What is the right value?", "There is none"],
    ["What was proposed", "Is it right?", "No, it is wrong"],
  ][proposals.length] ?? ["The candidates", "Which one is right?", "None of these"];
  return {
    beside: el("section.card.flow", el("h2", heading), cards.length > 0 && el("div.candidates", cards), editor),
    panel: [
      el("header", el("h2", question), el("p", item.text)),
      el("div.options",
        proposals.map(({ label, text, share }, at) => option(String(at + 1), isOne ? "Yes, it is right" : areShort ? text : label, !isOne && share, () => use(at))),
        option("-", none, 0, () => answer({}, none.toLowerCase())),
        option("=", proposals.length ? "Edit to make it right" : "Write it", 0, () => editor.open(0))),
    ],
  };
}
