// People: add, rename, forget, back up and restore.

import { ApiError, api, save } from "./api.js";
import { Notice, added, ask, button, card, check, count, field, fill, form, h, show, when } from "./ui.js";

const MAX_UPLOAD = 64 << 20;
const SEARCH_FROM = 10;

function checked(file) {
  if (file.size > MAX_UPLOAD) throw new ApiError(`${file.name}: this takes at most ${MAX_UPLOAD >> 20} MiB`);
  return file;
}

function filePicker(onpick, accept = "") {
  const input = h("input", { type: "file", accept, hidden: true });
  input.onchange = () => { const [file] = input.files; if (file) onpick(file); input.value = ""; };
  return input;
}

function adder(state) {
  const notice = new Notice();
  const name = h("input", { required: true, maxLength: 64, autocomplete: "off" });
  const consent = h("input", { type: "checkbox", required: true });
  const fields = (force) => ({ name: name.value, consent: consent.checked, force });
  const done = async (outcome) => { start.reset(); await state.refresh(); return added(outcome); };
  let awaited = null;

  const read = (force) => notice.run(async () => { awaited = (await api("POST", "reading", { json: fields(force) })).id; });
  const picker = filePicker((file) => notice.run(async (force) => (
    done(await api("POST", "people", { query: { ...fields(force), source: file.name }, body: checked(file) }))
  )), "audio/*,video/*,.m4a,.opus,.amr");
  const aloud = h("button.main", {}, "Read aloud");
  const advice = h("small");
  const start = form(
    () => (state.health.microphone ? read(false) : picker.click()),
    field("Name", name), check("They have agreed to a voiceprint", consent),
    h("div.row", {}, aloud, button("Upload a recording", () => start.reportValidity() && picker.click()), picker), advice,
  );
  const [passage, prompt, progress] = [h("p.passage"), h("p.note", { role: "status" }), h("progress", { "aria-label": "Speech heard" })];
  const reading = h("div", { hidden: true }, prompt, progress, passage, button("Cancel", () => api("DELETE", "job")));

  async function tick() {
    const job = state.now.job?.kind === "reading" ? state.now.job : null;
    [start.hidden, reading.hidden, aloud.hidden] = [!!job?.running, !job?.running, !state.health.microphone];
    show(advice, state.health.microphone, () => `${state.health.microphone ? "Reading goes to the device's own microphone, and works best. " : ""}A name that is already here gets another recording.`);
    if (job?.running) {
      [awaited, progress.value] = [job.id, job.progress];
      show(passage, job.passage, () => job.passage);
      const words = job.progress >= 1 ? "That is enough. Thank you."
        : job.progress >= 0.5 ? "Halfway. Move to another spot in the room, and read on. Start again if the text runs out."
          : `Over to ${job.name}: read this to the device, in your usual voice.`;
      show(prompt, words, () => words);
    } else if (job && job.id === awaited) {
      awaited = null;
      job.error ? notice.fail(new ApiError(job.error, 0, job.can_force), () => read(true)) : notice.say(await done(job.result));
    }
  }
  return { element: card("Add a person", start, reading, notice.element), tick };
}

function roster(state) {
  const [list, notice, title] = [h("ul"), new Notice(), h("span")];
  const search = h("input", { type: "search", oninput: () => update() });
  const searcher = field("Find", search);
  const opened = new Set();
  const change = (sentence, ...request) => async () => { await api(...request); await state.refresh(); notice.say(sentence); };

  function rename({ name }) {
    const input = h("input", { value: name, required: true, maxLength: 64 });
    ask(`Rename ${name}`, (act) => form(
      () => act(change(`Renamed ${name} to ${input.value}.`, "POST", "rename", { json: { old: name, new: input.value } })),
      field("New name", input), h("button.main", {}, "Rename"),
    ));
  }
  const forget = ({ name }) => ask(`Forget ${name}?`, (act) => [
    h("p", {}, "Their voice goes for good, with any door codes."),
    button("Forget", () => act(change(`Forgot ${name}.`, "DELETE", "people", { query: { name } })), ".danger"),
  ]);
  const remove = ({ name }, { number }) => ask(`Remove recording ${number} of ${name}?`, (act) => (
    button("Remove", () => act(change(`Removed recording ${number} of ${name}.`, "DELETE", "people", { query: { name, recording: number } })), ".danger")
  ));

  const details = (person) => [
    h("ul", {}, person.recordings.map((recording) => h("li.row.spread", {},
      h("div", {}, h("div.sentence", {}, `Recording ${recording.number}: ${recording.source}`),
        h("small", {}, [recording.at && when(recording.at), `${recording.speech_s.toFixed(1)} s`].filter(Boolean).join(" · "))),
      person.recordings.length > 1 && button("Remove", () => remove(person, recording), "", { "aria-label": `Remove recording ${recording.number}` })))),
    h("div.row", {}, button("Rename", () => rename(person)), button("Forget", () => forget(person), ".danger")),
  ];
  function row(person) {
    const summary = h("summary", { id: `person-${person.name}` }, h("strong", {}, person.name), " ",
      h("span.soft", {}, `${person.speech_s.toFixed(0)} s, ${count(person.recordings.length, "recording")}`));
    const element = h("details", { open: opened.has(person.name) }, summary);
    element.ontoggle = () => {
      opened[element.open ? "add" : "delete"](person.name);
      if (element.children.length === 1) element.append(...details(person));
    };
    return h("li", {}, element);
  }

  function update() {
    searcher.hidden = state.people.length < SEARCH_FROM;
    const wanted = searcher.hidden ? "" : search.value.trim().toLowerCase();
    const people = state.people.filter(({ name }) => name.toLowerCase().includes(wanted)).sort((a, b) => a.name.localeCompare(b.name, [], { numeric: true }));
    fill(title, `Enrolled (${state.people.length})`);
    show(list, people, () => (people.length ? people.map(row) : h("li.soft", {}, wanted ? "Nobody has such a name." : "Nobody yet. Add the first person above.")));
  }
  return { element: card(title, notice.element, searcher, list), update };
}

function backups(state) {
  const notice = new Notice();
  const replace = h("input", { type: "checkbox" });
  const picker = filePicker((file) => notice.run(async () => {
    const { notes } = await api("POST", "restore", { query: { force: replace.checked }, body: checked(file) });
    await state.refresh();
    return notes;
  }));
  const backUp = () => notice.run(async () => {
    const partial = state.health.door && !state.health.private;
    await save("backup", { voices_only: partial });
    return [partial ? "Saved the voices. The door record is left out, since that needs HTTPS." : "Saved. Keep it private: it holds voiceprints."];
  });
  return card("Backup", h("div.row", {}, button("Download a backup", backUp), button("Restore a backup", () => picker.click()), picker),
    check("Let a restore replace people of the same name", replace), notice.element);
}

export function peopleScreen(state) {
  const [adding, people] = [adder(state), roster(state)];
  return { element: [adding.element, people.element, backups(state)], update: people.update, tick: adding.tick };
}
