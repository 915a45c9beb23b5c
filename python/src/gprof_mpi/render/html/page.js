"use strict";

const figures = [...document.querySelectorAll(".figure")];
const overTime = [];

// The figures take their colours from the page, which follows the system's light or dark scheme.
function themed(layout) {
  const colour = (name) => getComputedStyle(document.body).getPropertyValue(name).trim();
  const axis = { gridcolor: colour("--rule"), tickcolor: colour("--faint") };
  const look = { paper_bgcolor: "#0000", plot_bgcolor: "#0000", font: { color: colour("--ink") }, xaxis: axis, yaxis: axis };
  return { ...layout, template: { layout: look } };
}

// A zoom in one figure over time is a zoom in all of them.
function shareTimeAxis(source) {
  const [from, to] = source.layout.xaxis.range;
  for (const other of overTime) {
    const [start, end] = other.layout.xaxis.range;
    if (start !== from || end !== to) Plotly.relayout(other, { "xaxis.range": [from, to] });
  }
}

for (const figure of figures) {
  const { data, layout } = JSON.parse(figure.nextElementSibling.textContent);
  figure.classList.toggle("square", layout.meta === "square");
  Plotly.newPlot(figure, data, themed(layout), { responsive: true, displayModeBar: false, doubleClick: "reset" });
  if (layout.meta === "over time") {
    overTime.push(figure);
    figure.on("plotly_relayout", () => shareTimeAxis(figure));
  }
}
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const figure of figures) Plotly.react(figure, figure.data, themed(figure.layout));
});

// Cells with no number come last, whichever way the column is sorted.
function comparer(column, isText, sign) {
  return (a, b) => {
    const [x, y] = [a.cells[column], b.cells[column]];
    if (isText) return sign * x.textContent.trim().localeCompare(y.textContent.trim());
    const [u, v] = [Number(x.dataset.value), Number(y.dataset.value)];
    return isNaN(u) || isNaN(v) ? isNaN(u) - isNaN(v) : sign * (u - v);
  };
}

for (const box of document.querySelectorAll("details")) {
  const body = box.querySelector("tbody");
  const rows = [...body.rows];
  const headings = box.querySelectorAll("th");

  box.querySelector("input").addEventListener("input", ({ target }) => {
    const wanted = target.value.toLowerCase();
    for (const row of rows) {
      row.hidden = ![...row.cells].some((cell) => (cell.title || cell.textContent).toLowerCase().includes(wanted));
    }
  });

  // A third click brings back the first order, which a tree needs.
  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const isText = heading.classList.contains("text");
    const orders = isText ? ["ascending", "descending"] : ["descending", "ascending"];
    const order = orders[orders.indexOf(heading.getAttribute("aria-sort")) + 1];
    headings.forEach((each) => each.removeAttribute("aria-sort"));
    if (order) heading.setAttribute("aria-sort", order);
    body.append(...(order ? [...rows].sort(comparer(column, isText, order === "ascending" ? 1 : -1)) : rows));
  }));

  body.addEventListener("mouseover", ({ target }) => {
    if (target.scrollWidth > target.clientWidth) target.title ||= target.textContent.trim();
  });
}
