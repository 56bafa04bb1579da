// "Use a result…": a searchable list of what a field can take from earlier branches.

import { element } from "./editor.js";

const MOST_SHOWN = 200;
const ITEM = { reference: "${{ item }}", label: "The current item", about: "", shape: "value" };

export function matches(text, search) {
  return search.toLowerCase().split(/\s+/).every((word) => text.toLowerCase().includes(word));
}

/** Enter picks the first option, and the arrow keys walk from the search box through the rest. */
export function steer(event, search, list) {
  const stops = [search, ...list.querySelectorAll("button:enabled:not([hidden])")];
  const at = stops.indexOf(event.target);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (at < 0 || !(step || (event.key === "Enter" && at === 0))) return;
  event.preventDefault();
  if (step) stops[at + step]?.focus();
  else stops[1]?.click();
}

function fitting(offers, control) {
  const { elements } = control.form;
  const each = elements["field.for_each"];
  if (control === each) return offers.filter((one) => one.shape === "list" && !one.within);
  const own = each.value.trim() ? [...offers.filter((o) => o.within === each.value.trim()), ITEM] : [];
  const others = offers.filter((one) => !one.within);
  const mode = elements[control.name.replace("field.", "mode.")]?.value ?? control.dataset.mode;
  const shape = mode === "list" ? "list" : "value";
  return [...own, ...others.toSorted((a, b) => (b.shape === shape) - (a.shape === shape))];
}

export function setChoice(select, value) {
  if (![...select.options].some((one) => one.value === value)) select.add(new Option(value, value));
  select.value = value;
}

function insert(control, reference) {
  const isOneReference = /^\$\{\{[^}]*\}\}$/.test(control.value.trim());
  if (control.options) setChoice(control, reference);
  else if (isOneReference || ["number", "list"].includes(control.dataset.mode)) control.value = reference;
  else control.setRangeText(reference, control.selectionStart, control.selectionEnd, "end");
  control.dispatchEvent(new Event("input", { bubbles: true }));
  control.focus();
}

function close(form) {
  form.querySelector(".offers")?.remove();
  form.querySelector("[aria-expanded=true]")?.setAttribute("aria-expanded", "false");
}

export function toggleOffers(button, offers) {
  const wasOpen = button.ariaExpanded === "true";
  close(button.form);
  if (wasOpen) return;
  const field = button.closest(".field");
  const control = field.querySelector("[name^='field.']");
  const search = Object.assign(element("input", ""), { type: "search", placeholder: "Search results" });
  const list = element("div", "options");
  const panel = element("div", "offers", search, list);
  const all = fitting(offers, control);

  function option({ label, about, reference }) {
    const made = element("button", "", label, " ", element("span", "muted", about));
    return Object.assign(made, {
      type: "button",
      title: reference,
      onclick() {
        close(control.form);
        insert(control, reference);
      },
    });
  }

  search.ariaLabel = search.placeholder;
  search.oninput = () => {
    const found = all.filter((one) => matches(`${one.label} ${one.about}`, search.value));
    list.replaceChildren(...found.slice(0, MOST_SHOWN).map(option));
    if (found.length > MOST_SHOWN) list.append(element("p", "hint", "Search to see the rest."));
    if (!found.length) list.append(element("p", "hint", "No other branch gives such a result."));
  };
  panel.onkeydown = (event) => {
    steer(event, search, list);
    if (event.key !== "Escape") return;
    close(control.form);
    button.focus();
  };
  search.oninput();
  field.append(panel);
  button.ariaExpanded = "true";
  search.focus();
  panel.scrollIntoView({ block: "nearest" });
}
