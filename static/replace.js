// Replaces an element's content, and keeps its scroll, its open folds and the focus.

const IDENTIFYING = ["data-select", "data-toggle", "formaction", "href"];

function selectorOf(element) {
  const name = IDENTIFYING.find((name) => element.hasAttribute(name));
  if (name) return `[${name}="${CSS.escape(element.getAttribute(name))}"]`;
  const fold = element.matches("summary") && element.parentElement.dataset.fold;
  return fold ? `[data-fold="${fold}"] > summary` : null;
}

export function keepingFocus(element, change) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  const twin = focused && selectorOf(focused);
  const place = twin && [...element.querySelectorAll(twin)].indexOf(focused);
  change();
  if (!twin || focused === document.activeElement) return;
  const twins = element.querySelectorAll(twin);
  (twins[place] ?? twins[0])?.focus({ preventScroll: true });
}

export function replace(element, html) {
  const { scrollLeft, scrollTop } = element;
  const inner = element.querySelector(".evidence")?.scrollTop;
  const unfolded = [...element.querySelectorAll("[data-fold][open]")].map((fold) => fold.dataset.fold);
  keepingFocus(element, () => {
    element.innerHTML = html;
    for (const fold of element.querySelectorAll("[data-fold]")) fold.open ||= unfolded.includes(fold.dataset.fold);
  });
  element.scrollTo(scrollLeft, scrollTop);
  if (inner) element.querySelector(".evidence")?.scrollTo(0, inner);
}
