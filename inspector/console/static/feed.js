// The push channel. Silence counts as a lost connection, whatever the browser thinks of it.

import { get, url } from "./api.js";

const STALE_MS = 2500;
const listeners = new Set();

/** `live` is the latest message. `problem` is "console" or "line" while what it says is not current. */
export const feed = { live: null, problem: null, currentAt: Date.now() };

export function onTick(listener) {
  listeners.add(listener);
  if (feed.live) listener(feed.live);
  return () => listeners.delete(listener);
}

export function startFeed(onChange) {
  let source, heardAt = performance.now(), openedAt;
  function open() {
    source?.close();
    openedAt = performance.now();
    source = new EventSource(url("live/events"));
    source.onmessage = (event) => {
      const live = JSON.parse(event.data);
      heardAt = performance.now();
      feed.problem = live.state ? null : "line";
      if (live.state) {
        Object.assign(feed, { live, currentAt: Date.now() });
        listeners.forEach((listener) => listener(live));
      }
      onChange();
    };
  }
  open();
  setInterval(() => {
    if (performance.now() - heardAt < STALE_MS) return;
    feed.problem = "console";
    onChange();
    if (performance.now() - openedAt < STALE_MS) return;
    open();
    get("session").then((person) => person || location.reload(), () => {});
  }, 250);
}
