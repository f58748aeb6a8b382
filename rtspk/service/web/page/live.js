// Live: the level, who is speaking, each score against what it needs, and the last minutes.

import { card, fill, h, result, show } from "./ui.js";

const SPAN_MS = 3 * 60000;
const SCORE_RANGE = [-10, 20];
let spans = []; // of { name, from, to }, in the browser's time

export function remember(event) {
  if (!("start" in event)) return;
  const now = Date.now();
  const at = (seconds) => now - 1000 * (event.time - seconds);
  const open = spans.find((span) => !span.to);
  if (open && !event.source) open.to = at(event.end ?? event.start);
  if (event.event !== "ended") spans.push({ name: event.speaker, from: at(event.start), to: event.source && now });
}

const percent = (share) => `${100 * Math.min(Math.max(share, 0), 1)}%`;
const gauge = (label, note, ...marks) => h("div.gauge", {}, h("span", {}, label), h("div.track", { "aria-hidden": true }, marks), h("span", {}, note));
const bar = (from, to, tint) => h("i", { style: { left: percent(from), width: percent(to - Math.max(from, 0)), "--tint": tint } });

export function liveScreen(state) {
  const start = h("div");
  const who = h("div", { "aria-live": "polite" });
  const [level, scores, timeline] = [h("div"), h("div"), h("div")];
  const tint = (name) => {
    const place = state.people.findIndex((person) => person.name === name);
    return place < 0 ? "var(--grey)" : `var(--c${place % 6})`;
  };
  let lastScores = [];

  function update() {
    show(start, [state.people.length, state.health.model], () => !state.people.length && card(
      "Start here",
      state.health.model?.network === false && h("p", {}, "First get the speaker network, under ", h("a", { href: "#device" }, "Device"), ": it is far better in a room."),
      h("p", {}, "Nobody is enrolled yet. ", h("a", { href: "#people" }, "Add the first person"), ", which takes half a minute."),
    ));
    if (!spans.length) spans = state.turns.map((turn) => {
      const from = Date.parse(turn.at) - 1000 * (turn.time - turn.start);
      return { name: turn.speaker, from, to: from + 1000 * Math.max(turn.speech_s, 1) };
    });
  }

  function tick() {
    const { level_db: decibels, speaking } = state.now;
    const deaf = !state.health.microphone;
    show(who, [speaking, deaf], () => [
      h("p.who", { style: { color: speaking?.speaker ? tint(speaking.speaker) : "var(--soft)" } }, speaking ? speaking.speaker ?? "Unknown voice" : deaf ? "No microphone" : "Quiet"),
      h("p.soft.sentence", {}, speaking ? result(speaking) : deaf ? state.health.parts.microphone?.state ?? "Commands from satellites show below, and under Recent." : "Say a sentence."),
    ]);
    fill(level, !deaf && gauge("Level", `${decibels ?? -100} dB`, bar(0, 1 + (decibels ?? -100) / 70, "var(--accent)")));

    lastScores = state.now.scores.length ? state.now.scores : lastScores;
    const place = (score) => (score - SCORE_RANGE[0]) / (SCORE_RANGE[1] - SCORE_RANGE[0]);
    show(scores, lastScores, () => (lastScores.length ? [
      lastScores.map(({ name, score, needs }) => gauge(
        name, needs === null ? score.toFixed(1) : `${score.toFixed(1)} of ${needs.toFixed(1)}`,
        bar(0, place(score), tint(name)), needs !== null && h("b", { style: { left: percent(place(needs)) } }),
      )),
      h("small", {}, "For the latest voice. A name is given when a bar passes its mark."),
    ] : h("p.soft", {}, "Each person's score shows here once someone speaks.")));

    const now = Date.now();
    const share = (time) => 1 - (now - time) / SPAN_MS;
    for (const span of spans) if (!span.to && !speaking && now - span.from > 10000) span.to = now;
    spans = spans.filter((span) => !span.to || share(span.to) > 0);
    const names = [...new Set(spans.map((span) => span.name))].sort((a, b) => (a === null) - (b === null) || a.localeCompare(b));
    fill(timeline, names.length ? names.map((name) => {
      const own = spans.filter((span) => span.name === name);
      const seconds = own.reduce((sum, span) => sum + (span.to ?? now) - span.from, 0) / 1000;
      return gauge(name ?? "Unknown", `${seconds.toFixed(0)} s`, own.map((span) => bar(share(span.from), share(span.to ?? now), tint(name))));
    }) : h("p.soft", {}, "Nobody has spoken."));
  }

  const element = [start, card("Speaking now", who, level), card("Scores", scores), card("The last three minutes", timeline)];
  return { element, update, tick };
}
