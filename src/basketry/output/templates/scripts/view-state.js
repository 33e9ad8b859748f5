// The view state is stored in the URL fragment, so that Back, reload and a copied link restore it.

const stateListeners = [];
let lastEditedField = null;

export const getViewState = () => new URLSearchParams(location.hash.slice(1));

function notifyListeners() {
  for (const listener of stateListeners) listener(getViewState());
}

/** Apply `changes`, in which "" or null deletes a key. Consecutive edits of one `field` share a history entry. */
export function updateViewState(changes, field = null) {
  const state = getViewState();
  for (const [key, value] of Object.entries(changes)) {
    if (value === "" || value === null) state.delete(key);
    else state.set(key, value);
  }
  history[field && field === lastEditedField ? "replaceState" : "pushState"](null, "", `#${state}`);
  lastEditedField = field;
  notifyListeners();
}

/** Call `listener` with the view state now, and after every change. */
export function subscribeToViewState(listener) {
  stateListeners.push(listener);
  listener(getViewState());
}

for (const event of ["popstate", "pageshow"]) {
  addEventListener(event, () => {
    lastEditedField = null;
    notifyListeners();
  });
}
