// Pans and zooms a graph. Panning is the frame's own scroll, so focus brings a node into sight.

const STEP = 1.3;
const LARGEST = 2;
const SMALLEST_AT_FIRST = 0.6;
const TEXT_IS_LEGIBLE = 0.4;
const DRAG_PIXELS = 5;
const ARROWS = { ArrowLeft: [-80, 0], ArrowRight: [80, 0], ArrowUp: [0, -80], ArrowDown: [0, 80] };

// `onMove` is told which part of the drawing is in sight, in the drawing's own units.
export function camera(frame, onMove) {
  const drawing = () => frame.querySelector("svg");
  const pointers = new Map();
  let scale = null;
  let travelled = 0;

  function fitting() {
    const { width, height } = drawing().viewBox.baseVal;
    const tallest = parseFloat(getComputedStyle(frame).maxHeight);
    return Math.min(1, (frame.clientWidth - 1) / width, (tallest - 1) / height);
  }

  // Gives a new drawing the scale of the one before. The first is fitted, if it stays legible.
  function adopt() {
    const svg = drawing();
    if (!svg || !frame.clientWidth) return;
    scale ??= Math.max(fitting(), SMALLEST_AT_FIRST);
    svg.style.width = `${svg.viewBox.baseVal.width * scale}px`;
    svg.style.height = `${svg.viewBox.baseVal.height * scale}px`;
    frame.classList.toggle("far", scale < TEXT_IS_LEGIBLE);
    frame.classList.toggle("tall", frame.scrollHeight > frame.clientHeight + 1);
    moved();
  }

  function moved() {
    if (!scale) return;
    const [left, top, width, height] = [frame.scrollLeft, frame.scrollTop, frame.clientWidth, frame.clientHeight].map((length) => length / scale);
    onMove({ left, top, right: left + width, bottom: top + height });
  }
  frame.addEventListener("scroll", moved);
  new ResizeObserver(moved).observe(frame);

  function zoom(factor, x, y) {
    if (!drawing()) return;
    const [around, before] = [frame, drawing()].map((element) => element.getBoundingClientRect());
    x ??= around.left + around.width / 2;
    y ??= around.top + around.height / 2;
    const old = scale;
    scale = Math.max(Math.min(fitting(), old), Math.min(old * factor, LARGEST));
    if (!factor) scale = fitting();
    adopt();
    const after = drawing().getBoundingClientRect();
    const grown = scale / old;
    frame.scrollBy(after.left + (x - before.left) * grown - x, after.top + (y - before.top) * grown - y);
  }

  const FACTORS = { "+": STEP, "=": STEP, "-": 1 / STEP, 0: 0 };

  frame.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in FACTORS) zoom(FACTORS[event.key]);
    else if (event.key in ARROWS) frame.scrollBy(...ARROWS[event.key]);
    else return;
    event.preventDefault();
  });

  // A pinch on a touchpad arrives as a wheel with Ctrl. A plain wheel is left to the page.
  frame.addEventListener("wheel", (event) => {
    const { deltaX, deltaY } = event;
    if (event.ctrlKey || event.metaKey) {
      zoom(Math.exp(-Math.max(-30, Math.min(deltaY, 30)) / 120), event.clientX, event.clientY);
    } else if (Math.abs(deltaX) > Math.abs(deltaY)) frame.scrollBy(deltaX, 0);
    else return;
    event.preventDefault();
  }, { passive: false });

  frame.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    if (event.isPrimary) pointers.clear();
    travelled = 0;
    pointers.set(event.pointerId, event);
  });

  addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    pointers.set(event.pointerId, event);
    const [across, down] = [last.clientX - event.clientX, last.clientY - event.clientY];
    travelled += Math.hypot(across, down);
    if (travelled > DRAG_PIXELS) frame.scrollBy(across / pointers.size, down / pointers.size);
    const other = [...pointers.values()].find((pointer) => pointer !== event);
    if (!other) return;
    const gap = (to) => Math.hypot(to.clientX - other.clientX, to.clientY - other.clientY) || 1;
    zoom(gap(event) / gap(last), (event.clientX + other.clientX) / 2, (event.clientY + other.clientY) / 2);
  });

  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, (event) => pointers.delete(event.pointerId));
  frame.addEventListener("dragstart", (event) => event.preventDefault());
  frame.addEventListener("click", (event) => {
    if (!event.detail || travelled <= DRAG_PIXELS) return;
    event.preventDefault();
    event.stopPropagation();
  });

  function reveal(node) {
    if (!node) return;
    const [box, around] = [node, frame].map((element) => element.getBoundingClientRect());
    if (box.top < around.top || box.bottom > around.bottom) frame.scrollBy(0, box.top - around.top - around.height / 3);
    if (box.left < around.left || box.right > around.right) frame.scrollBy(box.left - around.left - 20, 0);
  }

  frame.classList.add("pans");
  return { adopt, reveal, press: (key) => zoom(FACTORS[key]) };
}
