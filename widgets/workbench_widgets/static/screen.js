const IS_LOCAL = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
const SILENCE_MS = 45000;
const QUICKEST_POLL_MS = 400;
const SLOWEST_POLL_MS = 5000;
const DEAD = "This panel's kernel has ended, so nothing here is training. Run the cell again to go on.";
const SILENT = "There has been no word from the kernel for a while. What this panel shows may be out of date.";
const ARROWS = { ArrowLeft: -1, ArrowRight: 1 };

// `cost` is the seconds that a frame takes from the kernel's machine.
const seen = () => ({ type: "seen", cost: IS_LOCAL ? (shared.seconds ?? 0.05) : 0 });

const isTyped = (control) => ["text", "textarea"].includes(control.type);

// Inside a panel, keys work its controls; the notebook would take Enter and the arrows for itself.
function keepKeys(event) {
  if (event.target.closest?.(".wb-screen")) {
    const runsCell = event.key === "Enter" && (event.shiftKey || event.ctrlKey || event.metaKey);
    const savesNotebook = event.key === "s" && (event.ctrlKey || event.metaKey);
    event.target.toggleAttribute("data-lm-suppress-shortcuts", !(runsCell || savesNotebook));
  }
}

// Among tabs or checkpoints, the arrow keys go to the neighbour and choose it.
function moveWithArrows(event) {
  const group = event.target.closest("[role=tablist], [role=radiogroup]");
  if (!group || !(event.key in ARROWS)) return;
  const items = [...group.querySelectorAll("button")];
  const next = items.at((items.indexOf(event.target) + ARROWS[event.key]) % items.length);
  next.focus();
  next.click();
  event.preventDefault();
}

// JupyterLab updates an output only until the page is reloaded.
function renewPicture(model, { data, metadata }) {
  for (const { outputs } of model.widget_manager?.context?.model?.cells ?? []) {
    for (let index = 0; index < (outputs?.length ?? 0); index++) {
      const old = outputs.get(index);
      if (old.metadata?.workbench === metadata.workbench && old.data["image/png"] !== data["image/png"]) {
        outputs.set(index, { output_type: "display_data", data, metadata });
      }
    }
  }
}

// What all views of one panel share: its tree, and its line to the kernel.
class Screen {
  constructor(model) {
    Object.assign(this, { model, line: new Line(model), views: new Set(), downloads: new Set() });
    this.heardAt = Date.now();
    this.page = { ...model.get("page") };
    model.on("change:page", () => this.take(model.get("page")));
    model.on("msg:custom", (message, buffers) => this.hear(message, buffers));
    this.watchKernel().catch(console.warn);
  }

  hear(message, buffers) {
    this.heardAt = Date.now();
    if (message.type === "answer") this.line.hear(message, buffers);
    if (message.type === "ping") this.line.tell(seen());
    if (message.type === "plotly") takePlotly(buffers[0]);
    if (message.type === "picture") renewPicture(this.model, message);
    if (message.type !== "patch") return;
    if (message.version !== this.page.version + 1) return this.catchUp();
    const tree = message.patches.reduce((old, patch) => patched(old, ...patch), this.page.tree);
    this.take({ version: message.version, tree });
  }

  take({ version, tree }) {
    if (version <= this.page.version) return;
    this.page = { version, tree };
    Object.assign(this.model.get("page"), this.page); // for a notebook that is saved with its widgets
    this.redraw();
  }

  catchUp() {
    this.catchingUp ??= this.line
      .ask({ type: "whole" })
      .then((page) => this.take(page), console.warn)
      .finally(() => delete this.catchingUp);
  }

  // Where only the kernel's answers arrive, the page asks for news: less often the longer it had none.
  async poll() {
    if (this.isPolling) return;
    this.isPolling = true;
    while (this.page.tree[1]["data-polled"] && this.views.size && !this.line.isDead) {
      await new Promise((resolve) => setTimeout(resolve, QUICKEST_POLL_MS));
      if (Date.now() - this.heardAt < Math.min((Date.now() - this.drawnAt) / 4, SLOWEST_POLL_MS)) continue;
      const page = await this.line.ask({ type: "newer", version: this.page.version }).catch(console.warn);
      if (page?.tree) this.take(page);
    }
    this.isPolling = false;
  }

  redraw() {
    this.drawnAt = Date.now();
    this.poll();
    this.views.forEach((view) => view.draw());
  }

  async watchKernel() {
    const widget = await this.model.widget_manager?.get_model(this.model.get("_id"));
    const kernel = this.model.widget_manager?.kernel;
    const end = () => {
      this.line.isDead = true;
      this.redraw();
    };
    if (widget?.comm_live === false) end();
    kernel?.statusChanged?.connect((_, status) => /restarting|dead/.test(status) && end());
    kernel?.disposed?.connect(end);
    kernel?.connectionStatusChanged?.connect((_, status) => status === "connected" && this.catchUp());
  }

