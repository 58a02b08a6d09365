// The blocks of features/blocks.py, by the lower-case name of each class.

const draw = (block) => BLOCKS[block.type](block);
const flow = (blocks) => el("div.flow", blocks.map(draw));
const pairs = (list) => el("dl.pairs", list.map(([name, ...body]) => [el("dt", name), el("dd", body)]));
const meter = (share, tone = "") => el(`i.meter.${tone}`, { "--share": share });
// What may scroll can be reached by keyboard.
const scrolling = (...children) => el("div.scroll", { tabindex: 0 }, children);
const isLong = (text) => text.length > 1500 || text.split("\n").length > 25;
const preformatted = (text, tone = "") => text && el(`pre.${tone}`, { tabindex: 0 }, text);

function candidateCard({ label, text, note, share, leads }, ...more) {
  return el(`div.candidate.${leads ? "leads" : ""}`,
    label && el("p.row", el("b.grow", label), badge(leads && "chosen")),
    share != null && meter(share, leads ? "" : "dim"), preformatted(text), note && el("small", note), more);
}

// In a long one, each quote has a button that brings it into view.
function markedDocument({ label, pieces }) {
  const parts = pieces.map(([text, about]) => (about ? el("mark", { title: `Quoted for ${about}` }, text) : text));
  const box = scrolling(parts);
  const jump = (mark) => el("button.button", { title: mark.title, onclick: () => box.scrollTo(0, mark.offsetTop - 60) }, mark.textContent);
  const marks = isLong(box.textContent) ? [...box.children] : [];
  if (marks.length) requestAnimationFrame(() => box.scrollTo(0, marks[0].offsetTop - 60));
  return el("figure.document", el("figcaption", label), box, marks.length > 0 && el("p.row.quotes", el("small", "Go to a quote"), marks.map(jump)));
}

const BLOCKS = {
  section: ({ title, blocks, note, tone, folded }) => el("details.section", { open: !folded },
    el("summary", title, tone ? badge(note, tone) : note && el("span.dim", note)), flow(blocks)),

  paragraph: ({ text, tone }) => el(tone && tone !== "dim" ? `p.notice.${tone}` : `p.${tone ?? ""}`, text),

  entries: ({ entries }) => pairs(entries.map(([name, text, verdict, tone]) => [name, badge(verdict, tone), isLong(text) ? scrolling(text) : text])),

  bars: ({ bars }) => pairs(bars.map(([label, share, note, leads]) => [label, meter(share, leads ? "" : "dim"), note])),

  passage: ({ label, text, note, tone }) =>
    pairs([[label, preformatted(text, tone), note && el(`p.aside.${tone || "dim"}`, note)]]),

  quote: ({ field, before, quote, after }) =>
    pairs([[`quote ${field}`, preformatted([before, el("mark", quote), after], "dim")]]),

  document: markedDocument,

  picture: ({ label, note, url }) =>
    pairs([[label, url && el("img.attached", { src: url, alt: note }), el("p.aside.dim", note)]]),

  candidates: ({ candidates }) => el("div.candidates", candidates.map((each) => candidateCard(each))),

  table({ columns, rows, label, note }) {
    const kinds = columns.map((_, at) => (columns.length > 1 && rows.every((row) => /^([-+<>]?[\d,.]+%?|)$/.test(row[at])) ? "numeric" : ""));
    const line = (tag, cells) => el("tr", cells.map((cell, at) => el(`${cell === "" ? "td" : tag}.${kinds[at]}`, cell)));
    return el("figure.table", label && el("figcaption", label),
      scrolling(el("table", el("thead", line("th", columns)), el("tbody", rows.map((row) => line("td", row))))),
      note && el("p.aside.dim", note));
  },
};
