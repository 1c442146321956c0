// Draws a domain's chart from the JSON of reliability/views/chart.py. A zoom or a click changes the page's address,
// and the server redraws the chart and the list for the new address.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const number = (value) => value.toLocaleString("en");
const MARKS_LANE = 1.08;

// Plotly reads tags in any label, so escape stored text. Plotly does not wrap lines, so wrap them here too.
function inert(text) {
  const escape = (line) => line.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return (text.match(/\S.{0,47}(?=\s|$)|\S{48}/gu) ?? []).map(escape).join("<br>");
}

// Times arrive already in the reader's zone. Treat them as UTC, so that the browser does not shift them again.
const dateOf = (time) => new Date(`${time.replace(" ", "T")}Z`);
const spelled = (time, parts) => dateOf(time).toLocaleString("en-GB", { timeZone: "UTC", ...parts }).replace("Sept", "Sep");
const DAY = { day: "numeric", month: "short" }, YEAR = { year: "numeric" }, MINUTE = { hour: "2-digit", minute: "2-digit" };
const when = (trend, i) => `${spelled(trend.times[i], { ...DAY, ...YEAR, ...MINUTE })} (${trend.zone})`;

function sampleTraces(trend, xs, byDate) {
  const fromStart = trend.start !== null;
  const line = {
    x: fromStart ? [byDate ? xs[0] : -1, ...xs] : xs,
    y: fromStart ? [trend.start, ...trend.scores] : trend.scores,
    visible: trend.unbroken,
    mode: "lines",
    line: { color: colour("accent"), width: 1.5 },
    hoverinfo: "skip",
    showlegend: false,
  };
  const size = xs.length > 300 ? 4 : xs.length > 60 ? 5 : 8;
  const markers = (success, name, marker) => {
    const shown = [...xs.keys()].filter((i) => trend.successes[i] === success);
    const hover = (i) =>
      `<b>${name}</b>, score ${trend.scores[i].toFixed(3)}<br>Sample ${trend.ids[i]}, ${when(trend, i)}` +
      `${trend.lessons[i] && "<br>"}${inert(trend.lessons[i])}`;
    const [x, y] = [shown.map((i) => xs[i]), shown.map((i) => trend.scores[i])];
    return { name, x, y, customdata: shown, mode: "markers", marker, hovertext: shown.map(hover), hoverinfo: "text" };
  };
  return [
    line,
    markers(true, "Success", { symbol: "circle", size, color: colour("accent") }),
    markers(false, "Failure", { symbol: "x", size: size + 2, color: colour("bad") }),
  ];
}

function stretchTraces(trend, x) {
  const hovertext = x.map(
    (_, i) =>
      `<b>${number(trend.failures[i])} of ${number(trend.sizes[i])} failed</b><br>` +
      `Lowest score ${trend.lowest[i].toFixed(3)}, mean ${trend.scores[i].toFixed(3)}<br>From ${when(trend, i)}`,
  );
  const each = { x, customdata: [...x.keys()], hovertext, hoverinfo: "text" };
  const line = (name, width) => ({ color: colour(name), width });
  return [
    { ...each, name: "Mean score", y: trend.scores, mode: "lines", line: line("accent", 1.75) },
    { ...each, name: "Lowest score", y: trend.lowest, mode: "lines", line: line("muted", 1), fill: "tonexty", fillcolor: colour("accent-wash") },
    { ...each, name: "Failures", y: trend.failures, yaxis: "y2", type: "bar", marker: { color: colour("bad") } },
  ];
}

function markTraces(marks, xOf) {
  const kinds = new Map(marks.map((mark) => [mark.name, mark]));
  return [...kinds.values()].map(({ name, symbol, colour: shade }) => {
    const x = marks.filter((mark) => mark.name === name).map(xOf);
    const hovertext = x.map((at) => marks.filter((mark) => xOf(mark) === at).slice(0, 8).map(({ label }) => inert(label)).join("<br>"));
    const marker = { symbol, size: 9, color: colour(shade) };
    return { name, x, y: x.map(() => MARKS_LANE), mode: "markers", marker, cliponaxis: false, hovertext, hoverinfo: "text" };
  });
}

// Label the in-order axis with times, not positions, so that a sample's only number is its id in the list.
function ticksInOrder({ times }, width) {
  const step = Math.ceil(times.length / Math.max(2, Math.floor(width / 150)));
  const daysTo = (end) => (end - dateOf(times[0])) / 864e5;
  const parts = { ...DAY, ...(daysTo(Date.now()) > 180 && YEAR), ...(daysTo(dateOf(times.at(-1))) < 10 && MINUTE) };
  const ticks = new Map([...times.keys()].filter((i) => i % step === Math.floor(step / 2)).map((i) => [spelled(times[i], parts), i]));
  return { ticktext: [...ticks.keys()], tickvals: [...ticks.values()] };
}

