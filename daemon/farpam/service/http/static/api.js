// Talking to the daemon. The token lives in this tab's session, and is sent only as a header.

const TOKEN = "farpam-token";
const EVENT_PREFIX = "event: ";

/** `kind` is that of the error's JSON, or "offline". `option` is the one whose value is wrong, or null. */
export class ApiError extends Error {
  constructor(kind, text, option = null) {
    super(text);
    this.kind = kind;
    this.option = option;
  }
}

/** Drops what cannot be in a header, such as spaces that were pasted with the token. */
export const setToken = (token) => sessionStorage.setItem(TOKEN, token.replace(/[^!-~]/g, ""));
export const hasToken = () => Boolean(sessionStorage.getItem(TOKEN));

/** Moves a token out of the address bar, where it would be seen and bookmarked. */
export function takeTokenFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return false;
  setToken(token);
  history.replaceState(null, "", location.pathname);
  return true;
}

/** Parameters that are empty are left out. */
function queryString(parameters) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    if (value != null && value !== "") query.append(name, value);
  }
  return query.toString();
}

async function errorOf(response) {
  try {
    const { kind, error, option } = await response.json();
    return new ApiError(kind, error, option);
  } catch {
    return new ApiError("fault", response.statusText); // a proxy may answer with a page of its own
  }
}

/** The response to a GET. Throws an ApiError unless it succeeds. */
export async function request(path, parameters = {}, signal = undefined) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {};
  let response;
  try {
    response = await fetch(`${path}?${queryString(parameters)}`, { headers, signal });
  } catch {
    throw new ApiError("offline", "The daemon does not answer.");
  }
  if (!response.ok) throw await errorOf(response);
  return response;
}

/** The JSON of the response to a GET. */
export async function get(path, parameters, signal) {
  const response = await request(path, parameters, signal);
  return response.json();
}

/** As `get`, for a question whose `then` is what someone typed. Null if no label matches that. */
export async function getLeadingTo(path, parameters, signal) {
  try {
    return await get(path, parameters, signal);
  } catch (error) {
    if (parameters.then && error.option === "then") return null;
    throw error;
  }
}

/** Calls back at each server-sent event until the stream ends. EventSource cannot send a token. */
export async function listen(onevent, signal) {
  const response = await request("v1/stream", {}, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinishedLine = "";
  while (true) {
    const { done, value } = await reader.read();
    if (done) return;
    const lines = (unfinishedLine + value).split("\n");
    unfinishedLine = lines.pop();
    for (const line of lines) {
      if (line.startsWith(EVENT_PREFIX)) onevent();
    }
  }
}
