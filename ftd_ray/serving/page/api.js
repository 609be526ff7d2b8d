export function authorization() {
  const token = sessionStorage.getItem("token");
  return token ? { Authorization: `Bearer ${token}` } : {};
}

/** The server's answer as JSON, or as a Blob for CSV. A refusal throws its message. */
export async function ask(path, { askForToken, ...request } = {}) {
  const response = await fetch(path, { ...request, headers: { ...request.headers, ...authorization() } });
  const token = response.status === 401 && (await askForToken?.());
  if (token) {
    sessionStorage.setItem("token", token);
    return ask(path, { askForToken, ...request });
  }
  const isJson = response.headers.get("Content-Type")?.includes("json");
  if (response.ok) return isJson ? response.json() : response.blob();
  const problem = isJson ? await response.json() : { detail: await response.text() };
  throw new Error(problem.cause && isJsonBody(request) ? `${problem.column}: ${problem.cause}` : problem.detail);
}

export function post(path, content) {
  return ask(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(content) });
}

// Row numbers help with a file, but mean nothing to someone who filled in the form.
const isJsonBody = (request) => typeof request.body === "string";
