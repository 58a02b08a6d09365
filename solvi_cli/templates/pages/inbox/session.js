// Who the reviewer is, and talking to the server.
// The token goes in a header and never in a cookie, so no other site or port can use it.

const STORES = [sessionStorage, localStorage];
const storedToken = () => STORES.map((store) => store.getItem("solvi token")).find(Boolean);
// One for each tab. The server hands each item to one session at a time.
const SESSION = sessionStorage["solvi session"] ??= crypto.getRandomValues(new Uint32Array(4)).join("-");

class Refusal extends Error {
  constructor(status, body) {
    super(body.error ?? `The server answered with status ${status}.`);
    Object.assign(this, { status, body });
  }
}

async function ask(name, body = {}, options = {}) {
  const token = storedToken();
  const response = await fetch(`inbox/${name}`, {
    method: "POST",
    headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
    body: JSON.stringify({ session: SESSION, ...body }),
    ...options,
  }).catch(() => {
    throw new Refusal(0, { error: "The server cannot be reached. Try again in a moment." });
  });
  if (!response.ok) throw new Refusal(response.status, await response.json().catch(() => ({})));
  return response.json();
}

const letGo = () => ask("leave", {}, { keepalive: true }).catch(() => {});
const forgetToken = () => STORES.forEach((store) => store.removeItem("solvi token"));

function keepToken(token, store) {
  forgetToken();
  store.setItem("solvi token", token.trim().replace(/[^!-~]/g, "?")); // a header takes nothing else
}

function tell(id, text) {
  fill(byId(id), text).hidden = !text;
}

function showTrouble(error) {
  if (!(error instanceof Refusal)) throw error;
  if (error.status !== 401 && !(error.status === 403 && storedToken())) {
    byId("loading").hidden = true;
    tell("trouble", error.message.replace(/^./, (first) => first.toUpperCase()));
    return byId("trouble").scrollIntoView({ block: "center" });
  }
  if (byId("sign-in").hidden || storedToken()) {
    tell("refused", storedToken() && (error.status === 401 ? "That token is not known here." : "That token is not for reviewing."));
  }
  forgetToken();
  showPart("sign-in");
  byId("token").focus();
}

function showPart(wanted) {
  for (const id of ["loading", "sign-in", "work", "overview"]) byId(id).hidden = id !== wanted;
  byId("tabs").hidden = wanted === "sign-in";
  byId("sign-out").hidden = !storedToken();
  for (const [tab, part] of [["to-queue", "work"], ["to-overview", "overview"]]) {
    byId(tab).ariaCurrent = part === wanted ? "page" : null;
  }
}
