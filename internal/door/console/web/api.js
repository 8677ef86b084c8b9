// The token is in localStorage, which is kept by origin and port, so that a link opened in a new tab has it too.
const tokenKey = "errand-token";

/** @param {string} token */
export const keepToken = (token) => localStorage.setItem(tokenKey, token);

export const hasToken = () => Boolean(localStorage.getItem(tokenKey));

/** An answer that is not a success. Its status is 0 if there was no answer. */
export class ApiError extends Error {
  /** @param {number} status @param {Problem} problem */
  constructor(status, problem) {
    super(problem.error);
    this.status = status;
    this.problem = problem;
  }
}

/** @param {unknown} error @returns {Problem} */
export const problemOf = (error) =>
  error instanceof ApiError ? error.problem : { error: String(error), category: "internal" };

/** @param {string} path @param {object} [body] makes it a POST @returns {Promise<any>} */
export async function api(path, body) {
  /** @type {Record<string, string>} */
  const headers = body ? { "Content-Type": "application/json" } : {};
  if (hasToken()) headers.Authorization = `Bearer ${localStorage.getItem(tokenKey)}`;
  let response, answer;
  try {
    response = await fetch(`api/${path}`, {
      method: body ? "POST" : "GET",
      headers,
      body: body && JSON.stringify(body),
      signal: body ? null : AbortSignal.timeout(30_000), // a call may take long
    });
    answer = await response.json();
  } catch {
    const hint = body ? "it may have gone ahead all the same; this page will show that once it is back" : "";
    throw new ApiError(0, { error: "the console did not answer", category: "network", suggested_action: hint });
  }
  if (!response.ok) throw new ApiError(response.status, answer);
  return answer;
}

/** The list that was last left for one of its items. @type {{hash?: string, title?: string}} */
export const cameFrom = {};

/** Has the page read its data again now. */
export const refreshNow = () => dispatchEvent(new Event("errand-refresh"));

/** @param {string} section @param {string} id */
export const linkTo = (section, id) => `#/${section}/${encodeURIComponent(id)}`;

/**
 * The address of a page with some of its query changed.
 * @param {string} section @param {URLSearchParams} query @param {Record<string, string>} changes
 */
export function linkWith(section, query, changes) {
  const next = new URLSearchParams(
    Object.entries({ ...Object.fromEntries(query), ...changes }).filter(([, value]) => value),
  );
  return `#/${section}${next.size ? `?${next}` : ""}`;
}

// A team's server mounts the console under a path, and has a sign-in of its own.
export const onServer = location.pathname !== "/";
