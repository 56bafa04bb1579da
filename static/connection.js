// A websocket that comes back by itself, and says when it is away.

const SILENCE_MS = 15000; // the server speaks at least every five seconds
const NO_ACCESS = 4403;

export function connect({ url, onMessage, onState }) {
  let socket, timer;
  let failures = 0;
  let refused = false;

  function drop() {
    clearTimeout(timer);
    if (socket) socket.onopen = socket.onmessage = socket.onclose = null;
    socket?.close();
  }

  function expectWord() {
    clearTimeout(timer);
    timer = setTimeout(lost, SILENCE_MS);
  }

  async function lost(event) {
    drop();
    if (!refused) onState("lost");
    // A refused handshake gives no reason, so ask the page itself.
    const answer = await fetch(location.pathname, {
      method: "HEAD",
      redirect: "manual",
      signal: AbortSignal.timeout(3000),
    }).catch(() => null);
    if (socket.readyState <= WebSocket.OPEN) return; // opened again meanwhile
    refused = answer?.type === "opaqueredirect" || answer?.status === 404 || event?.code === NO_ACCESS;
    onState(refused ? "refused" : "lost");
    clearTimeout(timer);
    timer = setTimeout(open, Math.min(250 * 2 ** failures++, 3000));
  }

  function open() {
    drop();
    socket = new WebSocket(url());
    socket.onclose = lost;
    socket.onmessage = ({ data }) => {
      failures = 0;
      refused = false;
      expectWord();
      onState("live");
      onMessage(JSON.parse(data));
    };
    expectWord();
  }

  open();
  addEventListener("online", open);
  addEventListener("offline", () => lost());
  addEventListener("pagehide", drop);
  addEventListener("pageshow", (event) => event.persisted && open());
  return {
    send(message) {
      if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
      else open();
    },
  };
}
