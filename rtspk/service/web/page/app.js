// Logs in, keeps the state that the screens share, and shows one screen at a time.

import { api, follow, session } from "./api.js";
import { deviceScreen } from "./device.js";
import { doorScreen } from "./door.js";
import { liveScreen, remember } from "./live.js";
import { peopleScreen } from "./people.js";
import { recentScreen } from "./recent.js";
import { Notice, card, field, fill, form, h } from "./ui.js";

const SCREENS = { live: liveScreen, recent: recentScreen, people: peopleScreen, door: doorScreen, device: deviceScreen };
const [main, nav, offline] = ["main", "nav", "#offline"].map((selector) => document.querySelector(selector));
const lostText = offline.textContent;
const state = { health: null, people: [], turns: [], now: { scores: [] }, refresh, logOut };
// A screen is { element, update, tick, heard }: the last three are called for new state, live figures and events.
let screen = null;
let stream = null;

async function refresh() {
  const [health, people, turns] = await Promise.all([
    api("GET", "health"), api("GET", "people").catch(() => []), api("GET", "turns"),
  ]);
  if (!session.token) return;
  Object.assign(state, { health, people, turns });
  document.querySelector("#device-name").textContent = health.device;
  nav.querySelector('[href="#door"]').hidden = !health.door;
  screen ? screen.update?.() : route();
}

function route() {
  if (!session.token || !state.health) return;
  const name = Object.hasOwn(SCREENS, location.hash.slice(1)) ? location.hash.slice(1) : "live";
  for (const link of nav.children) link.hash === `#${name}` ? link.setAttribute("aria-current", "page") : link.removeAttribute("aria-current");
  nav.hidden = false;
  screen = SCREENS[name](state);
  fill(main, screen.element);
  screen.update?.();
  screen.tick?.();
}

function connect() {
  const quietly = () => refresh().catch(() => {});
  stream?.abort();
  if (document.hidden || !session.token) return;
  stream = new AbortController();
  follow({
    open() { offline.hidden = true; quietly(); },
    lost(cause) { Object.assign(offline, { hidden: false, textContent: cause ?? lostText }); },
    live(now) {
      const { version, level_db: level } = state.now;
      state.now = now;
      if (version && (version !== now.version || (level === null) !== (now.level_db === null))) quietly();
      screen?.tick?.();
    },
    async message(event) {
      remember(event);
      screen?.heard?.(event);
      if (event.event !== "ended") state.turns = await api("GET", "turns").catch(() => state.turns);
      if (screen?.followsTurns) screen.update();
    },
  }, stream.signal);
}

function logOut() {
  session.token = screen = null;
  stream?.abort();
  nav.hidden = offline.hidden = true;
  document.querySelector("dialog")?.close();
  const notice = new Notice();
  const password = h("input", { type: "password", autocomplete: "current-password", required: true });
  fill(main, card("Log in", form(
    () => notice.run(() => logIn(password.value)),
    field("Password", password),
    h("small", {}, "The installer printed it. It is kept on the device, in /etc/rtspk/web-password."),
    h("button.main", {}, "Log in"),
    notice.element,
  )));
  password.focus();
}

async function logIn(password) {
  session.token = (await api("POST", "login", { json: { password } })).token;
  connect();
}

async function start() {
  const linked = new URLSearchParams(location.hash.slice(1)).get("password");
  if (!linked) return session.token ? connect() : logOut();
  history.replaceState(null, "", location.pathname);
  await logIn(linked).catch(logOut);
}

session.onEnd = () => session.token && logOut();
addEventListener("hashchange", () => (location.hash.startsWith("#password=") ? start() : route()));
document.addEventListener("visibilitychange", connect);
start();
