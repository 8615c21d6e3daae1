// The frame around every page: the line's state, the most urgent alarm, the login, and which page shows.

import { command, get, may, send, session } from "./api.js";
import { button, card, field, fill, h, refill, say } from "./dom.js";
import { feed, onTick, startFeed } from "./feed.js";
import { alarmsPage } from "./pages/alarms.js";
import { auditPage } from "./pages/audit.js";
import { defectPage, defectsPage } from "./pages/defects.js";
import { jobPage, jobsPage } from "./pages/jobs.js";
import { livePage } from "./pages/live.js";
import { pressPage } from "./pages/press.js";
import { rollPage, rollsPage } from "./pages/rolls.js";
import { tuningPage } from "./pages/tuning.js";
import { alarmRow, byUrgency, needsAction } from "./parts.js";
import { sound, soundText, toggleSound } from "./sound.js";
import { FAULTS, capital, clock } from "./words.js";

// For each, the page for no id, for one, and for two.
const PAGES = {
  live: [livePage],
  alarms: [alarmsPage],
  defects: [defectsPage, defectPage],
  jobs: [jobsPage, jobPage, tuningPage],
  press: [pressPage],
  rolls: [rollsPage, rollPage],
  audit: [auditPage],
};
const [status, nav, main, footer] = ["status", "nav", "page", "top-alarm"].map((id) => document.getElementById(id));
const [headline, detail, reset, soundButton] = [h("strong"), h("span"), button("Reset", () => command("reset"), { hidden: true }), button("", toggleSound)];
const [topAlarm, alarmCount] = [alarmRow(), h("span.badge", { hidden: true })];

/** The look, the headline and the detail. */
function condition() {
  const since = `Nothing here is current${feed.live ? ` since ${clock(feed.currentAt / 1000)}` : ""}.`;
  if (feed.problem === "console") return ["lost", "✕ NO CONNECTION", since];
  if (feed.problem === "line") return ["lost", "✕ LINE SERVICE DOWN", `The web is not being cleared. ${since}`];
  const { state } = feed.live;
  const faults = capital(state.faults.map((fault) => FAULTS[fault] ?? fault).join("; "));
  if (state.watch_only) return ["striped", "◆ WATCH ONLY", `Nothing is marked or stopped. ${faults}`];
  if (state.stop_requested) return ["high", "■ STOP REQUESTED", faults || "Deal with the alarm, then reset."];
  if (state.faults.includes("starting")) return ["medium", "◆ STARTING", faults];
  if (faults) return ["high", "▲ FAULT", faults];
  if (state.setup) return ["medium", "◆ SET-UP", "This web is waste, and is not inspected."];
  return state.speed_mm_per_second ? ["", "✓ Inspecting", ""] : ["", "✓ Ready", "The web stands."];
}

function showCondition() {
  const [look, title, text] = condition();
  const state = feed.problem ? null : feed.live.state;
  const waiting = byUrgency(feed.live?.alarms ?? []).filter(needsAction);
  status.className = look;
  document.body.classList.toggle("stale", !!feed.problem);
  for (const [element, words] of [[headline, title], [detail, text], [soundButton, soundText()]]) refill(element, words, () => words);
  reset.hidden = !(may("operator") && (state?.stop_requested || state?.faults.some((fault) => ["late", "overrun"].includes(fault))));
  footer.hidden = !waiting.length || location.hash.startsWith("#/alarms");
  Object.assign(alarmCount, { hidden: !waiting.length, className: `badge ${waiting[0]?.priority}` });
  refill(alarmCount, waiting.length, () => waiting.length);
  if (waiting.length) topAlarm.show(waiting[0]);
  sound(feed.problem ? "high" : waiting[0]?.priority);
}

let leave = () => {};

/** A page gets `root` to fill, its `ids` and `query`, and timers that end when it is left. */
async function showPage() {
  leave();
  const [path, search] = location.hash.slice(2).split("?");
  const [name, ...ids] = (path || "live").split("/");
  const root = h("div");
  const endings = [];
  leave = () => endings.forEach((end) => end());
  fill(main, root);
  for (const link of nav.querySelectorAll("a")) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  const page = {
    root,
    ids: ids.map(Number),
    query: Object.fromEntries(new URLSearchParams(search)),
    reload: showPage,
    onTick: (listener) => root.isConnected && endings.push(onTick(listener)),
    /** `stale` gets the class of that name while the task fails. */
    async every(ms, task, stale) {
      while (root.isConnected) {
        if (!document.hidden && !feed.problem) stale.classList.toggle("stale", await task().then(() => false, () => true));
        await new Promise((resolve) => setTimeout(resolve, ms));
      }
    },
  };
  try {
    await (Object.hasOwn(PAGES, name) && PAGES[name][ids.length] || livePage)(page);
  } catch (error) {
    fill(root, card("▲ This page cannot be shown", h("p", capital(error.message)), h("div.row", button("Try again", showPage))));
  }
}

function showLogin() {
  async function logIn(event) {
    event.preventDefault();
    const { name, password } = event.target.elements;
    await send("POST", "session", { name: name.value.trim(), password: password.value }).then(start, (error) => say(capital(error.message), true));
  }
  const fields = [
    field("Name", { name: "name", autocomplete: "username", autocapitalize: "off", required: true }),
    field("Password", { name: "password", type: "password", autocomplete: "current-password", required: true }),
  ];
  fill(status, h("strong", "Print inspector"), h("span", "No alarm shows or sounds until you log in."));
  fill(main, h("form.card.narrow", { onsubmit: logIn }, h("h1", "Log in"), fields, h("button.main", "Log in")));
}

function start(person) {
  session.person = person;
  const logOut = button("Log out", () => send("DELETE", "session").then(() => location.reload()));
  const links = Object.keys(PAGES).map((name) => h("a", { href: `#/${name}` }, capital(name), name === "alarms" && alarmCount));
  fill(nav, links, person.has_login && h("div.person", h("small", `${person.name}, ${person.role}`), logOut));
  fill(status, fill(headline, "Connecting…"), detail, reset, fill(soundButton, soundText()));
  Object.assign(fill(footer, topAlarm), { hidden: true });
  startFeed(showCondition);
  addEventListener("hashchange", showPage);
  showPage();
}

const person = await get("session").catch(() => setTimeout(() => location.reload(), 3000) && undefined);
if (person) start(person);
else if (person === null) showLogin();
else Object.assign(fill(status, h("strong", "✕ NO CONNECTION")), { className: "lost" });
