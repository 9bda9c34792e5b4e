// Talking to the daemon. The token lives in this tab's session, and is sent only as a header.

const TOKEN = "farpam-token";

export class ApiError extends Error {
  constructor(kind, text) {
    super(text);
    this.kind = kind;
  }
}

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

/** The response to a GET. Parameters that are empty are left out, and a list is repeated. */
export async function request(path, parameters = {}, signal = undefined) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) =>
    [value].flat().map((each) => [name, each]),
  );
  const query = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""));
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {};
  let response;
  try {
    response = await fetch(`${path}?${query}`, { headers, signal });
  } catch {
    throw new ApiError("offline", "The daemon does not answer.");
  }
  if (response.ok) return response;
  const { kind, error } = await response.json().catch(() => ({ kind: "fault", error: response.statusText }));
  throw new ApiError(kind, error);
}

export const get = async (...given) => (await request(...given)).json();

/** As `get`, for a question of the labels that someone typed part of. Null if no label has that part. */
export const getLeadingTo = (path, parameters, signal) =>
  get(path, parameters, signal).catch((error) => {
    if (parameters.then && error.kind === "option" && error.message.startsWith("`then`")) return null;
    throw error;
  });

/** Calls back with the name of each server-sent event until the stream ends. EventSource cannot send a token. */
export async function listen(onevent, signal) {
  const reader = (await request("v1/stream", {}, signal)).body
    .pipeThrough(new TextDecoderStream())
    .getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    lines.filter((line) => line.startsWith("event: ")).forEach((line) => onevent(line.slice(7)));
  }
}
