// The alarm's sound. Browsers allow it only after a first touch.

const MUTE_MS = 5 * 60 * 1000;
let audio, mutedUntil = 0, nextAt = 0;

addEventListener("click", () => (audio ??= new AudioContext()).resume());

export const soundText = () => (audio?.state !== "running" ? "▲ Tap for sound" : Date.now() < mutedUntil ? "Muted, 5 min" : "Sound on");

export function toggleSound() {
  if (audio?.state === "running") mutedUntil = Date.now() < mutedUntil ? 0 : Date.now() + MUTE_MS;
}

/** Call it often. Three short tones for a high priority, and one for a medium one. */
export function sound(priority) {
  const tones = { high: 3, medium: 1 }[priority];
  if (!tones || audio?.state !== "running" || Date.now() < Math.max(mutedUntil, nextAt)) return;
  nextAt = Date.now() + (priority === "high" ? 2000 : 5000);
  for (let count = 0; count < tones; count++) {
    const tone = new OscillatorNode(audio, { frequency: priority === "high" ? 960 : 660 });
    tone.connect(new GainNode(audio, { gain: 0.3 })).connect(audio.destination);
    tone.start(audio.currentTime + 0.25 * count);
    tone.stop(audio.currentTime + 0.25 * count + 0.16);
  }
}
