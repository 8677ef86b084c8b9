import { fill, h, svg } from "./dom.js";

/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {"bars" | "lines"} form bars are stacked
 * @property {{tone: string, value: (p: Period) => number | null}[]} series null is no data
 * @property {(top: number) => string} scale names the top of the axis
 * @property {(p: Period) => [Child, Child]} read gives a period's figure, and a line about it
 * @property {number} [top] is worked out if absent
 */

/** The least round number that is not below n. @param {number} n */
function roundUp(n) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return ([1, 2, 3, 4, 5, 6, 8].find((k) => k * unit >= n) ?? 10) * unit;
}

/** @param {string} time */
const label = (time) =>
  new Date(time).toLocaleString(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

/**
 * One unit across is a period, and 100 down is the axis.
 * @param {Chart} spec @param {Period[]} periods @param {number} top
 */
function shapes({ form, series }, periods, top) {
  const floor = periods.map(() => 100);
  return series.map(({ tone, value }) => {
    const heights = periods.map(value).map((v) => (v === null ? null : (100 * v) / top));
    const d = heights.map((height, i) => {
      if (height === null) return "";
      if (form === "lines")
        return (heights[i - 1] ?? null) === null ? `M${i + 0.5} ${100 - height}h0` : `L${i + 0.5} ${100 - height}`;
      floor[i] -= height;
      return `M${i + 0.14} ${floor[i]}h0.72v${height}h-0.72z`;
    });
    return svg("path", { class: `${form} ${tone}`, d: d.join("") });
  });
}

/**
 * Draws a trend. The pointer or the arrow keys read out one period.
 * @param {Chart} spec @param {Trend} trend @param {string} key @param {Map<string, number>} cursors outlive a redrawing
 */
export function chart(spec, { total, periods }, key, cursors) {
  const top = spec.top ?? roundUp(Math.max(...periods.flatMap((p) => spec.series.map((s) => s.value(p) ?? 0))));
  const cursor = svg("rect", { class: "cursor", y: 0, width: 1, height: 100 });
  const plot = h(
    "div",
    {
      class: "plot",
      tabindex: "0",
      role: "group",
      "data-key": key,
      "aria-label": `${spec.title} over time; the arrow keys read each period`,
    },
    svg(
      "svg",
      { viewBox: `0 0 ${periods.length} 100`, preserveAspectRatio: "none", "aria-hidden": "true" },
      cursor,
      ...shapes(spec, periods, top),
    ),
  );
  const caption = h("figcaption");

  /** @param {number} [i] none is the whole range */
  function point(i) {
    if (i === undefined) cursors.delete(key);
    else cursors.set(key, (i = Math.min(Math.max(i, 0), periods.length - 1)));
    const [figure, line] = spec.read(i === undefined ? total : periods[i]);
    fill(
      caption,
      h("span", { class: "muted" }, spec.title, i !== undefined && ` · ${label(periods[i].start)}`),
      h("strong", {}, figure),
      h("span", { class: "muted" }, line),
    );
    cursor.setAttribute("x", String(i ?? 0));
    cursor.setAttribute("visibility", i === undefined ? "hidden" : "visible");
  }
  plot.addEventListener("pointermove", (event) => {
    const box = plot.getBoundingClientRect();
    point(Math.floor(((event.clientX - box.left) / box.width) * periods.length));
  });
  plot.addEventListener("pointerleave", () => point());
  plot.addEventListener("focusout", (event) => event.relatedTarget && point());
  plot.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    caption.ariaLive = "polite";
    if (step) point((cursors.get(key) ?? periods.length) + step);
    else if (event.key === "Escape") point();
  });
  point(cursors.get(key));
  return h(
    "figure",
    { class: "chart" },
    caption,
    h("span", { class: "axis" }, spec.scale(top)),
    plot,
    h("div", { class: "axis" }, h("span", {}, label(periods[0].start)), h("span", {}, "now")),
  );
}