function layoutOf(trend, byDate, xOf, width) {
  const rule = (dash, color) => ({ type: "line", line: { dash, color, width: 1 } });
  const named = trend.marks.filter((mark) => mark.named).slice(0, 3);
  const isLate = ({ place, time }) =>
    byDate ? 2 * dateOf(time) > +dateOf(trend.times[0]) + +dateOf(trend.times.at(-1)) : 2 * place > trend.times.length;
  const thinned = trend.sizes ? `, ${number(trend.sizes[0])} samples to a point` : "";
  const grid = { gridcolor: colour("rule"), zeroline: false, fixedrange: true };
  return {
    margin: { l: 52, r: 16, t: 28, b: 48 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") },
    hovermode: "closest",
    hoverlabel: { align: "left", bgcolor: colour("card"), bordercolor: colour("edge"), font: { color: colour("ink") } },
    showlegend: true,
    legend: { orientation: "h", x: -40 / width, font: { size: 11 }, y: 1, yanchor: "bottom", traceorder: "normal", itemclick: false, itemdoubleclick: false },
    xaxis: {
      title: { text: `${byDate ? "Date" : "In order"} (${trend.zone})${thinned}`, standoff: 6, font: { size: 12 } },
      ...(byDate ? { type: "date", nticks: Math.floor(width / 90) } : { type: "linear", ...ticksInOrder(trend, width) }),
      anchor: trend.sizes ? "y2" : "y",
      automargin: true,
      showgrid: false,
      zeroline: false,
    },
    yaxis: { ...grid, domain: [trend.sizes ? 0.22 : 0, 1], range: [-0.04, 1.13], dtick: 0.25, tick0: 0, tickformat: ".0%" },
    ...(trend.sizes && { yaxis2: { ...grid, domain: [0, 0.16], tickvals: [Math.max(...trend.failures)], rangemode: "tozero" } }),
    shapes: [
      { ...rule("dash", colour("bad")), xref: "paper", x0: 0, x1: 1, y0: trend.weakLine, y1: trend.weakLine, name: "Weak line", showlegend: true },
      ...named.map((mark) => ({ ...rule("dot", colour(mark.colour)), x0: xOf(mark), x1: xOf(mark), y0: 0, y1: MARKS_LANE })),
    ],
    annotations: named.map((mark, row) => ({
      text: inert(mark.label),
      showarrow: false,
      font: { size: 11, color: colour(mark.colour) },
      x: xOf(mark),
      y: 0.06 + 0.1 * row,
      ...(isLate(mark) ? { xanchor: "right", xshift: -2 } : { xanchor: "left", xshift: 2 }),
    })),
  };
}

function pickedTrace(picked, xOf) {
  const marker = { symbol: "circle-open", size: 18, color: colour("ink"), line: { width: 2 } };
  return { name: `Sample ${picked.id}`, x: [xOf(picked)], y: [picked.score], mode: "markers", marker, hoverinfo: "skip" };
}

// `then` is the selector of an element to focus and scroll to afterwards.
async function showSamples(query, then) {
  await htmx.ajax("GET", `${location.pathname}?${query}`, { source: "#samples", target: "#samples" });
  const element = then && document.querySelector(then);
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: "center" });
}

function queryWith(changes) {
  const query = new URLSearchParams(location.search);
  ["before", "after", "point"].forEach((name) => query.delete(name));
  Object.entries(changes).forEach(([name, value]) => (value ? query.set(name, value) : query.delete(name)));
  return query;
}

function followPointer(element, trend, byDate) {
  const zoom = (first, last) =>
    showSamples(queryWith({ start: trend.starts[first], end: (trend.ends ?? trend.starts)[last], since: "", until: "" }));
  element.removeAllListeners("plotly_click");
  element.removeAllListeners("plotly_relayout");
  element.on("plotly_click", ({ points: [{ customdata: i }] }) => {
    if (i === undefined) return;
    return trend.sizes ? zoom(i, i) : showSamples(queryWith({ point: trend.ids[i] }), "#picked");
  });
  element.on("plotly_relayout", ({ "xaxis.range[0]": from, "xaxis.range[1]": to }) => {
    if (from === undefined && to === undefined) return;
    const [low, high] = element.layout.xaxis.range;
    const xs = byDate ? trend.times : [...trend.times.keys()];
    // A stretch lasts until the next starts, so the last stretch before the range may have samples in the range.
    const first = trend.sizes ? Math.max(xs.findLastIndex((x) => x < low), 0) : xs.findIndex((x) => x >= low);
    const last = xs.findLastIndex((x) => x <= high);
    return first < 0 || last < first ? Plotly.relayout(element, { "xaxis.autorange": true }) : zoom(first, last);
  });
}

async function drawChart(element) {
  const reply = await fetch(element.dataset.chart).catch(() => null);
  if (!reply?.ok || reply.redirected) return showTrouble("The chart could not be loaded. Reload the page.");
  const trend = await reply.json();
  if (!element.isConnected || !trend.total) return;
  const byDate = element.dataset.axis === "date";
  const xs = byDate ? trend.times : [...trend.times.keys()];
  const xOf = ({ time, place }) => (byDate ? time : place);
  const traces = [
    ...(trend.sizes ? stretchTraces(trend, xs) : sampleTraces(trend, xs, byDate)),
    ...markTraces(trend.marks, xOf),
    ...(trend.picked ? [pickedTrace(trend.picked, xOf)] : []),
  ];
  const options = { displayModeBar: false, responsive: true, doubleClick: false, showTips: false, showAxisDragHandles: false };
  await Plotly.react(element, traces, layoutOf(trend, byDate, xOf, element.clientWidth), options);
  followPointer(element, trend, byDate);
}

const drawChartsIn = (content) => content.querySelectorAll("[data-chart]").forEach(drawChart);
htmx.onLoad(drawChartsIn);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawChartsIn(document));
document.addEventListener("htmx:beforeCleanupElement", ({ target }) => target.dataset?.chart && Plotly.purge(target));

// Hide touches from Plotly, so that a swipe scrolls the page. A tap still reaches Plotly as a click.
document.addEventListener("touchstart", (event) => event.target.closest("[data-chart]") && event.stopPropagation(), true);
