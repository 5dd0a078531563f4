const shared = JSON.parse(document.getElementById("shared").textContent);
// Plant data stay home, so there is no button that uploads a chart.
const config = { responsive: true, displaylogo: false, showSendToCloud: false, typesetMath: false };

function unpack(key, value) {
  const index = value?.$array;
  return index === undefined ? value : { dtype: "f4", bdata: shared.arrays[index] };
}

async function draw(plot) {
  if (plot.dataset.state) return;
  plot.dataset.state = "drawing";
  const { data, layout } = JSON.parse(plot.nextElementSibling.textContent, unpack);
  await Plotly.newPlot(plot, data, { template: shared.style, ...layout }, config);
  plot.dataset.state = "drawn";
}

// A hidden or distant figure costs nothing until it comes near the screen.
const plots = [...document.querySelectorAll(".plot")];
const observer = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
  { rootMargin: "600px" },
);
plots.forEach((plot) => observer.observe(plot));
addEventListener("beforeprint", () => plots.filter((plot) => plot.offsetParent).forEach(draw));

// A report is written before any index of it, so the index's link says where that index is.
const wayBack = new URLSearchParams(location.search).get("index");
const indexPage = wayBack && URL.parse(wayBack, location.href);
if (indexPage && indexPage.protocol === location.protocol && indexPage.host === location.host) {
  document.querySelector("#back a").href = indexPage;
  document.getElementById("back").hidden = false;
}

// Inside a sandboxed frame, such as MLflow's, a link to "#section" would load nothing.
document.querySelector("nav").addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || window === window.top) return;
  event.preventDefault();
  document.getElementById(link.getAttribute("href").slice(1)).scrollIntoView();
});

document.addEventListener("change", ({ target }) => {
  const top = target.getBoundingClientRect().top;
  for (const select of document.getElementsByName(target.name)) {
    const index = [...select.options].findIndex((option) => option.value === target.value);
    if (index < 0) continue;
    if (select !== target) select.selectedIndex = index;
    const panels = select.closest(".choice").querySelectorAll(":scope > div");
    panels.forEach((panel, i) => (panel.hidden = i !== select.selectedIndex));
  }
  // A selector further up may have changed its height: keep this one under the pointer.
  scrollBy(0, target.getBoundingClientRect().top - top);
});
