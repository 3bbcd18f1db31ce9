// Calls to the server. The token lasts as long as the tab, and no cookie carries it.

export class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const session = {
  client: null,
  mayChange: false,
};

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const hasToken = () => Boolean(sessionStorage.getItem("token"));
export const setToken = (token) => sessionStorage.setItem("token", token.trim());

async function call(path, seconds, options = {}) {
  const headers = { ...options.headers };
  if (hasToken()) headers.Authorization = `Bearer ${sessionStorage.getItem("token")}`;
  let response, body;
  try {
    response = await fetch(`v1/${path}`, { ...options, headers, signal: AbortSignal.timeout(seconds * 1000) });
    body = await response.json();
  } catch {
    throw new Refused(0, "The server didn't answer.");
  }
  if (!response.ok) throw new Refused(response.status, body.error);
  return body;
}

export const listClients = () => call("clients", 10);

export const get = (path, query) =>
  call(`${path}?${new URLSearchParams({ client_id: session.client, ...query })}`, 10);

export const post = (path, fields) =>
  call(path, 60, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ client_id: session.client, ...fields }),
  });
