import { command, get, may } from "../api.js";
import { button, card, fill, h, paged, row, table } from "../dom.js";
import { alarmRow, byUrgency, needsAction, priorityBadge } from "../parts.js";
import { capital, moment, number } from "../words.js";

export async function alarmsPage(page) {
  const [list, nothing, rows] = [h("div.stack.current"), h("p.card.current", { hidden: true }, "✓ No alarm is open."), new Map()];
  let waiting = [];
  async function acknowledgeAll() {
    for (const alarm of waiting) await command("acknowledge_alarm", { id: alarm.id });
  }
  const all = button("Acknowledge all", acknowledgeAll, { hidden: true });
  fill(page.root, h("div.row", h("h1.grow", "Alarms"), all), nothing, list);

  page.onTick(({ alarms }) => {
    waiting = alarms.filter(needsAction);
    all.hidden = !may("operator") || waiting.length < 2;
    nothing.hidden = alarms.length > 0;
    for (const id of rows.keys()) if (!alarms.some((alarm) => alarm.id === id)) rows.delete(id);
    const ordered = byUrgency(alarms).map((alarm) => {
      if (!rows.has(alarm.id)) rows.set(alarm.id, alarmRow());
      rows.get(alarm.id).show(alarm);
      return rows.get(alarm.id);
    });
    const moved = ordered.length !== list.children.length || ordered.some((each, index) => each !== list.children[index]);
    if (moved && !list.matches(":active")) fill(list, ordered);
  });

  const history = table(["Raised", "Priority", "Alarm", "Times"], []);
  const past = (alarm) => row([h("td.fixed", moment(alarm.raised_at)), priorityBadge(alarm, false), capital(alarm.text), number(alarm.count)], alarm.defect && `#/defects/${alarm.defect}`);
  page.root.append(card("History", history, await paged(history.tBodies[0], (query) => get("alarms", query), past, 20, "None so far.")));
}
