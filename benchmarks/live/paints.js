// Runs before the page's own scripts, and notes when things reach the screen.

// A message posted from an animation frame is handled once that frame has been painted.
window.painted = () => new Promise((resolve) => requestAnimationFrame(() => {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => resolve(Date.now());
  port2.postMessage(null);
}));

window.shown = {};
window.noteStatuses = () => new MutationObserver((changes) => {
  const seen = changes
    .flatMap(({ target, type }) => type === "attributes" ? [target] : [...target.querySelectorAll(".node")])
    .map(({ dataset }) => `${dataset.branch} ${dataset.status}`);
  if (seen.length) painted().then((at) => seen.forEach((key) => (shown[key] ??= at)));
}).observe(document.getElementById("graph"), { subtree: true, childList: true, attributeFilter: ["data-status"] });

window.drawn = async (count) => {
  const isReady = () => document.querySelectorAll("#graph .node").length >= count
    && document.querySelector("#graph svg").style.width;
  while (!isReady()) await new Promise((resolve) => setTimeout(resolve, 5));
  await painted();
  return painted();
};

window.inTime = (work) => Promise.race([
  work,
  new Promise((_, reject) => setTimeout(reject, 60000, new Error("Not drawn within a minute"))),
]);

window.heard = new Promise((resolve) => {
  window.WebSocket = class extends WebSocket {
    constructor(url) {
      super(url);
      this.addEventListener("message", () => setTimeout(() => setTimeout(resolve)));
    }
  };
});
