import { command, may, request, url } from "../api.js";
import { button, confirmed, fill, h, refill, tile } from "../dom.js";
import { feed } from "../feed.js";
import { defectLink, drawMap, mapLegend, rollButtons } from "../parts.js";
import { area, metres, number, percent, versionName, wholeArea } from "../words.js";

const WINDOW_SECONDS = 60;
const WINDOWS_MM = [500, 1000, 2000, 5000, 10000, 20000, 50000, 100000];

function tiles({ state, roll, job_name, job_version }) {
  const speed = (60 * state.speed_mm_per_second) / 1000;
  const unseen = roll?.uninspected_m2 > 0;
  return [
    ["Speed", number(speed, speed < 10 ? 1 : 0), "m/min"],
    [`Job ${state.job}`, job_name, job_version != null && versionName(job_version)],
    [`Roll ${state.roll}`, state.roll_name || "No name", roll && metres(roll.length_mm)],
    ["Inspected", percent(roll && 1 - roll.uninspected_m2 / wholeArea(roll)), unseen && `◆ ${area(roll.uninspected_m2)} not`, state.faults.some((fault) => ["coverage", "blind"].includes(fault)) ? "medium" : ""],
    ["Defects", number(roll?.defect_count ?? 0), "in this roll"],
  ];
}

function modeButtons(state) {
  const toggle = (name, on, title, warning) =>
    button(`${on ? "End" : "Begin"} ${title}`, async () => {
      if (on || (await confirmed(`Begin ${title}`, "Begin", h("p", warning)))) await command(name, { on: !on });
    });
  return [
    rollButtons(),
    may("operator") && toggle("setup", state.setup, "set-up", "The web is recorded and marked as waste, and is not inspected."),
    may("engineer") && toggle("watch_only", state.watch_only, "watch only", "Defects are recorded, but nothing is marked or stopped."),
  ];
}

export function livePage(page) {
  const [figures, latest, actions, map] = [h("div.tiles.current"), h("div.stack"), h("div.row.current"), h("div.map-box.current")];
  const view = h("img.view.current", { alt: "The web under the cameras" });
  const web = h("section.card", h("div.row", h("h2.grow", "Roll map"), mapLegend()), map, view);
  page.root.className = "live";
  fill(page.root, figures, h("div.web", web, h("section.card.current", h("h2", "Latest defects"), latest)), actions);

  page.onTick((live) => {
    const shown = tiles(live);
    refill(figures, shown, () => shown.map((each) => tile(...each)));
    if (!latest.matches(":active")) refill(latest, live.defects, () => (live.defects.length ? live.defects.map(defectLink) : h("p.soft", "None so far.")));
    refill(actions, [live.state.setup, live.state.watch_only], () => modeButtons(live.state));
  });

  let windowMm = WINDOWS_MM[0];
  async function showWeb() {
    const { state, roll } = feed.live ?? {};
    if (roll) {
      // It never shrinks by itself, so that a stop does not push the latest defects off the map.
      windowMm = Math.max(windowMm, WINDOWS_MM.findLast((mm) => mm <= WINDOW_SECONDS * state.speed_mm_per_second) ?? 0);
      const toMm = Math.max((state.position_mm ?? 0) - roll.from_mm, roll.length_mm) + windowMm / 50;
      await drawMap(map, roll.id, toMm - windowMm, toMm);
    } else fill(map, h("p.soft", "No web of this roll has a result yet."));
    const picture = await (await request(url("live/view.jpg"), { signal: AbortSignal.timeout(3000) })).blob();
    URL.revokeObjectURL(view.src);
    view.src = URL.createObjectURL(picture);
    await view.decode();
  }
  page.every(400, showWeb, web);
}
