// Keeps what is under the pointer there, by scrolling as far as a change above it has pushed it.

/** @type {{x: number, y: number} | undefined} */
let pointer;
/** The element under the pointer and those round it, each with its place in the page. @type {[Element, number][]} */
let anchors = [];

/** @param {Element} element */
const topOf = (element) => element.getBoundingClientRect().top + scrollY;

function remember() {
  document.documentElement.style.overflowAnchor = pointer ? "none" : ""; // or the browser would scroll too
  anchors = [];
  let element = pointer ? document.elementFromPoint(pointer.x, pointer.y) : null;
  for (; element; element = element.parentElement) anchors.push([element, topOf(element)]);
}

/** @param {HTMLElement} root */
export function holdSteady(root) {
  addEventListener("pointermove", (event) => {
    pointer = event.pointerType === "mouse" ? { x: event.clientX, y: event.clientY } : undefined;
    remember();
  });
  document.documentElement.addEventListener("pointerleave", () => {
    pointer = undefined;
    remember();
  });
  for (const event of ["scroll", "resize"]) addEventListener(event, remember);
  new MutationObserver(() => {
    const anchor = anchors.find(([element]) => element.isConnected && element.checkVisibility());
    const moved = anchor ? topOf(anchor[0]) - anchor[1] : 0;
    if (Math.abs(moved) >= 1) {
      root.style.minHeight = `${scrollY + moved + innerHeight - topOf(root)}px`; // a short page could not scroll
      scrollBy(0, moved);
    }
    remember();
  }).observe(root, { subtree: true, childList: true, attributeFilter: ["hidden"] });
}
