// Talking to the daemon. The token lives in this tab's session, and is sent only as a header.

/** One proxy may serve several daemons, each under its own path. */
const TOKEN = `farpam-token ${location.pathname}`;

/** `kind` is that of the error's JSON, or "offline". */
class ApiError extends Error {
  constructor(kind, text) {
    super(text);
    this.kind = kind;
  }
}

/** The token in a link that `farpam dashboard` has printed, or null. */
export const tokenIn = (link) => link.match(/#token=([^&\s]*)/)?.[1] ?? null;

/** Drops what cannot be in a header, such as spaces that were pasted with the token. */
export const setToken = (token) => sessionStorage.setItem(TOKEN, token.replace(/[^!-~]/g, ""));
export const hasToken = () => Boolean(sessionStorage.getItem(TOKEN));
export const dropToken = () => sessionStorage.removeItem(TOKEN);

/** A list gives a parameter several times. Those that are empty are left out. */
export function queryString(parameters) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values].flat()) {
      if (value != null && value !== "") query.append(name, value);
    }
  }
  return query.toString();
}

const offline = () => new ApiError("offline", "The daemon does not answer.");

async function errorOf(response) {
  try {
    const { kind, error } = await response.json();
    return new ApiError(kind, error);
  } catch {
    // It is a proxy's own page, and then the daemon is most often down.
    return response.status >= 500 ? offline() : new ApiError("fault", `HTTP status ${response.status}`);
  }
}

/** What `read` makes of the response to a question: its `route` and parameters. Throws an ApiError. */
async function request({ route, ...parameters }, read, signal) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {};
  let response;
  try {
    response = await fetch(`v1/${route}?${queryString(parameters)}`, { headers, signal });
    if (response.ok) return await read(response);
  } catch {
    throw offline();
  }
  throw await errorOf(response);
}

/** A browser opens six connections to a server. Slow questions leave two of them to the quick routes. */
const MOST_SLOW = 4;
const QUICK_ROUTES = ["status", "alerts", "rejects"];
const slowRequests = new Set();

export async function getJson(question, signal) {
  const start = () => request(question, (response) => response.json(), signal);
  if (QUICK_ROUTES.includes(question.route)) return start();
  while (slowRequests.size >= MOST_SLOW) await Promise.race(slowRequests);
  const answer = start();
  const ended = answer.catch(() => {}).then(() => slowRequests.delete(ended));
  slowRequests.add(ended);
  return answer;
}

export const getBlob = (question) => request(question, (response) => response.blob());

/** A glob that matches only this name. */
export const exactGlob = (name) => name.replace(/[[*?]/g, "[$&]");
