// Initialize each section that the page has.
import { loadData } from "./data.js";
import { scrollToSection } from "./dom.js";
import { drawFigures } from "./figures.js";
import { initializeList } from "./list.js";
import { initializeProductSection } from "./product.js";

// Navigation must not change the URL fragment, which holds the view state.
for (const link of document.querySelectorAll("nav a")) {
  link.onclick = (event) => {
    event.preventDefault();
    scrollToSection(link.hash.slice(1));
  };
}

const pageData = await loadData();
if (pageData.items) initializeProductSection(pageData);
if (pageData.rows.length) initializeList(pageData);
document.body.dataset.ready = "lists";
await drawFigures(pageData.figures);
document.body.dataset.ready = "all";
