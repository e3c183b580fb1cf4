// A WebSocket that comes back by itself.

/**
 * Keeps one open for as long as an element is on the page.
 * @param {HTMLElement} element @param {() => string} path
 * @param {{hear: (message: any) => void, lose: () => void, silence?: number}} listener silence is how many ms without a message mean that it is lost
 */
export function keepOpen(element, path, { hear, lose, silence }) {
  let pause = 500;
  const connect = () => {
    if (!element.isConnected) return;
    const socket = new WebSocket(location.origin.replace(/^http/, "ws") + path());
    let timer;
    const drop = () => {
      clearTimeout(timer);
      socket.onclose = socket.onmessage = null;
      socket.close();
      if (element.isConnected) lose();
      pause = Math.min(2 * pause, 8000);
      setTimeout(connect, pause * (0.5 + Math.random() / 2));
    };
    const expect = () => {
      clearTimeout(timer);
      if (silence) timer = setTimeout(drop, silence);
    };
    socket.onclose = drop;
    socket.onmessage = ({ data }) => {
      if (!element.isConnected) return drop();
      pause = 500;
      expect();
      hear(JSON.parse(data));
    };
    expect();
  };
  connect();
}
