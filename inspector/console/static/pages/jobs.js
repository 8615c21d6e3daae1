import { get, may, send, upload } from "../api.js";
import { button, card, check, confirmed, field, fill, h, refill, row, say, table } from "../dom.js";
import { rollButtons } from "../parts.js";
import { activate, effectTable, taskProgress } from "../versions.js";
import { moment, number, versionName } from "../words.js";

async function named(title, verb, { name, note } = {}) {
  const form = await confirmed(title, verb, field("Name", { name: "name", value: name, maxlength: 100, required: true }), field("Note", { name: "note", value: note, maxlength: 500 }));
  return form && { name: form.name.value, note: form.note.value };
}

function runningBadge(page, isRunning) {
  const element = h("span.current");
  page.onTick((live) => refill(element, isRunning(live), () => isRunning(live) && h("span.badge.dark", "✓ Running")));
  return element;
}

export async function jobsPage(page) {
  async function add() {
    const naming = await named("New job", "Add");
    if (naming) location.hash = `#/jobs/${(await send("POST", "jobs", naming)).number}`;
  }
  function entry({ number, card, error }) {
    if (!card) return row([number, `▲ ${error}`, "", "", ""]);
    const version = card.active == null ? (card.versions.length ? "Not activated" : "Not taught") : versionName(card.active);
    const cells = [h("td.fixed", number), h("a", { href: `#/jobs/${number}` }, card.name), card.note, h("td.fixed", version)];
    return row([...cells, runningBadge(page, (live) => live.state.job === number)], `#/jobs/${number}`);
  }
  const list = table(["Job", "Name", "Note", "Uses", ""], (await get("jobs")).map(entry));
  fill(page.root, h("div.row", h("h1.grow", "Jobs"), rollButtons(), may("engineer") && button("New job", add, { main: true })), card(null, list));
}

async function teach(job, progress) {
  const form = await confirmed(
    `Teach ${job.card.name}`,
    "Teach",
    field("Design: one whole repeat, as an image file", { name: "file", type: "file" }),
    job.card.design && check(`Or use ${job.card.design} again`, { name: "again", checked: true }),
    check("Learn from the running web. It must show good print of this job now", { name: "web" }),
    check("Quick: compare only, without the second stage", { name: "quick" }),
    h("p.soft", "Design and web together are keenest. With the web alone, Quick makes a golden print; else the job gets the far slower texture method."),
  );
  if (!form) return;
  const [file] = form.file.files;
  if (file) await upload(`jobs/${job.number}/design`, file, (share) => say(`Uploading: ${number(100 * share)} %`));
  const quick = form.quick.checked;
  await progress.start({ task: "teach", from_design: !!(file || form.again?.checked), from_web: form.web.checked, comparison_only: quick, method: quick ? "cascade" : null });
}

function versionCard(page, job, version, progress) {
  const active = version.number === job.card.active;
  const path = `jobs/${job.number}/versions/${version.number}`;
  async function remove() {
    if (await confirmed(`Delete version ${version.number}?`, "Delete")) await send("DELETE", path).then(page.reload);
  }
  async function retrain() {
    const note = h("p", "The defects of this job that were labelled real or false teach a new version. You see its effect before you activate it.");
    if (await confirmed("Retrain from labels", "Retrain", note)) await progress.start({ task: "retrain", version: version.number });
  }
  const earlier = !active && (version.activated || !version.number);
  const isRunning = (live) => live.state.job === job.number && live.job_version === version.number;
  const use = button(earlier ? "Go back to this" : "Activate", async () => (await activate(job, version)) && page.reload(), { main: !earlier });
  page.onTick((live) => (use.hidden = isRunning(live)));
  const actions = [
    may(active ? "operator" : "engineer") && use,
    h("a.button", { href: `#/jobs/${job.number}/${version.number}` }, "Sensitivity and zones"),
    may("engineer") && button("Retrain", retrain),
    may("engineer") && version.number > 0 && !version.activated && button("Delete", remove),
  ];
  const running = runningBadge(page, isRunning);
  const origin = [version.what, version.parent != null && `from ${versionName(version.parent).toLowerCase()}`, version.who && `by ${version.who}`, version.made_at && moment(version.made_at)];
  return card(
    null,
    h("div.row", h("h2", versionName(version.number)), active && h("span.badge", "This job uses it"), running, h("small", origin.filter(Boolean).join(" · "))),
    version.warnings.map((text) => h("small", `◆ ${text}`)),
    effectTable(version),
    h("div.row", actions),
  );
}

export async function jobPage(page) {
  const job = await get(`jobs/${page.ids[0]}`);
  const progress = taskProgress(page, job.number, page.reload);
  async function rename() {
    const naming = await named("Name and note", "Save", job.card);
    if (naming) await send("PUT", `jobs/${job.number}`, naming).then(page.reload);
  }
  const actions = may("engineer") && [button("Rename", rename), button("Teach", () => teach(job, progress), { main: !job.card.versions.length })];
  const versions = job.card.versions.toReversed().map((version) => versionCard(page, job, version, progress));
  fill(page.root, h("div.row", h("h1.grow", `Job ${job.number}: ${job.card.name}`), actions), job.card.note && h("p", job.card.note), progress, versions.length ? versions : h("p.card", "This job has not been taught yet."));
}
