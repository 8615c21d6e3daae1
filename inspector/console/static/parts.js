// What several pages show.

import { command, may, request, url } from "./api.js";
import { button, choice, confirmed, field, fill, h, refill, row, say, table } from "./dom.js";
import { capital, clock, defectName, metres, number } from "./words.js";

const PRIORITIES = { high: "▲ HIGH", medium: "◆ MEDIUM", low: "● LOW" };

export const needsAction = (alarm) => !alarm.acknowledged && !alarm.shelved_until;
export const priorityBadge = (alarm, coloured) => h(`span.badge.${coloured ? alarm.priority : ""}`, PRIORITIES[alarm.priority]);

export function byUrgency(alarms) {
  const rank = (alarm) => 100 * !!alarm.shelved_until + 10 * alarm.acknowledged + Object.keys(PRIORITIES).indexOf(alarm.priority);
  return [...alarms].sort((one, other) => rank(one) - rank(other) || other.id - one.id);
}

async function shelve(alarm) {
  const times = [[900, "15 minutes"], [3600, "1 hour"], [28800, "8 hours"]];
  const note = h("p", "It stays silent here for that time. Defects are still marked, and stops still requested.");
  const form = await confirmed("Shelve this alarm", "Shelve", h("p", capital(alarm.text)), note, choice(times, 900, { name: "seconds", "aria-label": "For" }));
  if (form) await command("shelve_alarm", { id: alarm.id, seconds: Number(form.seconds.value) });
}

/** Its `show` takes each new state of the alarm. The buttons outlast a change of its text or count. */
export function alarmRow() {
  const [badge, words, actions] = [h("div.row"), h("div.grow"), h("div.row")];
  const element = h("div.alarm", badge, words, actions);
  let latest;
  element.show = (alarm) => {
    latest = alarm;
    const state = alarm.shelved_until ? `shelved until ${clock(alarm.shelved_until)}` : alarm.acknowledged ? "acknowledged" : "not acknowledged";
    const facts = [`Since ${clock(alarm.raised_at)}`, alarm.active ? "active" : "cleared", state, alarm.count > 1 && `${number(alarm.count)} times`];
    element.classList.toggle("new", needsAction(alarm));
    refill(badge, [alarm.priority, alarm.shelved_until], () => priorityBadge(alarm, !alarm.shelved_until));
    refill(words, [alarm.text, facts], () => [h("p", capital(alarm.text)), h("small", facts.filter(Boolean).join(" · "))]);
    refill(actions, [alarm.id, state, !alarm.defect], () => [
      alarm.defect && button("Defect", () => (location.hash = `#/defects/${latest.defect}`)),
      may("operator") && (alarm.shelved_until ? button("Unshelve", () => command("shelve_alarm", { id: alarm.id, seconds: 0 })) : button("Shelve", () => shelve(latest))),
      may("operator") && !alarm.acknowledged && button("Acknowledge", () => command("acknowledge_alarm", { id: alarm.id }), { main: true }),
    ]);
  };
  return element;
}

export function defectLink(defect) {
  const picture = defect.has_picture ? h("img.thumb", { src: url(`defects/${defect.id}/print.png`), alt: "", loading: "lazy" }) : h("span.thumb");
  const size = `${number(Math.max(defect.width_mm, defect.length_mm), 1)} mm, ${defect.severity}`;
  const last = defect.label ? `Labelled ${defect.label}` : `${metres(defect.y_mm)}, ${clock(defect.time)}`;
  return h("a.defect", { href: `#/defects/${defect.id}`, "data-id": defect.id }, picture, h("div", h("strong", defectName(defect)), h("small", size), h("small", last)));
}

export function mapLegend() {
  const keys = { minor: "minor", major: "major", critical: "critical", unseen: "uninspected", unknown: "no result" };
  return h("div.row.legend", Object.entries(keys).map(([key, text]) => h("span", h(`i.${key}`), text)));
}

/** The server draws it, as it does for reports. */
export async function drawMap(box, roll, from_mm, to_mm) {
  const [width, height] = [box.clientWidth, box.clientHeight].map((px) => Math.min(Math.max(px, 120), 4000));
  const address = url(`rolls/${roll}/map.svg`, { from_mm, to_mm, width, height });
  const drawn = await (await request(address, { signal: AbortSignal.timeout(5000) })).text();
  if (!box.matches(":active")) fill(box, new DOMParser().parseFromString(drawn, "image/svg+xml").documentElement);
}

export function rollButtons() {
  async function start() {
    const form = await confirmed("Start a roll", "Start", h("p", "The running roll ends, just ahead of the cameras."), field("Name", { name: "name", maxlength: 100, required: true }));
    if (form) await command("start_roll", { name: form.name.value }).then(() => say("The roll starts with the next web."));
  }
  async function end() {
    if (await confirmed("End the roll", "End", h("p", "What follows is still inspected, as a roll without a name."))) {
      await command("end_roll").then(() => say("The roll ends with the next web."));
    }
  }
  return may("operator") && [button("Start roll", start), button("End roll", end)];
}

/** `others` is the same for an earlier version. */
export function visibilityTable(visibility, others = {}) {
  if (!Object.keys(visibility).length) return h("p.soft", "The detection limit was not measured, which takes a cascade recipe and good prints.");
  const shown = (share) => (share > 1 ? "unseen" : number(100 * share));
  const cell = (share, other) => (other && shown(other) !== shown(share) ? `${shown(other)}→${shown(share)}` : shown(share));
  const rows = Object.entries(visibility).map(([probe, inks]) => row([probe, ...Object.entries(inks).map(([ink, share]) => h("td.fixed", cell(share, others[probe]?.[ink])))]));
  return table(["Faintest seen, % of solid", ...Object.keys(Object.values(visibility)[0])], rows);
}
