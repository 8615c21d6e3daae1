import { get } from "../api.js";
import { inkChart } from "../chart.js";
import { card, choice, fill, h, row, table } from "../dom.js";
import { feed } from "../feed.js";
import { INKS, capital, clock, moment, number } from "../words.js";

const SPANS = [[0.25, "Last 15 minutes"], [1, "Last hour"], [8, "Last 8 hours"], [24, "Last 24 hours"]];
const MOST_LISTED = 8;

function nozzleHealth({ heads, nozzles, web_width_mm }) {
  const count = heads && Math.min(Math.max(Math.ceil((web_width_mm * heads.dpi) / 25.4 / heads.nozzles), ...nozzles.map((each) => each.head)), 64);
  const numbers = Array.from({ length: count }, (_, index) => index + 1);
  function cell(ink, head) {
    const faulty = nozzles.filter((each) => each.ink === ink && each.head === head).length;
    return faulty ? h("span.badge.high", `▲${faulty}`) : h("span.badge", "–");
  }
  const grid = heads && h("div.heads", h("small", "Head"), numbers.map((head) => h("small", head)), Object.keys(INKS).map((ink) => [h("span", capital(INKS[ink])), numbers.map((head) => cell(ink, head))]));
  grid?.style.setProperty("--heads", count);
  const entry = (each) =>
    row([capital(INKS[each.ink] ?? "unknown"), each.head ? `Head ${each.head}, nozzle ${each.nozzle}` : `At ${number(each.x_mm)} mm`, `${number(each.length_mm)} mm`, moment(each.last_time)], `#/defects/${each.last_defect}`);
  return card(
    "Nozzles that left streaks",
    grid || h("p.soft", "With [heads] in the config, streaks are put down to a head and nozzle."),
    nozzles.length ? table(["Ink", "To purge", "Length", "Latest streak"], nozzles.slice(0, MOST_LISTED).map(entry)) : h("p.soft", "No streak was seen in this time."),
    nozzles.length > MOST_LISTED && h("p", `And ${number(nozzles.length - MOST_LISTED)} more nozzles.`),
  );
}

function charts({ density, trends, web_width_mm }, hours) {
  const across = (ink) => (density?.strips ?? []).map((strip) => [strip.box_mm[0] + strip.box_mm[2] / 2, 100 * strip.change[ink]]);
  const to = feed.live?.time ?? Date.now() / 1000;
  const overTime = (key, factor, least, unit) =>
    inkChart((ink) => trends.filter((each) => each.ink === ink).map((each) => [each.time, each[key] == null ? null : factor * each[key]]), {
      from: to - 3600 * hours, to, least, unit, gap: Math.max(20, 45 * hours), xText: (x) => clock(x).slice(0, 5),
    });
  return h(
    "div.columns",
    card(`Ink density across the web${density ? `, at ${clock(density.time)}` : ""}`, inkChart(across, { from: 0, to: web_width_mm, least: 4, unit: "%", xText: (x) => `${number(x)} mm` })),
    card("Ink density over time", overTime("change", 100, 4, "%")),
    card("Register across the web, over time", overTime("register_x_mm", 1000, 50, "µm")),
    card("Register along the web, over time", overTime("register_y_mm", 1000, 50, "µm")),
  );
}

export function pressPage(page) {
  const hours = Number(page.query.hours ?? 0.25);
  const span = choice(SPANS, hours, { "aria-label": "Time", onchange: (event) => (location.hash = `#/press?hours=${event.target.value}`) });
  const content = h("div.stack.current");
  const note = h("p.soft", "Density is against the good prints, in % of solid ink. Register is against the other inks.");
  fill(page.root, h("div.row", h("h1.grow", "Press health"), span), content, note);
  page.every(5000, () => get("press", { hours }).then((press) => fill(content, nozzleHealth(press), charts(press, hours))), page.root);
}
