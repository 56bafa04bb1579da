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

function keepingFolds(element, change) {
  const unfolded = [...element.querySelectorAll("[data-fold][open]")].map((fold) => fold.dataset.fold);
  keepingFocus(element, () => {
    change();
    for (const fold of element.querySelectorAll("[data-fold]")) fold.open ||= unfolded.includes(fold.dataset.fold);
  });
}

function takeChildren(parent, fresh) {
  const [lists, known] = [[], new Map()];
  for (const child of parent.children) child.matches("ul") ? lists.push(child) : known.set(child.outerHTML, child);
  const wanted = [...fresh.children].map((child) => {
    if (child.matches("ul")) return lists.length ? takeChildren(lists.shift(), child) : child;
    const [html, same] = [child.outerHTML, known.get(child.outerHTML)];
    known.delete(html);
    return same ?? child;
  });
  for (const child of [...parent.children]) if (!wanted.includes(child)) child.remove();
  wanted.forEach((child, index) => parent.children[index] === child || parent.insertBefore(child, parent.children[index]));
  return parent;
}

// For lists that change often and little: an item that is the same stays, and needs no new layout.
export function replaceLists(element, html) {
  const { content } = Object.assign(document.createElement("template"), { innerHTML: html });
  keepingFolds(element, () => takeChildren(element, content));
}

export function replace(element, html) {
  const { scrollLeft, scrollTop } = element;
  const inner = element.querySelector(".evidence")?.scrollTop;
  keepingFolds(element, () => (element.innerHTML = html));
  element.scrollTo(scrollLeft, scrollTop);
  if (inner) element.querySelector(".evidence")?.scrollTo(0, inner);
}
