// Reads values off the charts that the server drew.

const MOST_VALUES = 8;
const REACH = 0.005; // of the width: points this near each other count as simultaneous
const charts = new WeakMap();

function chartOf(plot) {
  if (!charts.has(plot)) {
    const curves = [...plot.querySelectorAll(".curve")].map(({ dataset, classList }) => ({
      name: dataset.name,
      look: classList.value.replace("curve", "swatch"),
      points: JSON.parse(dataset.points),
    }));
    const times = [...new Set(curves.flatMap(({ points }) => points.map(([time]) => time)))];
    const [start, end] = [+plot.dataset.start, +plot.dataset.end];
    charts.set(plot, { curves, times: times.sort((a, b) => a - b), start, span: end - start });
  }
  return charts.get(plot);
}

const nearest = (list, distance) => list.reduce((a, b) => (distance(b) < distance(a) ? b : a), list[0]);

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function read(plot, time) {
  const chart = Object.assign(chartOf(plot), { time });
  const away = ([at]) => Math.abs(at - time);
  const found = chart.curves
    .map((curve) => ({ ...curve, point: nearest(curve.points, away) }))
    .filter(({ point }) => point && away(point) <= chart.span * REACH)
    .sort((a, b) => b.point[1] - a.point[1]);
  const rows = found.slice(0, MOST_VALUES).map(({ look, name, point }) => {
    const value = element("strong", "", `${point[1].toLocaleString("en", { maximumSignificantDigits: 10 })} `);
    return element("div", "", element("span", look), value, name);
  });
  if (found.length > MOST_VALUES) rows.push(`and ${found.length - MOST_VALUES} lower`);
  const share = (time - chart.start) / chart.span;
  const moment = `${new Date(time * 1000).toISOString().slice(0, 19).replace("T", " ")} UTC`;
  const readout = plot.querySelector(".readout");
  readout.replaceChildren(element("div", "muted", moment), ...rows);
  readout.style.left = share > 0.5 ? "" : `calc(${share * 100}% + 10px)`;
  readout.style.right = share > 0.5 ? `calc(${100 - share * 100}% + 10px)` : "";
  readout.hidden = false;
  for (const end of ["x1", "x2"]) plot.querySelector(".cursor").setAttribute(end, `${share * 100}%`);
}

document.addEventListener("pointermove", ({ target, clientX }) => {
  const plot = target.closest?.(".plot");
  if (!plot) return;
  const { left, width } = plot.getBoundingClientRect();
  const { times, start, span } = chartOf(plot);
  const pointed = start + (span * (clientX - left)) / width;
  read(plot, nearest(times, (time) => Math.abs(time - pointed)));
});

document.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || event.altKey || !event.target.matches?.(".plot")) return;
  event.preventDefault();
  const { times, time } = chartOf(event.target);
  read(event.target, times[times.indexOf(time) + step] ?? time ?? times.at(-1));
});

for (const type of ["pointerout", "focusout"]) {
  document.addEventListener(type, ({ target, relatedTarget }) => {
    const plot = target.closest?.(".plot");
    if (plot && !plot.contains(relatedTarget)) plot.querySelector(".readout").hidden = true;
  });
}

// Pointing at a row of the legend fades the other lines.
document.addEventListener("pointerover", ({ target }) => {
  for (const curve of document.querySelectorAll(".curve.faded")) curve.classList.remove("faded");
  const row = target.closest?.(".chart .legend tbody tr");
  const curves = row?.closest(".chart").querySelectorAll(".curve") ?? [];
  curves.forEach((curve, index) => curve.classList.toggle("faded", index !== row.sectionRowIndex));
});
