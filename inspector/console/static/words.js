// Names and numbers as people read them.

export const INKS = { C: "cyan", M: "magenta", Y: "yellow", K: "black" };
export const KINDS = ["spot", "void", "line", "smear", "nozzle", "banding", "drift", "misregistration", "wrong_design", "anomaly"];
export const FAULTS = {
  starting: "waiting for cameras and workers",
  stopped: "the line service is stopping",
  silent: "the line service hangs",
  store: "records cannot be written",
  camera_silent: "a camera sends nothing",
  no_worker: "no worker has the job",
  coverage: "web went uninspected",
  blind: "a camera cannot see",
  encoder: "the encoder cannot be believed",
  late: "results are too late for the marker",
  overrun: "the controller lost results",
  controller_silent: "the controller is silent",
  not_latched: "the controller's count is not latched",
};

export const spaced = (name) => name.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const number = (value, digits = 0) => value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
export const metres = (mm) => `${number(mm / 1000, Math.abs(mm) < 100000 ? 2 : 0)} m`;
export const area = (m2) => `${m2 >= 100 ? number(m2) : Number(m2.toPrecision(m2 < 1 ? 2 : 3))} m²`;
/** Rounded down, so that 100 % means all. */
export const percent = (share) => (share == null || Number.isNaN(share) ? "–" : `${number(Math.floor(share * 1000 + 1e-9) / 10, 1)} %`);
export const clock = (seconds) => new Date(1000 * seconds).toLocaleTimeString("en-GB");
export const moment = (seconds) => new Date(1000 * seconds).toLocaleString("sv-SE");
export const defectName = (defect) => capital([spaced(defect.kind), INKS[defect.ink]].filter(Boolean).join(", "));
export const versionName = (version) => (version ? `Version ${version}` : "Original");
export const wholeArea = (roll) => roll.good_m2 + roll.defective_m2 + roll.uninspected_m2;
