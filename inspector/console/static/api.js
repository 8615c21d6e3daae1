// The HTTP API, and who is using it.

const ROLES = ["viewer", "operator", "engineer"];

export const session = { person: null };
export const may = (role) => ROLES.indexOf(session.person?.role) >= ROLES.indexOf(role);

export function url(path, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== ""));
  return `api/${path}${given.size ? `?${given}` : ""}`;
}

export async function request(address, options = {}) {
  const response = await fetch(address, options).catch(() => Promise.reject(new Error("No connection to the console.")));
  if (response.status === 401 && session.person) location.reload();
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).detail ?? `${response.status} ${response.statusText}`);
  return response;
}

export const get = async (path, query) => (await request(url(path, query), { signal: AbortSignal.timeout(10000) })).json();

export async function send(method, path, body) {
  const headers = { "X-Inspector": "1", "Content-Type": "application/json" };
  const response = await request(url(path), { method, headers, body: JSON.stringify(body) });
  return response.status === 204 ? null : response.json();
}

export const command = (name, keys) => send("POST", "commands", { command: name, ...keys });

/** `fetch` cannot tell an upload's progress. */
export function upload(path, file, onShare) {
  return new Promise((resolve, reject) => {
    const sending = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    sending.open("PUT", url(path, { name: file.name }));
    sending.setRequestHeader("X-Inspector", "1");
    sending.upload.onprogress = (event) => onShare(event.loaded / event.total);
    sending.onloadend = () =>
      sending.status === 200 ? resolve() : reject(new Error(sending.response?.detail ?? "The upload broke off. The file may be over the limit."));
    sending.send(file);
  });
}
