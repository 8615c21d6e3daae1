// Building pages. Text only ever becomes text nodes, never markup.

const SVG_TAGS = new Set(["svg", "path", "text"]);

/** `tag` may carry classes, as in "div.card". An optional first object holds attributes and `on...` handlers. */
export function h(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = SVG_TAGS.has(name) ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(children[0]?.constructor === Object ? children.shift() : {})) {
    if (key.startsWith("on")) element[key] = value;
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Fills anew only when `key` changes, so that nothing is replaced under a finger. */
export function refill(element, key, children) {
  const text = JSON.stringify(key);
  if (element.shownKey !== text) fill(element, children());
  element.shownKey = text;
}

let messageTimer;
export function say(text, bad = false) {
  const box = Object.assign(document.getElementById("message"), { hidden: false, className: bad ? "high" : "" });
  fill(box, bad && "▲ ", text).onclick = () => (box.hidden = true);
  clearTimeout(messageTimer);
  messageTimer = setTimeout(box.onclick, bad ? 12000 : 3000);
}

/** It is disabled while its action runs, and shows the action's error. */
export function button(text, action, { main = false, ...attributes } = {}) {
  const element = h(main ? "button.main" : "button", { type: "button", ...attributes }, text);
  element.onclick = async () => {
    element.disabled = true;
    try {
      await action();
    } catch (error) {
      say(error.message, true);
    }
    element.disabled = false;
  };
  return element;
}

/** Gives the dialog's form once it is confirmed, or null. */
export function confirmed(title, verb, ...content) {
  const cancel = button("Cancel", () => dialog.close());
  const form = h("form.stack", { method: "dialog" }, h("h1", title), content, h("div.row", h("span.grow"), cancel, h("button.main", { value: "yes" }, verb)));
  const dialog = document.body.appendChild(h("dialog", form));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes" ? form.elements : null);
    };
  });
}

export const field = (text, attributes) => h("label", text, h("input", attributes));
export const check = (text, attributes) => h("label.check", h("input", { type: "checkbox", ...attributes }), text);
export const card = (title, ...content) => h("section.card", title && h("h2", title), content);
export const tile = (title, value, note, priority = "") => h(`div.card.tile.${priority}`, h("small", title), h("span.value", value), h("small", note || "\u00a0"));

export function choice(options, chosen, attributes = {}) {
  return h("select", attributes, options.map(([value, text]) => h("option", { value, selected: String(value) === String(chosen) }, text)));
}

export function row(cells, link) {
  const own = cells.map((cell) => (cell?.tagName === "TD" ? cell : h("td", cell)));
  return link ? h("tr.link", { onclick: () => (location.hash = link) }, own) : h("tr", own);
}

export const table = (titles, rows) => h("table", h("thead", h("tr", titles.map((title) => h("th", title)))), h("tbody", rows));

/** Appends page after page to `list`, and gives the button for the next. */
export async function paged(list, load, show, size, nothing) {
  let before;
  const more = button("Show older", async () => next());
  async function next() {
    const items = await load({ before, most: size });
    list.append(...items.map(show));
    before = items.at(-1)?.id;
    more.hidden = items.length < size;
  }
  await next();
  return list.children.length ? more : h("p.soft", nothing);
}
