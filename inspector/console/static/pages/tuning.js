// Sensitivity and zones. A preview is a new version, which inspects nothing until it is activated.

import { get, may, url } from "../api.js";
import { button, card, choice, field, fill, h } from "../dom.js";
import { visibilityTable } from "../parts.js";
import { activate, effectTable, taskProgress } from "../versions.js";
import { number, versionName } from "../words.js";

const RATES = [0.001, 0.01, 0.1, 1, 10, 100, 1000, 10000];
const TREATMENTS = [["masked", "Not inspected"], [1.5, "Tolerate 1.5 ×"], [2, "Tolerate 2 ×"], [4, "Tolerate 4 ×"], [0.8, "Stricter, 0.8 ×"]];
const LEAST_DRAG_PX = 6;

/** Gives the design to draw on, and the list of `zones`, which both change in place. */
function zoneEditor(picture, [widthMm, lengthMm], zones) {
  const [image, list] = [h("img", { src: picture, alt: "The design" }), h("div.stack")];
  const design = h("div.design");
  function outline(zone, index) {
    const element = h(`div.zone.${zone.treatment}`, h("span.badge.dark", index + 1));
    const [left, top, width, height] = zone.box_mm.map((mm, side) => `${(100 * mm) / (side % 2 ? lengthMm : widthMm)}%`);
    Object.assign(element.style, { left, top, width, height });
    return element;
  }
  function entry(zone, index) {
    const own = zone.treatment === "compared" ? zone.tolerance : zone.treatment;
    const options = TREATMENTS.some(([value]) => value === own) ? TREATMENTS : [[own, own === "texture" ? "Texture method" : `Tolerate ${own} ×`], ...TREATMENTS];
    function change({ target: { value } }) {
      Object.assign(zone, Number(value) ? { treatment: "compared", tolerance: Number(value) } : { treatment: value, tolerance: 1 });
      show();
    }
    const [width, height] = zone.box_mm.slice(2).map((mm) => number(mm, 1));
    const remove = button("Remove", () => show(zones.splice(index, 1)), { disabled: !may("engineer") });
    return h("div.row", h("span.grow", `${index + 1}: ${width} × ${height} mm`), choice(options, own, { "aria-label": `Zone ${index + 1}`, onchange: change, disabled: !may("engineer") }), remove);
  }
  function show() {
    fill(design, image, zones.map(outline));
    fill(list, zones.length ? zones.map(entry) : h("p.soft", "There is no zone."));
  }
  function place(event) {
    const box = image.getBoundingClientRect();
    const share = (px, side) => Math.min(Math.max(px / side, 0), 1);
    return [share(event.clientX - box.left, box.width) * widthMm, share(event.clientY - box.top, box.height) * lengthMm];
  }
  design.onpointerdown = (down) => {
    if (!may("engineer")) return;
    const [x, y] = place(down);
    const zone = { treatment: "masked", tolerance: 1 };
    design.setPointerCapture(down.pointerId);
    design.onpointermove = (event) => {
      const [toX, toY] = place(event);
      const box = [Math.min(x, toX), Math.min(y, toY), Math.abs(toX - x), Math.abs(toY - y)].map((mm) => Number(mm.toFixed(2)));
      if (Math.min(box[2], box[3]) < (LEAST_DRAG_PX * widthMm) / image.width) return;
      if (!zones.includes(zone)) zones.push(zone);
      zone.box_mm = box;
      show();
    };
    design.onlostpointercapture = () => (design.onpointermove = null);
  };
  show();
  return [design, list];
}

export async function tuningPage(page) {
  const [jobNumber, versionNumber] = page.ids;
  const path = (version) => `jobs/${jobNumber}/versions/${version}`;
  const [job, settings] = await Promise.all([get(`jobs/${jobNumber}`), get(path(versionNumber))]);
  const version = job.card.versions.find((each) => each.number === versionNumber);
  const title = h("div.row", h("h1.grow", `${job.card.name}: ${versionName(versionNumber).toLowerCase()}`), h("a.button", { href: `#/jobs/${jobNumber}` }, "All versions"));
  if (settings.method !== "cascade") return fill(page.root, title, card(null, h("p", `A ${settings.summary}. It has no sensitivity or zones to set.`)));

  const parent = job.card.versions.some((each) => each.number === version.parent) ? await get(path(version.parent)) : {};
  const progress = taskProgress(page, jobNumber, (made) => (location.hash = `#/jobs/${jobNumber}/${made}`));
  const rates = [...new Set([...RATES, settings.false_alarms])].sort((one, other) => one - other);
  const rate = choice(rates.map((each) => [each, `${each.toLocaleString("en")} in 1,000 m²`]), settings.false_alarms, { disabled: !may("engineer") });
  const size = field("Smallest defect, mm", { type: "number", min: 0, max: 10, step: "any", value: settings.min_size_mm, disabled: !may("engineer") });
  const [design, zones] = zoneEditor(url(`${path(versionNumber)}/design.jpg`), settings.design_mm, settings.zones);
  const preview = () => progress.start({ task: "adjust", version: versionNumber, false_alarms: Number(rate.value), min_size_mm: Number(size.control.value), zones: settings.zones });
  const use = async () => (await activate(job, version)) && (location.hash = `#/jobs/${jobNumber}`);
  const changes = card("Sensitivity", h("div.row.fields", h("label", "Expected false alarms", rate), size, may("engineer") && button("Preview changes", preview, { main: true })), h("small", "Accepting more false alarms finds fainter defects."));
  const result = card(`What ${versionName(versionNumber).toLowerCase()} does`, effectTable(version), visibilityTable(settings.visibility, parent.visibility), may("engineer") && versionNumber !== job.card.active && h("div.row", button(`Activate ${versionName(versionNumber).toLowerCase()}`, use)));
  fill(page.root, title, progress, h("div.columns", card("Zones", h("small", "Drag over the design to add one."), design, zones), h("div.stack", changes, result)));
}
