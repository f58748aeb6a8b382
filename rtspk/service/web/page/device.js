// Device: the speaker network, the state of each part, the doctor's checks and the tolerance.

import { ApiError, api } from "./api.js";
import { Notice, button, card, field, fill, h, options, show } from "./ui.js";

const TITLES = { mqtt: "MQTT", web: "This page" };
const TOLERANCES = [[0.001, "Strict"], [0.003, "Careful"], [0.01, "Usual"], [0.03, "Relaxed"]];
const inWords = (share) => `at most 1 stranger in ${Math.round(1 / share).toLocaleString()} gets a name`;

const finding = (title, text, well, remedy) => h("li.row.spread", {},
  h("div", {}, h("div.sentence", {}, h("strong", {}, TITLES[title] ?? title)), h("small", {}, text), remedy && h("div.sentence", {}, remedy)),
  h(well ? "span.mark" : "span.mark.bad", {}, well ? "OK" : "Fix"));

export function deviceScreen(state) {
  const [network, parts, findings] = [h("div"), h("ul"), h("ul")];
  const [networkNotice, doctorNotice, toleranceNotice] = [new Notice(), new Notice(), new Notice()];
  const progress = h("progress", { hidden: true, "aria-label": "Download" });
  let awaited = null;

  const download = () => networkNotice.run(async () => { awaited = (await api("POST", "network")).id; });
  const examine = () => {
    doctorNotice.run(async () => {
      if (state.health.microphone) doctorNotice.say("Say a sentence to the device now.");
      fill(findings, (await api("POST", "doctor")).map(({ check, result, remedy }) => finding(check, result, !remedy, remedy)));
    });
  };
  const tolerance = h("select", {
    onchange: () => toleranceNotice.run(async () => {
      await api("PUT", "tolerance", { json: { tolerance: Number(tolerance.value) } });
      return ["Saved."];
    }),
  });

  function update() {
    const { model, parts: states, tolerance_is_fixed: fixed } = state.health;
    show(network, [model?.network, model?.people], () => (model?.network ? h("p", {}, "In use.") : [
      h("p", {}, "Not in use. The bundled model misses most short commands in a room, and the network is far better."),
      model?.people
        ? h("p.soft", {}, "Voices cannot be carried over to it. To switch, forget everyone, download it here, and add them again.")
        : button("Download it (28 MB)", download, ".main"),
    ]));
    show(parts, states, () => [
      Object.entries(states).map(([part, { state: text, well }]) => finding(part, text, well)),
      ["mqtt", "wyoming"].filter((part) => !states[part]).map((part) => h("li", {}, h("div.sentence", {}, h("strong", {}, TITLES[part] ?? part)), h("small", {}, "not set up"))),
    ]);
    const current = model?.tolerance ?? 0.01;
    const choices = TOLERANCES.some(([share]) => share === current) ? TOLERANCES : [...TOLERANCES, [current, "Your own"]];
    show(tolerance, choices, () => options(choices.map(([share, word]) => [share, `${word}: ${inWords(share)}`])));
    Object.assign(tolerance, { value: current, disabled: fixed || !model });
  }

  let ticks = 0;
  function tick() {
    const job = state.now.job?.kind === "download" ? state.now.job : null;
    if (++ticks % 25 === 0) api("GET", "health").then((health) => { state.health = health; update(); }, () => {});
    progress.hidden = !job?.running;
    if (job?.running) [awaited, progress.value] = [job.id, job.progress];
    else if (job && job.id === awaited) {
      awaited = null;
      job.error ? networkNotice.fail(new ApiError(job.error)) : networkNotice.say("Done. Now add people.");
    }
  }

  const element = [
    card("Speaker network", network, progress, networkNotice.element),
    card("State", parts),
    card("Check-up", h("p.soft", {}, "Listens for four seconds, and checks the level, noise, model and speed."), button("Run the checks", examine), doctorNotice.element, findings),
    card("Tolerance", field("How sure rtspk must be", tolerance),
      h("small", {}, state.health.tolerance_is_fixed ? "The service's settings fix this." : "The stricter it is, the more often it misses your own people. The door has its own."),
      toleranceNotice.element),
    h("p", {}, button("Log out", state.logOut)),
  ];
  return { element, update, tick };
}
