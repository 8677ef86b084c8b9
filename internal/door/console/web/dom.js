// Every string reaches the page through h or fill, and so only ever as text.

// Characters that draw nothing, or that move or reorder their neighbours.
const hidden = /((?![\n\t])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;

// Past this many in one string they get no element of their own, which would stall the page.
const maxMarked = 2000;

/** @param {string} text */
export const hasHidden = (text) => hidden.test(text);

/** @param {string} character */
const nameOf = (character) => `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;

/** Writes hidden characters as their code points, where there can be no elements. @param {string} text */
export const plain = (text) =>
  text
    .split(hidden)
    .map((part, i) => (i % 2 ? `‹${nameOf(part)}›` : part))
    .join("");

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) {
    for (const each of child) append(parent, each);
  } else if (child instanceof Node) {
    parent.append(child);
  } else if (child || child === 0) {
    const parts = String(child).split(hidden);
    if (parts.length > 2 * maxMarked) parent.append(plain(String(child)));
    else parts.forEach((part, i) => parent.append(i % 2 ? h("span", { class: "hidden-char" }, nameOf(part)) : part));
  }
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Record<string, string | boolean | undefined>} [attributes] false and undefined are left out
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : value);
  }
  append(element, children);
  return element;
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {...SVGElement} children */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** Replaces an element's children. @param {Element} element @param {...Child} children */
export function fill(element, ...children) {
  element.replaceChildren();
  append(element, children);
}

/** @param {Element} element */
const keyOf = (element) => element.getAttribute("data-key") ?? element.getAttribute("href");

/** @param {Element} parent @param {string} selector */
const keysOf = (parent, selector) => [...parent.querySelectorAll(selector)].map(keyOf);

/**
 * A part of a page that is drawn again when its data changes. It keeps the keyboard's place and what is unfolded.
 * It holds still while its text is selected, and its rows do not change places under the pointer.
 * @template T
 * @param {(data: T) => Child} draw
 */
export function live(draw) {
  const node = h("div", { class: "stack" });
  let drawn = "";
  let drawnAt = "";
  /** @param {T} data */
  function show(data) {
    const next = JSON.stringify(data);
    const selection = getSelection();
    if (next === drawn || (selection && !selection.isCollapsed && node.contains(selection.anchorNode))) return;
    const fresh = h("div", {}, draw(data));
    const rows = "tbody tr > :nth-child(2) [href]";
    const moves = drawnAt === location.hash && String(keysOf(node, rows)) !== String(keysOf(fresh, rows));
    if (node.classList.toggle("held", moves && node.querySelector("tbody:hover") !== null)) return;
    const focused = document.activeElement && node.contains(document.activeElement) && keyOf(document.activeElement);
    const unfolded = keysOf(node, "details[open] > summary");
    for (const summary of fresh.querySelectorAll("summary"))
      summary.parentElement?.toggleAttribute("open", unfolded.includes(keyOf(summary)));
    [drawn, drawnAt] = [next, location.hash];
    node.replaceChildren(...fresh.childNodes);
    const again =
      focused && [...node.querySelectorAll("[data-key], [href]")].find((element) => keyOf(element) === focused);
    if (again instanceof HTMLElement) again.focus({ preventScroll: true });
  }
  return { node, show };
}
