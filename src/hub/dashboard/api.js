// Requests to the hub. The session is an HttpOnly cookie, so no credential is kept here.

import { queryString } from "./route.js";

/** @import { Answers, Query } from "./types.d.ts" */

const TIMEOUT_MS = 30_000;

export class ApiError extends Error {
  /**
   * @param {number} status 0 if there was no answer.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export function isSignedOut(error) {
  return error instanceof ApiError && error.status === 401;
}

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * @param {string} path
 * @param {Query} query
 */
export function url(path, query = {}) {
  return `api/v1/${path}${queryString(query)}`;
}

/**
 * @param {string} address
 * @param {RequestInit} options
 */
async function request(address, options = {}) {
  const response = await fetch(address, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {
    throw new ApiError(0, "the hub does not answer");
  });
  if (response.status === 204) return null;
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => null);
  throw new ApiError(response.status, refusal?.error ?? `the hub answered with status ${response.status}`);
}

/**
 * @template {keyof Answers} Path
 * @param {Path} path
 * @param {Query} query
 * @returns {Promise<Answers[Path]>}
 */
export function get(path, query = {}) {
  return request(url(path, query));
}

/**
 * Another site cannot set this header without the hub's consent, which is what stops forged requests.
 * @param {"POST" | "DELETE"} method
 * @param {string} path
 * @param {object} [body]
 */
export function send(method, path, body) {
  const headers = { "Content-Type": "application/json", "X-Parapet-Request": "1" };
  return request(url(path), { method, headers, body: body && JSON.stringify(body) });
}
