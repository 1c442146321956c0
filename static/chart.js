// Draws a domain's trend from the JSON that reliability/trend.py makes.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Plotly reads tags in any label, so stored text is escaped. It does not wrap lines either.
function inert(text) {
  const escape = (line) => line.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return (text.match(/\S.{0,47}(?=\s|$)|\S{48}/gu) ?? []).map(escape).join("<br>");
}

function scoreTraces(trend, xs, byDate) {
  const fromStart = trend.start !== null;
  const line = {
    x: fromStart ? [byDate ? xs[0] : 0, ...xs] : xs,
    y: fromStart ? [trend.start, ...trend.scores] : trend.scores,
    mode: "lines",
    line: { color: colour("accent"), width: 1.75 },
    hoverinfo: "skip",
    showlegend: false,
  };
  const size = xs.length > 300 ? 4 : xs.length > 60 ? 5 : 8;
  const markers = (success, name, marker) => {
    const shown = [...xs.keys()].filter((i) => trend.successes[i] === success);
    const hover = (i) =>
      `<b>${name}</b>, score ${trend.scores[i].toFixed(3)}<br>Sample ${trend.numbers[i].toLocaleString("en")}, ` +
      `${trend.times[i].slice(0, 16)}${trend.lessons[i] && "<br>"}${inert(trend.lessons[i])}`;
    const [x, y] = [shown.map((i) => xs[i]), shown.map((i) => trend.scores[i])];
    return { name, x, y, mode: "markers", marker, hovertext: shown.map(hover), hoverinfo: "text" };
  };
  return [
    line,
    markers(true, "Success", { symbol: "circle", size, color: colour("accent") }),
    markers(false, "Failure", { symbol: "x", size: size + 2, color: colour("bad") }),
  ];
}

function layoutOf(trend, byDate, changeXs) {
  const thinned = trend.stride > 1 ? `, one in ${trend.stride.toLocaleString("en")} shown` : "";
  const rule = (dash, color) => ({ type: "line", layer: "below", line: { dash, color, width: 1 } });
  const label = (text, color) => ({ text, showarrow: false, font: { size: 11, color } });
  const lastLoss = trend.changes.findLastIndex((change) => change.lost);
  return {
    margin: { l: 48, r: 16, t: 28, b: 48 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") },
    hovermode: "closest",
    hoverlabel: { align: "left", bgcolor: colour("card"), bordercolor: colour("edge"), font: { color: colour("ink") } },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    xaxis: {
      title: { text: (byDate ? `Date (${trend.zone})` : "Sample") + thinned, standoff: 6, font: { size: 12 } },
      type: byDate ? "date" : "linear",
      ...(byDate ? {} : { tickformat: ",d", dtick: trend.total < 10 ? 1 : undefined }),
      automargin: true,
      showgrid: false,
      zeroline: false,
    },
    yaxis: { range: [-0.04, 1.06], dtick: 0.25, tick0: 0, tickformat: ".0%", gridcolor: colour("rule"), zeroline: false, fixedrange: true },
    shapes: [
      { ...rule("dash", colour("bad")), xref: "paper", x0: 0, x1: 1, y0: trend.weakLine, y1: trend.weakLine },
      ...changeXs.map((x) => ({ ...rule("dot", colour("warn")), x0: x, x1: x, y0: 0, y1: 1 })),
    ],
    annotations: [
      { ...label("Weak below 75%", colour("bad")), xref: "paper", x: 0, y: trend.weakLine, xanchor: "left", yanchor: "top" },
      ...(lastLoss < 0 ? [] : [{ ...label(inert(trend.changes[lastLoss].label), colour("warn")), x: changeXs[lastLoss], y: 0.1, xanchor: "right" }]),
    ],
  };
}

async function drawChart(element) {
  const reply = await fetch(element.dataset.chart).catch(() => null);
  if (!reply?.ok || reply.redirected) return showTrouble("The chart could not be loaded. Reload the page.");
  const trend = await reply.json();
  if (!element.isConnected) return;
  const byDate = element.dataset.axis === "date";
  const changeXs = trend.changes.map((change) => (byDate ? change.time : change.number));
  const changes = {
    name: "Capability change",
    x: changeXs,
    y: changeXs.map(() => 0),
    mode: "markers",
    marker: { symbol: "triangle-up", size: 10, color: colour("warn") },
    hovertext: changeXs.map((x) => trend.changes.filter((_, i) => changeXs[i] === x).map(({ label }) => inert(label)).join("<br>")),
    hoverinfo: "text",
  };
  const traces = [...scoreTraces(trend, byDate ? trend.times : trend.numbers, byDate), changes];
  Plotly.react(element, traces, layoutOf(trend, byDate, changeXs), { displayModeBar: false, responsive: true });
}

const drawChartsIn = (content) => content.querySelectorAll("[data-chart]").forEach(drawChart);
htmx.onLoad(drawChartsIn);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawChartsIn(document));
document.addEventListener("htmx:beforeCleanupElement", ({ target }) => target.dataset?.chart && Plotly.purge(target));
