// Calls the service with the token, which is kept for this tab only.

import { currentAgent } from "./address.js";

const KEY = "openclaw-memory-token";

export const token = {
  get: () => sessionStorage.getItem(KEY),
  set: (value) => sessionStorage.setItem(KEY, value),
  clear: () => sessionStorage.removeItem(KEY),
};

/** One of the console's own routes, for the agent being looked at. */
export function ask(name, body = {}) {
  return post(`api/admin/console/${name}`, { agent: currentAgent(), ...body });
}

export async function post(path, body) {
  // A header cannot hold other characters, and no token does.
  const bearer = (token.get() ?? "").replace(/[^ -~]/g, "?");
  const response = await fetch(path, {
    method: "POST",
    headers: { Authorization: `Bearer ${bearer}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error("The service does not answer. Is it still running?");
  });
  if (response.status === 401) {
    token.clear();
    dispatchEvent(new Event("refused"));
  }
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const cause = answer?.error ?? `the service answered with status ${response.status}`;
  throw new Error(cause[0].toUpperCase() + cause.slice(1));
}
