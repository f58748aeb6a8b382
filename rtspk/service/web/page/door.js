// Door: who is allowed, their codes, lock-outs and the log.

import { api, save } from "./api.js";
import { Notice, ask, button, card, field, fill, form, h, options, show, when } from "./ui.js";

export function doorScreen(state) {
  const [allowed, lockouts, log] = [h("ul"), h("ul"), h("div.scroll", { tabIndex: 0, role: "region", "aria-label": "Attempts" })];
  const [codeNotice, lockNotice, logNotice] = [new Notice(), new Notice(), new Notice()];
  const person = h("select", { required: true });
  const code = h("input", { type: "password", required: true, minLength: 4, autocomplete: "off" });
  const label = h("input", { maxLength: 64, placeholder: "Blue fob" });
  const filters = {
    person: h("select"),
    outcome: h("select", {}, options([["", "Any"], ["granted", "Granted"], ["refused", "Refused"]])),
    since: h("input", { type: "date" }),
    until: h("input", { type: "date" }),
  };
  const query = () => Object.fromEntries(Object.entries(filters).map(([key, control]) => [key, control.value]));
  const change = (...request) => async () => { await api(...request); await update(); };

  const revoke = (name, which) => ask(which ? `Revoke “${which}” of ${name}?` : `Take away all of ${name}'s access?`, (act) => (
    button("Revoke", () => act(change("DELETE", "door/allowed", { query: { name, label: which } })), ".danger")
  ));
  const access = ({ name, active, labels }) => h("li", {},
    h("div.row.spread", {},
      h("div", {}, h("strong", {}, name), !active && h("small", {}, "Off: the voice that was allowed is gone or has changed. Give them a code again.")),
      button("Revoke all", () => revoke(name), ".danger", { "aria-label": `Revoke all of ${name}` })),
    labels.map((which) => h("div.row.spread", {}, h("span.soft", {}, which), button("Revoke", () => revoke(name, which), "", { "aria-label": `Revoke ${which} of ${name}` }))));
  const lockout = ({ name, wait_s: wait }) => h("li.row.spread", {},
    h("span", {}, h("strong", {}, name), ` waits ${wait < 90 ? `${wait} s` : `${Math.round(wait / 60)} minutes`}`),
    button("Unlock", () => lockNotice.run(change("DELETE", "door/lockouts", { query: { name } })), "", { "aria-label": `Unlock ${name}` }));

  async function update() {
    const names = state.people.map(({ name }) => [name, name]);
    show(person, names, () => options(names));
    show(filters.person, names, () => options([["", "Anyone"], ...names]));
    try {
      const [door, attempts] = await Promise.all([api("GET", "door"), api("GET", "door/log", { query: query() })]);
      show(allowed, door.allowed, () => (door.allowed.length ? door.allowed.map(access) : h("li.soft", {}, "Nobody is allowed in. Give someone a code below.")));
      show(lockouts, door.lockouts, () => (door.lockouts.length ? door.lockouts.map(lockout) : h("li.soft", {}, "Nobody is locked out.")));
      fill(log, attempts.length ? h("table", {},
        h("tr", {}, ["When", "Who", "Outcome"].map((heading) => h("th", { scope: "col" }, heading))),
        attempts.reverse().map((attempt) => h("tr", {},
          h("td", {}, when(attempt.at)),
          h("td", {}, attempt.person ?? "–", h("small", {}, attempt.source)),
          h("td", {}, h(attempt.outcome === "granted" ? "span.mark" : "span.mark.bad", {}, attempt.outcome), h("small", {}, attempt.reason)))),
      ) : h("p.soft", {}, "No attempts."));
    } catch (error) {
      fill(log, h("p.note.bad", { role: "alert" }, error.message));
    }
  }

  const give = () => codeNotice.run(async () => {
    const { notes } = await api("POST", "door/allowed", { json: { name: person.value, code: code.value, label: label.value } });
    await update();
    code.value = label.value = "";
    return [`Allowed ${person.value}.`, ...notes];
  });
  const element = [
    !state.health.private && h("p.note.bad", {}, "Others on this network could read this connection, so the door can be seen here but not changed. That needs HTTPS."),
    card("Allowed in", allowed),
    state.health.private && card("Give a code", form(give,
      h("div.row.fields", {}, field("Person", person), field("Code or fob", code), field("Label", label)),
      h("button.main", {}, "Allow"), codeNotice.element)),
    card("Lock-outs", lockouts, lockNotice.element),
    card("Log",
      h("div.row.fields", { onchange: update }, field("Who", filters.person), field("Outcome", filters.outcome), field("From", filters.since), field("To", filters.until)),
      h("p", {}, button("Download as CSV", () => logNotice.run(() => save("door/log", { ...query(), format: "csv" })))), logNotice.element, log),
  ];
  return { element, update, heard: (event) => ["granted", "refused"].includes(event.event) && update() };
}
