// The HTTP API, as docs/web.md describes it.

export class ApiError extends Error {
  constructor(sentence, status = 0, canForce = false) {
    super(sentence);
    Object.assign(this, { status, canForce });
  }
}

export const session = {
  get token() { return localStorage.getItem("rtspk-token"); },
  set token(value) { value ? localStorage.setItem("rtspk-token", value) : localStorage.removeItem("rtspk-token"); },
  onEnd() {},
};

async function send(method, path, { query = {}, json, body, signal } = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value || value === 0));
  const headers = session.token ? { Authorization: `Bearer ${session.token}` } : {};
  const response = await fetch(`api/${path}?${search}`, { method, headers, body: json ? JSON.stringify(json) : body, signal })
    .catch(() => { throw new ApiError("the service cannot be reached"); });
  if (response.ok) return response;
  const { error, can_force: canForce } = await response.json().catch(() => ({ error: response.statusText }));
  if (response.status === 401 && path !== "login") session.onEnd();
  throw new ApiError(error, response.status, canForce);
}

export async function api(method, path, options) {
  return (await send(method, path, options)).json();
}

export async function save(path, query) {
  const response = await send("GET", path, { query });
  const download = response.headers.get("Content-Disposition").split('"')[1];
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// Calls on.open, on.live and on.message until `stop` fires, and reconnects. EventSource cannot send a token.
export async function follow(on, stop) {
  while (!stop.aborted) {
    const attempt = new AbortController();
    const giveUp = () => attempt.abort();
    let watchdog = setTimeout(giveUp, 5000);
    stop.addEventListener("abort", giveUp);
    try {
      const response = await send("GET", "events", { query: { live: 1 }, signal: attempt.signal });
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      on.open();
      for (let rest = "", part; !(part = await reader.read()).done;) {
        clearTimeout(watchdog);
        watchdog = setTimeout(giveUp, 5000);
        const blocks = (rest + part.value).split("\n\n");
        rest = blocks.pop();
        for (const block of blocks) {
          const data = block.split("\n").find((line) => line.startsWith("data: "));
          if (data) on[block.startsWith("event: live") ? "live" : "message"](JSON.parse(data.slice(6)));
        }
      }
      on.lost();
    } catch (error) {
      if (!stop.aborted) on.lost(error.status === 503 ? error.message : undefined);
    }
    clearTimeout(watchdog);
    stop.removeEventListener("abort", giveUp);
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}
