// A page that only shows its blocks.
const { title, subtitle, blocks } = await readEmbedded("page");
document.body.append(el("main.sheet", el("header", el("h1", title), el("p.dim", subtitle)), blocks.map(draw)));
