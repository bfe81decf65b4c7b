// Where the operator is, kept in the address's fragment: #/browse?scope=…

export function here() {
  const [, screen = "", query = ""] = location.hash.match(/^#\/(\w*)\??(.*)$/) ?? [];
  return { screen, params: Object.fromEntries(new URLSearchParams(query)) };
}

export function currentAgent() {
  return here().params.agent ?? "main";
}

export function link(screen, { agent = currentAgent(), ...params } = {}) {
  const all = Object.entries({ agent: agent === "main" ? null : agent, ...params });
  const query = new URLSearchParams(all.filter(([, value]) => value)).toString();
  return `#/${screen}${query && `?${query}`}`;
}

export function go(screen, params) {
  location.hash = link(screen, params);
}
