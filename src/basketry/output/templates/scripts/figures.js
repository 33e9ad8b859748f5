// Draw the figures. Plotly is large, so it is decompressed last.
import { decompressElement } from "./data.js";
import { appendElement, getElement, scrollToSection } from "./dom.js";
import { resetList } from "./list.js";
import { subscribeToViewState, updateViewState } from "./view-state.js";

/** Replace the `buttons` of Plotly's menu, which the keyboard cannot reach, with a <select>. */
function initializeTimeSeriesMenu(buttons) {
  const menu = getElement("time-series-menu");
  for (const [index, { name }] of buttons.entries()) appendElement(menu, "option", name, { value: index });
  menu.onchange = () => updateViewState({ course: menu.value });
  let drawnIndex = 0;
  subscribeToViewState((state) => {
    const requestedIndex = Number(state.get("course"));
    menu.value = buttons[requestedIndex] ? requestedIndex : 0;
    if (menu.selectedIndex !== drawnIndex) globalThis.Plotly.restyle("figure-course", ...buttons[menu.value].args);
    drawnIndex = menu.selectedIndex;
  });
}

const yieldToEventLoop = () => new Promise((resolve) => setTimeout(resolve));

export async function drawFigures(figures) {
  if (!Object.keys(figures).length) return;
  appendElement(document.body, "script", await decompressElement("plotly"));
  for (const [name, figure] of Object.entries(figures)) {
    const { updatemenus, ...layout } = figure.layout;
    await yieldToEventLoop();
    await globalThis.Plotly.newPlot(`figure-${name}`, figure.data, layout, { responsive: true, displayModeBar: false });
    if (updatemenus) initializeTimeSeriesMenu(updatemenus[0].buttons);
  }
  getElement("figure-scatter")?.on("plotly_click", ({ points }) => {
    resetList(points[0].customdata);
    scrollToSection("list");
  });
}
