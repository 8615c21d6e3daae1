import { get } from "../api.js";
import { card, fill, h, paged, row, table } from "../dom.js";
import { capital, moment, spaced } from "../words.js";

export async function auditPage({ root }) {
  const trail = table(["Time", "Who", "What", "Detail"], []);
  const entry = (each) => row([h("td.fixed", moment(each.time)), each.who, h("td.fixed", capital(spaced(each.what))), each.detail === "{}" ? "" : each.detail]);
  fill(root, h("h1", "Audit trail"), card(null, trail, await paged(trail.tBodies[0], (query) => get("audit", query), entry, 50, "Nothing so far.")));
}