  get trouble() {
    if (this.line.isDead) return DEAD;
    return this.page.tree[1]["data-live"] && Date.now() - this.heardAt > SILENCE_MS ? SILENT : "";
  }
}

class View {
  constructor(screen, el) {
    Object.assign(this, { screen, line: screen.line });
    this.banner = element("div", { className: "wb-error", role: "alert", hidden: true });
    this.root = element("div", { tabIndex: -1, style: "outline: 0" });
    this.shelf = element("div", { className: "wb-shelf" });
    this.plots = new Plots(this.line, (holder, x) => holder.tree[1].change && this.act(holder.tree[1].change, x));
    el.classList.add("wb-screen");
    el.append(this.banner, this.root, this.shelf);
    const on = (type, handler) => this.root.addEventListener(type, handler.bind(this));
    on("pointerdown", this.press);
    on("click", this.click);
    on("input", ({ target }) => (target.isTyping = isTyped(target)));
    on("focusout", ({ target }) => (target.isTyping = false));
    on("change", this.change);
    on("keydown", this.key);
  }

  draw() {
    const hadFocus = this.root.contains(document.activeElement);
    drawChildren(this.root, [this.screen.page.tree], (node, { figure, download: file }) => {
      if (figure) this.plots.show(node, figure);
      if (file?.page === PAGE && !this.screen.downloads.has(file.id)) {
        this.screen.downloads.add(file.id);
        download(this.line, this.shelf, file);
      }
    });
    this.plots.forget((holder) => !this.root.contains(holder));
    if (hadFocus && !this.root.contains(document.activeElement)) this.root.focus({ preventScroll: true });
    showValues(this.root);
    this.showTrouble();
  }

  showTrouble() {
    const { trouble } = this.screen;
    if (trouble !== this.banner.textContent) this.banner.textContent = trouble;
    this.banner.hidden = !trouble;
    this.root.inert = this.line.isDead;
    if (this.line.isDead) this.root.querySelector(".wb-state")?.replaceChildren("The kernel has ended");
  }

  act(token, ...values) {
    return this.line.askOnce({ type: "act", page: PAGE, token, values }, [], LONGEST_WAIT_MS);
  }

  // A button may change its meaning while it is held, as leaving a field is an edit.
  press({ target }) {
    const button = target.closest("button");
    this.pressed = button && { button, token: button.tree?.[1].click };
  }

  click(event) {
    const button = event.target.closest("button");
    const attributes = button?.tree?.[1] ?? {};
    if (event.detail > 1 && !attributes["data-repeats"]) return; // a double click acts once
    if (attributes.upload) return chooseFiles(this.line, this.shelf, attributes);
    const token = event.detail && this.pressed?.button === button ? this.pressed.token : attributes.click;
    if (!token) return;
    closeLinks(this.shelf);
    this.act(token);
  }

  async change({ target: control }) {
    if (!control.tree?.[1].change || (isTyped(control) && !control.isTyping)) return;
    control.isTyping = false;
    control.editsUnderWay = (control.editsUnderWay ?? 0) + 1;
    await this.act(control.tree[1].change, control.type === "checkbox" ? control.checked : control.value);
    control.editsUnderWay--;
    showValues(this.root);
  }

  // Enter in a field does what the button of its group does, after the field's own change.
  key(event) {
    moveWithArrows(event);
    const isPlainEnter = event.key === "Enter" && !(event.shiftKey || event.ctrlKey || event.metaKey);
    if (isPlainEnter && event.target.type === "text") {
      this.change(event); // the notebook cancels the key, so the browser reports no change
      event.target.closest("[data-submits]")?.querySelector("button[data-submit]")?.click();
    } else if (isPlainEnter && event.target.type === "textarea") {
      event.stopPropagation(); // or the notebook would cancel the line break
    }
  }
}

export default () => {
  let screen;
  return {
    initialize({ model }) {
      mendLateStart({ model });
      screen ??= new Screen(model);
    },

    render({ model, el }) {
      screen ??= new Screen(model);
      const view = new View(screen, el);
      const watch = setInterval(() => view.showTrouble(), 5000);
      window.addEventListener("keydown", keepKeys, true);
      screen.views.add(view);
      screen.line.tell(seen());
      screen.catchUp();
      screen.redraw();
      return () => {
        clearInterval(watch);
        screen.views.delete(view);
        view.plots.forget(() => true);
      };
    },
  };
};
