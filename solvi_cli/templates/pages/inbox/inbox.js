// The inbox shows what its address says, so Back, Forward and a copied link all work.

const REFRESH_SECONDS = 15;
const SEARCH_DELAY = 250;
const latestQueue = latestOnly();
const latestView = latestOnly();
let searchTimer = 0;

async function loadQueue() {
  const found = await latestQueue(ask("queue", { ...filters(), after: address().after, item: current?.key }));
  showQueue(found);
  // A hold runs out while the tab is out of sight, and another reviewer's may end.
  if (current && !isBusy && Boolean(current.holder) !== Boolean(found.holder) && !byId("item").querySelector("textarea:focus")) route();
}

const refreshQueue = () => loadQueue().catch(showTrouble);

async function route() {
  const { view, item, of, token } = address();
  if (token) {
    keepToken(token, sessionStorage);
    history.replaceState(null, "", addressOf({ ...address(), token: "" }));
  }
  tell("trouble", "");
  try {
    const wasOpen = current;
    current = null;
    if (wasOpen && !item) await latestView(letGo());
    const [opened, figures] = await latestView(Promise.all([
      item && ask("item", { item: [item, of ?? ""] }).catch((error) => {
        if (![404, 422].includes(error.status)) throw error;
        tell("trouble", "There is no such item. It may have been erased.");
      }),
      view === "overview" && ask("overview"),
    ]));
    if (figures) {
      showPart("overview");
      fill(byId("figures"), figures.map(draw));
      ask("promises").then((cards) => fill(byId("promises"), cards.map(draw)), showTrouble);
    } else if (opened) {
      showWork(opened);
    }
    await loadQueue();
    if (!figures && !opened) {
      showWork(null);
      if (wasOpen) (byId(`line-${wasOpen.key.join("-")}`) ?? byId("count")).focus();
    }
  } catch (error) {
    showTrouble(error);
  }
}

function go(hash, how = "pushState") {
  history[how](null, "", hash);
  route();
}

const start = () => acting(() => takeNext(address().after ?? ""));
byId("start").onclick = start;
// The second half of a double click would land on the next item.
byId("item").addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);
for (const key of ["question", "check"]) byId(key).onchange = ({ target }) => go(addressOf({ ...filters(), [key]: target.value }));
byId("search").oninput = ({ target }) => {
  clearTimeout(searchTimer);
  const search = () => go(addressOf({ ...filters(), search: target.value.trim() }), filters().search ? "replaceState" : "pushState");
  searchTimer = setTimeout(search, SEARCH_DELAY);
};
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  keepToken(byId("token").value, byId("remember").checked ? localStorage : sessionStorage);
  byId("token").value = "";
  route();
};
byId("sign-out").onclick = async () => {
  await letGo();
  forgetToken();
  location.replace(location.pathname);
};
addEventListener("keydown", (event) => {
  if (byId("work").hidden || byId("conflict").open || event.altKey) return;
  if (current) onItemKey(event);
  else if (isTyping(event)) return;
  else if (event.key === "z" && (event.ctrlKey || event.metaKey)) undo();
  else if (event.key === "Enter" && !event.repeat && !byId("start").hidden && !event.target.matches("a, button")) start();
});
addEventListener("popstate", route);
addEventListener("pagehide", () => current && letGo());

const isLeavingItem = () => !current && !byId("item").hidden;
const isWatched = () => !document.hidden && !byId("work").hidden && !isLeavingItem();
const refreshQuietly = () => isWatched() && loadQueue().catch(() => {});
setInterval(refreshQuietly, 1000 * REFRESH_SECONDS);
document.addEventListener("visibilitychange", refreshQuietly);
route();
