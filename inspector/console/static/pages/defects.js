import { command, get, may, url } from "../api.js";
import { button, card, choice, fill, h, paged, say } from "../dom.js";
import { defectLink } from "../parts.js";
import { INKS, KINDS, capital, defectName, metres, moment, number, spaced } from "../words.js";

const PANELS = { print: "Print", design: "Design", difference: "Difference × 3: darker is more ink" };

export async function defectsPage({ root, query }) {
  const filter = (name, all, options) =>
    choice([["", all], ...options], query[name] ?? "", {
      "aria-label": name,
      onchange: (event) => (location.hash = `#/defects?${new URLSearchParams({ ...query, [name]: event.target.value })}`),
    });
  const filters = [
    filter("kind", "All kinds", KINDS.map((kind) => [kind, capital(spaced(kind))])),
    filter("label", "Labelled or not", [["real", "Labelled real"], ["false", "Labelled false"]]),
  ];
  const gallery = h("div.gallery");
  const more = await paged(gallery, (page) => get("defects", { ...query, ...page }), defectLink, 48, "There is no such defect.");
  fill(root, h("div.row", h("h1.grow", query.roll ? `Defects of roll ${query.roll}` : "Defects"), filters), gallery, more);
}

/** Side by side. They zoom and pan together. */
function pictures(defect) {
  const panels = Object.entries(PANELS).map(([name, caption]) => {
    const image = h("img", { src: url(`defects/${defect.id}/${name}.png`), alt: caption, onerror: () => fill(panel, h("p", "Not stored.")) });
    const panel = h("div.panel", { onscroll: () => panels.forEach((other) => other.scrollTo(panel.scrollLeft, panel.scrollTop)) }, image);
    return panel;
  });
  const element = h("div.panels", Object.values(PANELS).map((caption, index) => h("figure", panels[index], h("figcaption", caption))));
  const zooms = [1, 2, 4].map((zoom) =>
    button(`${zoom} ×`, () => {
      element.style.setProperty("--zoom", zoom);
      zooms.forEach((each) => (each.ariaPressed = each.textContent === `${zoom} ×`));
      panels.forEach((panel) => panel.scrollTo(((zoom - 1) * panel.clientWidth) / 2, ((zoom - 1) * panel.clientHeight) / 2));
    }, { "aria-pressed": String(zoom === 1) }),
  );
  return [element, zooms];
}

function facts(defect) {
  const known = {
    Ink: capital(INKS[defect.ink] ?? "no single one"),
    Size: `${number(defect.width_mm, 2)} × ${number(defect.length_mm, 2)} mm`,
    Position: `${metres(defect.y_mm)} along, ${number(defect.x_mm, 1)} mm across`,
    Roll: h("a", { href: `#/rolls/${defect.roll}` }, defect.roll),
    Severity: capital(defect.severity),
    Score: `${number(defect.score, 1)} × the threshold`,
    Change: defect.contrast != null && `${number(100 * Math.abs(defect.contrast))} % ${defect.contrast < 0 ? "less" : "more"} ink`,
    Time: moment(defect.time),
    Nozzle: defect.head && `Head ${defect.head}, nozzle ${defect.nozzle}`,
    "On the design": defect.design_y_mm != null && `x ${number(defect.design_x_mm, 1)}, y ${number(defect.design_y_mm, 1)} mm`,
    Recurs: defect.recurs_mm && `Every ${number(defect.recurs_mm)} mm`,
    "Part of": defect.absorbed_by && h("a", { href: `#/defects/${defect.absorbed_by}` }, `Defect ${defect.absorbed_by}`),
    Label: defect.label && `${capital(defect.label)}, by ${defect.labelled_by}`,
    Note: defect.note,
  };
  return h("dl", Object.entries(known).map(([name, value]) => value && [h("dt", name), h("dd", value)]));
}

function labelling(defect, reload) {
  const note = h("input.grow", { maxlength: 500, value: defect.note, placeholder: "Note", "aria-label": "Note" });
  const label = (value, text) =>
    button(text, async () => {
      await command("label_defect", { id: defect.id, label: value, note: note.value });
      say(value ? `Labelled ${value}. The roll's record and its marks stay as they are.` : "The label is gone.");
      await reload();
    }, { "aria-pressed": value && String(defect.label === value) });
  return h("div.row.fields", note, label("real", "Real defect"), label("false", "False alarm"), defect.label && label(null, "No label"));
}

export async function defectPage({ root, ids: [id], reload }) {
  const [defect, [older]] = await Promise.all([get(`defects/${id}`), get("defects", { before: id, most: 1 })]);
  const [panels, zooms] = defect.has_picture ? pictures(defect) : [h("p.card", "No picture is stored."), []];
  const title = h("h1.grow", `Defect ${defect.id}: ${defectName(defect)}`);
  fill(root, h("div.row", title, zooms, older && h("a.button", { href: `#/defects/${older.id}` }, "Older")), panels, card(null, may("operator") && labelling(defect, reload), facts(defect)));
}
