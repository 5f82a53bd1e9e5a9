// Calls the server. A failure becomes an Error whose message says what to do.

export async function request(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const reply = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer. Check that “facthop serve” is running, and try again.");
  });
  if (reply.ok) return reply;
  const said = await reply.json().catch(() => ({}));
  const message = said.error?.message ?? `The server replied ${reply.status}. Its terminal may say why.`;
  throw Object.assign(new Error(message), { status: reply.status });
}

export async function get(route, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== "");
  return (await request(`api/${route}?${new URLSearchParams(given)}`)).json();
}

export async function post(route, body = {}) {
  const json = { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await request(`api/${route}`, { method: "POST", ...(body instanceof FormData ? { body } : json) })).json();
}
