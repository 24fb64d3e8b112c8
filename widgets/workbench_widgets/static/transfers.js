const PIECE_BYTES = 1 << 20;

const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};

// A line with an upload's or a download's progress. Each piece waits for its answer, so a busy
// kernel is not flooded, and is asked for again if the connection has dropped it.
class Transfer {
  constructor(line, shelf, id, title, total) {
    Object.assign(this, { line, id, title, total });
    this.words = element("div", { className: "wb-muted", role: "status" });
    this.filled = element("span");
    this.bar = element("div", { className: "wb-bar", role: "progressbar", ariaLabel: title }, this.filled);
    this.button = element("button", { className: "wb-small", onclick: () => this.end() }, "Cancel");
    const status = element("div", { className: "wb-grow" }, this.words, this.bar);
    shelf.append((this.row = element("div", { className: "wb-row wb-transfer" }, status, this.button)));
    this.advance((this.done = 0));
  }

  advance(bytes) {
    const percent = Math.floor((100 * (this.done += bytes)) / (this.total || 1));
    this.words.textContent = `${this.title}: ${percent}%`;
    this.filled.style.width = `${(this.bar.ariaValueNow = percent)}%`;
  }

  ask(message, buffers) {
    const check = () => {
      if (!this.row.isConnected) throw new Error("it was cancelled");
    };
    check();
    return this.line.ask({ ...message, id: this.id }, buffers, () => {
      check();
      this.words.textContent = `${this.title}: waiting for the kernel, which is busy or out of reach`;
    });
  }

  async carry(work) {
    try {
      await work();
    } catch (error) {
      Object.assign(this.words, { className: "wb-error", role: "alert" });
      this.conclude(`${this.title} failed: ${error.message}.`);
    }
  }

  conclude(...words) {
    this.words.replaceChildren(...words);
    this.bar.remove();
    this.button.textContent = "Close";
    this.line.tell({ type: "discard", id: this.id });
  }

  end() {
    this.row.remove();
    if (this.url) URL.revokeObjectURL(this.url);
    this.line.tell({ type: "discard", id: this.id });
  }
}

function upload(line, shelf, token, files) {
  const total = files.reduce((sum, file) => sum + file.size, 0);
  const title = `Uploading ${files.length === 1 ? files[0].name : `${files.length} files`}`;
  const transfer = new Transfer(line, shelf, `${PAGE} ${Math.random()}`, title, total);
  transfer.carry(async () => {
    for (const file of files) {
      for (let start = 0; start < Math.max(file.size, 1); start += PIECE_BYTES) {
        const piece = await file.slice(start, start + PIECE_BYTES).arrayBuffer();
        await transfer.ask({ type: "write", name: file.webkitRelativePath || file.name, start }, [piece]);
        transfer.advance(piece.byteLength);
      }
    }
    await transfer.ask({ type: "finish", token });
    transfer.row.remove();
  });
}

function chooseFiles(line, shelf, { upload: token, "data-folder": isFolder }) {
  const input = element("input", { type: "file", multiple: true, webkitdirectory: Boolean(isFolder) });
  input.onchange = () => input.files.length && upload(line, shelf, token, [...input.files]);
  input.click();
}

const closeLinks = (shelf) => shelf.querySelectorAll(".wb-transfer:has(a) button").forEach((close) => close.click());

function download(line, shelf, { id, name, size }) {
  const transfer = new Transfer(line, shelf, id, `Downloading ${name}`, size);
  transfer.carry(async () => {
    const pieces = [];
    while (transfer.done < size) {
      const { bytes } = await transfer.ask({ type: "read", start: transfer.done });
      if (!bytes?.byteLength) throw new Error("the file has changed");
      pieces.push(new Blob([bytes]));
      transfer.advance(bytes.byteLength);
    }
    // The link stays: some front ends save only on the user's own click, on a link in the document.
    transfer.url = URL.createObjectURL(new Blob(pieces));
    const link = element("a", { href: transfer.url, download: name }, name);
    transfer.conclude("If your browser has not saved it, click ", link, ".");
    link.click();
  });
}

