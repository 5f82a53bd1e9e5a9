// Calls the server. A failure becomes an Error whose message says what to do.

const GONE = "The server does not answer. Start it again, and this page carries on.";

export async function request(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const reply = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error(GONE);
  });
  if (reply.ok) return reply;
  const said = await reply.json().catch(() => ({}));
  const message = said.error?.message ?? `The server replied ${reply.status}. Its terminal may say why.`;
  throw Object.assign(new Error(message), { status: reply.status });
}

export const withQuery = (route, query) =>
  `${route}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value !== "" && value != null))}`;

export const get = async (route, query = {}) => (await request(`api/${withQuery(route, query)}`)).json();

// Some rows of a list, and how many it has in all.
export async function getSome(route, query) {
  const reply = await request(`api/${withQuery(route, query)}`);
  return { rows: await reply.json(), total: Number(reply.headers.get("X-Total-Count")) };
}

function send(route, body, signal) {
  const json = body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return request(`api/${route}`, { method: "POST", signal, ...(body instanceof FormData ? { body } : json) });
}

export const post = async (route, body = {}) => (await send(route, body)).json();

// Each line of a reply in JSON Lines, as it arrives. The caller leaves at the last that it expects.
export async function* lines(route, body, signal) {
  const reader = (await send(route, body, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw new Error(GONE);
    const whole = (rest + value).split("\n");
    rest = whole.pop();
    yield* whole.map((line) => JSON.parse(line));
  }
}
