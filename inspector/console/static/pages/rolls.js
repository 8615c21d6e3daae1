import { get, url } from "../api.js";
import { button, card, field, fill, h, paged, row, table, tile } from "../dom.js";
import { defectLink, drawMap, mapLegend, rollButtons, visibilityTable } from "../parts.js";
import { area, capital, defectName, metres, moment, number, percent, spaced, wholeArea } from "../words.js";

const SHORTEST_MAP_MM = 100;

export async function rollsPage({ root, query }) {
  function search(event) {
    event.preventDefault();
    location.hash = `#/rolls?${new URLSearchParams(new FormData(event.target))}`;
  }
  const fields = [field("Name or number", { name: "search", type: "search", maxlength: 100, value: query.search }), field("Day", { name: "day", type: "date", value: query.day })];
  const day = query.day ? { since: new Date(`${query.day}T00:00`) / 1000, until: new Date(`${query.day}T24:00`) / 1000 } : {};
  const list = table(["Roll", "Name", "Started", "Length", "Yield", "Uninspected", "Defects"], []);
  function entry(roll) {
    const figures = [moment(roll.started_at), metres(roll.length_mm) + (roll.ended_at ? "" : " so far"), percent(roll.good_m2 / wholeArea(roll)), roll.uninspected_m2 ? `◆ ${area(roll.uninspected_m2)}` : "none", number(roll.defect_count)];
    return row([h("td.fixed", h("a", { href: `#/rolls/${roll.id}` }, roll.id)), roll.name, ...figures.map((text) => h("td.fixed", text))], `#/rolls/${roll.id}`);
  }
  const more = await paged(list.tBodies[0], (page) => get("rolls", { search: query.search, ...day, ...page }), entry, 50, "There is no such roll.");
  fill(root, h("div.row", h("h1.grow", "Rolls"), rollButtons()), card(null, h("form.row.fields", { onsubmit: search }, fields, h("button", "Search")), list, more));
}

function zoomableMap(roll) {
  const box = h("div.map-box.tall");
  let [from, length] = [0, roll.length_mm];
  function show(zoom = 1, move = 0) {
    const middle = from + length * (0.5 + move);
    length = Math.min(Math.max(length / zoom, SHORTEST_MAP_MM), roll.length_mm);
    from = Math.min(Math.max(middle - length / 2, 0), roll.length_mm - length);
    return drawMap(box, roll.id, from, from + length);
  }
  const moves = [["Zoom in", 4, 0], ["Zoom out", 0.25, 0], ["↑ Earlier", 1, -0.75], ["↓ Later", 1, 0.75]];
  return [card(null, h("div.row", moves.map(([text, ...move]) => button(text, () => show(...move)))), box, mapLegend()), show];
}

export async function rollPage({ root, ids: [id] }) {
  const { roll, good_share, uninspected_m2, tallies, jobs, worst } = await get(`rolls/${id}`);
  const reports = [
    h("a.button", { href: url(`rolls/${id}/report.html`), target: "_blank" }, "Report to print"),
    ["csv", "json"].map((form) => h("a.button", { href: url(`rolls/${id}/report.${form}`), download: true }, form.toUpperCase())),
  ];
  const figures = [
    tile("Yield", percent(good_share), `${area(roll.good_m2)} good`),
    tile("Length", metres(roll.length_mm), roll.ended_at ? `ended ${moment(roll.ended_at)}` : "still running"),
    tile("Defects", number(roll.defect_count), `${area(roll.defective_m2)} defective`),
    tile("Uninspected", roll.uninspected_m2 ? `◆ ${area(roll.uninspected_m2)}` : "None", "", roll.uninspected_m2 ? "medium" : ""),
  ];
  const causes = Object.entries(uninspected_m2).map(([cause, m2]) => row([capital(spaced(cause)), area(m2)]));
  const kinds = tallies.map((each) => row([defectName(each), each.severity, number(each.defects)], `#/defects?roll=${id}&kind=${each.kind}`));
  const limits = jobs.map((job) => card(`Job ${job.job}, from ${metres(job.y_mm)}`, job.summary && h("small", `A ${job.summary}.`), visibilityTable(job.visibility)));
  const [map, showMap] = zoomableMap(roll);
  const beside = h("div.stack", causes.length > 0 && card(null, table(["Uninspected", "Area"], causes)), kinds.length > 0 && card(null, table(["Defects", "Severity", "Count"], kinds)));
  fill(
    root,
    h("div.row", h("h1.grow", `Roll ${roll.id}${roll.name && `: ${roll.name}`}`), reports),
    h("div.tiles", figures),
    h("div.columns.wide-left", h("div.stack", map, limits), beside),
    worst.length > 0 && card("The strongest defects", h("div.gallery", worst.map(defectLink)), h("div.row", h("a.button", { href: `#/defects?roll=${id}` }, "All defects of this roll"))),
  );
  await showMap();
}
