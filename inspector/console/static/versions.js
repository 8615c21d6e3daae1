// A job's versions: making one, what it changes, and activating it.

import { may, send } from "./api.js";
import { button, confirmed, h, refill, row, say, table } from "./dom.js";
import { capital, number, versionName } from "./words.js";

export function effectTable(version) {
  const { effect } = version;
  if (!effect) return h("p.soft", version.number ? "It was not tried out: there were no prints of this job." : "");
  const line = (title, key, of, worse) => {
    const [before, after] = [effect.before?.[key], effect.after[key]];
    const text = (count) => `${number(count)}${of ? ` of ${number(of)}` : ""}`;
    const flag = effect.before && Math.sign(after - before) === worse && h("span.badge.medium", "◆ worse");
    return row([title, ...(effect.before ? [h("td.fixed", text(before))] : []), h("td.fixed", h("strong", text(after)), " ", flag)]);
  };
  return [
    table(["Effect", ...(effect.before ? [versionName(version.parent)] : []), versionName(version.number)], [
      effect.patches > 0 && line("Injected defects found", "injected_found", effect.injected, -1),
      effect.patches > 0 && line(`Reports on ${effect.patches} patches of print`, "reports_on_prints", 0, 1),
      effect.real > 0 && line("Labelled real, and reported", "real_kept", effect.real, -1),
      effect.false > 0 && line("Labelled false, and reported", "false_kept", effect.false, 1),
    ]),
    h("small", "Injected defects range from invisible to solid.", effect.real + effect.false > 0 && " Labelled ones are estimated from their stored crops, which retraining has seen."),
  ];
}

/** Whether it was activated. */
export async function activate(job, version) {
  const question = `Inspect with ${job.card.name}, ${versionName(version.number).toLowerCase()}?`;
  if (!(await confirmed(question, "Activate", effectTable(version), h("p", "It takes over just ahead of the cameras. The patches across the change are uninspected.")))) return false;
  say("The workers are loading it…");
  await send("POST", `jobs/${job.number}/activation`, { version: version.number });
  say(`${job.card.name} is active.`);
  return true;
}

/** Shows the progress of a job's task, and calls `onDone` with its version's number when one ends while it is shown. */
export function taskProgress(page, job, onDone) {
  const [words, bar] = [h("strong.grow"), h("progress")];
  const cancel = may("engineer") && button("Cancel", () => send("DELETE", "task"));
  const element = h("section.card.current", { hidden: true }, h("div.row", words, cancel), bar);
  let watched;
  page.onTick(({ task }) => {
    const running = task?.job === job && task.state === "running";
    element.hidden = !running && !(task?.job === job && task.state === "failed");
    for (const part of [bar, cancel].filter(Boolean)) part.hidden = !running;
    const text = running ? `${versionName(task.version)}: ${task.step}…` : `▲ No version was made: ${task?.error}`;
    refill(words, text, () => capital(text));
    bar.value = task?.share ?? 0;
    if (running) watched = task.version;
    else if (task?.job === job && task.state === "done" && task.version === watched) {
      watched = undefined;
      onDone(task.version);
    }
  });
  element.start = async (request) => {
    watched = (await send("POST", `jobs/${job}/versions`, request)).version;
  };
  return element;
}
