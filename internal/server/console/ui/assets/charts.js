// Draws what chart.go describes.
import { Chart } from "../third_party/chart.js";
import { colour } from "./page.js";

const palette = ["accent", "info", "warn", "violet", "bad", "muted"];

/** @param {HTMLElement} holder */
export function draw(holder) {
  const { bars, stacked, labels, series, unit = "" } = JSON.parse(holder.dataset.chart);
  const canvas = holder.querySelector("canvas");
  Chart.getChart(canvas)?.destroy();
  Chart.defaults.font.family = getComputedStyle(holder).fontFamily;
  const color = colour("muted");
  const datasets = series.map(({ name, values, tone }, i) => {
    const own = colour(tone ?? palette[i % palette.length]);
    return {
      label: name, data: values.map((value) => (value === "" ? null : Number(value))), borderColor: own, backgroundColor: own,
      borderWidth: bars ? 0 : 2, borderRadius: 2, maxBarThickness: 32, pointRadius: labels.length > 31 ? 0 : 2, spanGaps: true,
    };
  });
  // A point is placed by a float, but its tip gives the exact figure.
  const label = ({ dataset, datasetIndex, dataIndex }) => `${dataset.label}: ${series[datasetIndex].values[dataIndex]}${unit}`;
  new Chart(canvas, {
    type: bars ? "bar" : "line",
    data: { labels, datasets },
    options: {
      animation: false, maintainAspectRatio: false, interaction: { mode: "index", intersect: false },
      plugins: { legend: { display: series.length > 1, position: "bottom", labels: { color, boxWidth: 8, boxHeight: 8 } }, tooltip: { callbacks: { label } } },
      scales: {
        x: { stacked, grid: { display: false }, ticks: { color, maxRotation: 0, autoSkipPadding: 16 } },
        y: { stacked, border: { display: false }, grid: { color: colour("line") }, ticks: { color, maxTicksLimit: 5, callback(value) { return this.getLabelForValue(value) + unit; } } },
      },
    },
  });
}

document.addEventListener("tieout:theme", () => document.querySelectorAll("[data-chart]").forEach(draw));
