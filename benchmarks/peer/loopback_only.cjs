// With its telemetry off, promptfoo still reports that it is off. This keeps that report here.
const fetchAnywhere = globalThis.fetch;
globalThis.fetch = (target, options) =>
  new URL(target.url ?? target).hostname === "127.0.0.1"
    ? fetchAnywhere(target, options)
    : Promise.reject(new Error("only this machine is reached"));
