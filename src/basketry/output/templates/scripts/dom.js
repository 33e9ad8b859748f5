// DOM helpers. User data enters the page only through textContent, so it is never parsed as HTML.

export const getElement = (id) => document.getElementById(id);

export function appendElement(parent, tag, text = "", properties = {}) {
  const element = Object.assign(document.createElement(tag), { textContent: text }, properties);
  return parent.appendChild(element);
}

/** Scroll to the element `id`, and give it the keyboard focus. */
export function scrollToSection(id) {
  getElement(id).focus({ preventScroll: true });
  getElement(id).scrollIntoView();
}
