const PAGE = (window.workbenchPage ??= Math.random().toString(36).slice(2));
const FIRST_WAIT_MS = 3000;
const LONGEST_WAIT_MS = 15000;

// Questions to the kernel, and their answers.
class Line {
  constructor(model) {
    this.model = model;
    this.waiting = new Map();
    this.asked = 0;
    this.isDead = false;
  }

  tell(message, buffers = []) {
    try {
      this.model.send(message, undefined, buffers);
    } catch {} // there is no kernel; the panel says so
  }

  // It gives null if no answer comes in time.
  askOnce(message, buffers, ms) {
    const ask = `${PAGE} ${this.asked++}`;
    return new Promise((resolve) => {
      this.waiting.set(ask, resolve);
      setTimeout(() => this.waiting.delete(ask) && resolve(null), ms);
      this.tell({ ...message, ask }, buffers);
    });
  }

  // For what may be asked twice: a message can be lost with the connection.
  async ask(message, buffers = [], onSilence = () => {}) {
    for (let ms = FIRST_WAIT_MS; !this.isDead; ms = Math.min(2 * ms, LONGEST_WAIT_MS)) {
      const answer = await this.askOnce(message, buffers, ms);
      if (answer?.error) throw new Error(answer.error);
      if (answer) return answer;
      onSilence();
    }
    throw new Error("the kernel has ended");
  }

  hear(answer, buffers) {
    this.waiting.get(answer.ask)?.({ ...answer, bytes: buffers?.[0] });
    this.waiting.delete(answer.ask);
  }
}

