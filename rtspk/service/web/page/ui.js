// Small parts that the screens share. Text only ever becomes a text node, so a name cannot become markup.

export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key === "style") Object.entries(value).forEach(([rule, setting]) => element.style.setProperty(rule, setting));
    else if (key.startsWith("aria-") || key === "role") element.setAttribute(key, value);
    else element[key] = value;
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter(Boolean));
  return element;
}

// Refills an element only if its data have changed, and keeps the keyboard's place in it.
export function show(element, data, children) {
  const key = JSON.stringify(data);
  if (element.shown === key) return;
  const controls = () => [...element.querySelectorAll("button, summary")];
  const focused = element.contains(document.activeElement) && document.activeElement.id;
  element.shown = key;
  fill(element, children());
  controls().find((control) => focused && control.id === focused)?.focus();
}

export const card = (title, ...children) => h("section", {}, title && h("h2", {}, title), ...children);
export const field = (text, control) => h("label", {}, text, control);
export const check = (text, control) => h("label.check", {}, control, text);
export const button = (text, onclick, kind = "", more = {}) => h(`button${kind}`, { type: "button", onclick, ...more }, text);
export const options = (pairs) => pairs.map(([value, text]) => h("option", { value }, text));
export const clock = (at) => new Date(at).toLocaleTimeString([], { timeStyle: "medium" });
export const when = (at) => new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

// Where an action's outcome is said, next to the control that started it.
export class Notice {
  element = h("div", { role: "status" });

  say(...sentences) {
    fill(this.element, sentences.flat().map((sentence) => h("p.note", {}, sentence)));
    this.element.scrollIntoView({ block: "nearest" });
  }

  fail(error, insist) {
    const again = error.canForce && insist && button("Add it anyway", insist);
    fill(this.element, h("p.note.bad", { role: "alert" }, error.message, again));
    this.element.scrollIntoView({ block: "nearest" });
  }

  // `work(force)` gives sentences to show, or nothing. Resolves to whether it went well.
  async run(work, force = false) {
    const area = this.element.parentElement;
    if (area?.hasAttribute("aria-busy")) return false;
    area?.setAttribute("aria-busy", "true");
    fill(this.element, h("p.soft", {}, "Working…"));
    try {
      this.say((await work(force)) ?? []);
      return true;
    } catch (error) {
      this.fail(error, () => this.run(work, true));
      return false;
    } finally {
      area?.removeAttribute("aria-busy");
    }
  }
}

// A modal question. `body(act)` gives its contents; `act(work)` closes it once the work has gone well.
export function ask(title, body) {
  const notice = new Notice();
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() });
  const act = (work) => notice.run(async (force) => { await work(force); dialog.close(); });
  fill(dialog, h("h2", {}, title), body(act), notice.element, button("Cancel", () => dialog.close()));
  document.body.append(dialog);
  dialog.showModal();
}

export function form(onsubmit, ...children) {
  return h("form", { onsubmit: (event) => { event.preventDefault(); onsubmit(event); } }, ...children);
}

export function result(event) {
  if (event.speaker) return event.margin >= 2 ? "Recognised" : "Recognised, narrowly";
  if (event.reason === "not sure enough") return `Closest to ${event.nearest}, not sure enough`;
  return event.reason === "too little speech" ? "Too short" : event.reason ?? "";
}

export function added({ name, is_new: isNew, recording, notes }) {
  const speech = `${recording.speech_s.toFixed(0)} s of speech`;
  return [isNew ? `Enrolled ${name}, with ${speech}.` : `Added ${speech} to ${name}.`, ...notes];
}
