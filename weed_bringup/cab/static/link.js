// A WebSocket on which the page asks for each message. An answer is no older than its question, so nothing that was
// held up on the way is taken for live.

export class Link {
  #socket = null;
  #askedAt = 0;

  /** `question` gives what to ask next, or null while nothing is wanted. An answer older than `oldest` ms is dropped. */
  constructor(path, oldest, question, onAnswer) {
    Object.assign(this, { path, oldest, question, onAnswer });
    setInterval(() => this.#review(), 250);
    queueMicrotask(() => this.#review());
  }

  send(word) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(word));
  }

  #review() {
    const wanted = !document.hidden && this.question() !== null;
    const dead = this.#socket?.readyState === WebSocket.CLOSED || performance.now() - this.#askedAt > 3000;
    if (this.#socket && (dead || !wanted)) {
      this.#socket.onmessage = this.#socket.onopen = null;
      this.#socket.close();
      this.#socket = null;
    }
    if (wanted && !this.#socket) this.#connect();
  }

  #connect() {
    this.#socket = new WebSocket(new URL(this.path, location.href).href.replace(/^http/, "ws"));
    this.#socket.binaryType = "arraybuffer";
    this.#askedAt = performance.now();
    this.#socket.onopen = () => this.#ask();
    this.#socket.onmessage = ({ data }) => {
      if (performance.now() - this.#askedAt < this.oldest) this.onAnswer(data, this.#askedAt);
      this.#ask();
    };
  }

  #ask() {
    const word = this.question();
    this.#askedAt = word ? performance.now() : -Infinity;
    if (word) this.send(word);
  }
}
