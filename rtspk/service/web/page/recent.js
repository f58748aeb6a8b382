// Recent: each turn with its result, and "That was…" to teach it to someone.

import { api } from "./api.js";
import { Notice, added, ask, button, card, check, clock, field, form, h, options, result, show } from "./ui.js";

const QUICK = 6; // up to this many people get a button each

export function recentScreen(state) {
  const list = h("ul");
  const notices = new Map();
  const noticeOf = (turn) => notices.get(turn.id) ?? notices.set(turn.id, new Notice()).get(turn.id);

  function askWho(turn) {
    const teach = (name, consent) => async (force) => {
      const outcome = await api("POST", `turns/${turn.id}/speaker`, { json: { name, consent, force } });
      await state.refresh();
      noticeOf(turn).say(added(outcome));
    };
    const names = state.people.map((person) => person.name).sort((a, b) => (b === turn.nearest) - (a === turn.nearest) || a.localeCompare(b));
    const choice = h("select", {}, options(names.map((name) => [name, name])));
    const name = h("input", { required: true, maxLength: 64, autocomplete: "off" });
    const consent = h("input", { type: "checkbox", required: true });
    ask(`Who spoke at ${clock(turn.at)}?`, (act) => [
      names.length > QUICK
        ? form(() => act(teach(choice.value)), h("div.row.fields", {}, field("Someone enrolled", choice), h("button.main", {}, "Teach")))
        : h("div.row", {}, names.map((known) => button(known, () => act(teach(known)), ".main"))),
      form(
        () => act(teach(name.value, consent.checked)),
        field("Someone new", name), check("They have agreed to a voiceprint", consent), h("button", {}, "Add this person"),
      ),
    ]);
  }

  const undo = (turn) => noticeOf(turn).run(async () => {
    await api("DELETE", `turns/${turn.id}/speaker`);
    await state.refresh();
    return ["Undone."];
  });

  const row = (turn) => h("li", {},
    h("div.row.spread", {},
      h("div", {},
        h("strong", {}, turn.taught ?? turn.speaker ?? "Unknown voice"),
        h("div.sentence", {}, turn.taught ? "Taught by you" : result(turn)),
        h("small", {}, `${clock(turn.at)} · ${turn.source}`)),
      turn.taught
        ? button("Undo", () => undo(turn), "", { id: `turn-${turn.id}`, "aria-label": `Undo the turn at ${clock(turn.at)}` })
        : button("That was…", () => askWho(turn), "", { id: `turn-${turn.id}`, "aria-label": `That was… (the turn at ${clock(turn.at)})` })),
    notices.get(turn.id)?.element ?? noticeOf(turn).element);

  function update() {
    show(list, state.turns, () => (state.turns.length ? state.turns.map(row) : h("li.soft", {}, "Nothing has been heard lately. Say a sentence, and it shows here.")));
  }

  const advice = h("p.soft", {}, "If someone was missed, say who it was, and rtspk learns. Turns are kept in memory for ten minutes, and cannot be played.");
  return { element: card("Recent turns", advice, list), update, followsTurns: true };
}
