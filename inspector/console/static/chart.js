// Line charts with one series for each ink. Inks differ by their dashes as well as their colour.

import { h } from "./dom.js";
import { INKS } from "./words.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [640, 250, 62, 12, 34, 28];

/** `points` gives an ink's [x, y] pairs. The y axis reaches at least ±`least`; a line breaks where x jumps by `gap`. */
export function inkChart(points, { from, to, least, unit, xText, gap = Infinity }) {
  const series = Object.keys(INKS).map((ink) => [ink, points(ink).filter(([, y]) => y != null)]);
  if (series.every(([, own]) => !own.length)) return h("p.soft", "Nothing was measured. It takes a cascade recipe and running web.");
  const reach = least * Math.ceil(Math.max(least, ...series.flatMap(([, own]) => own.map(([, y]) => Math.abs(y)))) / least);
  const xPx = (x) => (LEFT + ((x - from) / (to - from)) * (WIDTH - LEFT - RIGHT)).toFixed(1);
  const yPx = (y) => (TOP + ((1 - y / reach) * (HEIGHT - TOP - BOTTOM)) / 2).toFixed(1);
  const line = (own) => own.map(([x, y], index) => `${index && x - own[index - 1][0] < gap ? "L" : "M"}${xPx(x)} ${yPx(y)}h0`).join("");
  return h(
    "svg.chart",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}` },
    [-1, -0.5, 0, 0.5, 1].map((share) => [
      h(share ? "path.grid" : "path.zero", { d: `M${LEFT} ${yPx(share * reach)}H${WIDTH - RIGHT}` }),
      h("text", { x: LEFT - 6, y: yPx(share * reach), dy: 5, "text-anchor": "end" }, `${share > 0 ? "+" : ""}${Number((share * reach).toPrecision(3))}`),
    ]),
    h("text", { x: LEFT - 6, y: 16, "text-anchor": "end" }, unit),
    ["start", "middle", "end"].map((anchor, index) => {
      const x = from + (index * (to - from)) / 2;
      return h("text", { x: xPx(x), y: HEIGHT - 7, "text-anchor": anchor }, xText(x));
    }),
    series.map(([ink, own], index) => [
      h(`path.series.${ink}`, { d: `M${LEFT + 14 + 140 * index} 12h40${line(own)}` }),
      h("text", { x: LEFT + 62 + 140 * index, y: 17 }, INKS[ink]),
    ]),
  );
}
