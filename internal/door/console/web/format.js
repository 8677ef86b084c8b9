import { h } from "./dom.js";

/** @param {number} n */
export const number = (n) => n.toLocaleString("en");

/** @param {number} n @param {string} one @param {string} [many] */
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1) return "< 1 ms";
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${Number((ms / 1000).toPrecision(3))} s`;
  const seconds = Math.round(ms / 1000);
  const [large, small, units] =
    seconds < 3600
      ? [Math.floor(seconds / 60), seconds % 60, ["min", "s"]]
      : [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, ["h", "min"]];
  return `${large} ${units[0]}${small ? ` ${small} ${units[1]}` : ""}`;
}

/** @param {number} ms */
function roughly(ms) {
  const seconds = Math.floor(ms / 1000);
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 2 * 86_400 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86_400)} days`;
}

/** Rounds down, so that 100% means that nothing went wrong. @param {number} part @param {number} whole */
export const percent = (part, whole) => `${Math.floor((1000 * part) / whole) / 10}%`;

/** @param {string} time */
export const clock = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {string} time */
function relative(time) {
  const ms = Date.now() - Date.parse(time);
  if (Math.abs(ms) < 1000) return "just now";
  return ms > 0 ? `${roughly(ms)} ago` : `in ${roughly(-ms)}`;
}

/** A time such as "3 min ago", which tick keeps true. @param {string} time */
export const when = (time) => h("time", { datetime: time, title: clock(time) }, relative(time));

export function tick() {
  for (const element of document.querySelectorAll("time")) {
    const text = relative(element.dateTime);
    if (element.textContent !== text) element.textContent = text;
  }
}

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Makes "Rate limit" of "rate_limit". @param {string} name */
export const words = (name) => capital(name.toLowerCase().replaceAll("_", " "));

/** Sets the `commands` in a message as code. @param {string} text @returns {Child} */
export const prose = (text) => text.split("`").map((part, i) => (i % 2 ? h("code", {}, part) : part));
