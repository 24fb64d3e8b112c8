const PLOT_CONFIG = { displayModeBar: false, showTips: false, typesetMath: false };
const shared = (window.workbenchPlotly ??= {});

async function unpackPlotly(compressed) {
  const stream = new Blob([compressed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const module = { exports: {} };
  new Function("module", "exports", await new Response(stream).text())(module, module.exports);
  return module.exports;
}

// A page loads the library once. It is in no widget's state, so no notebook is saved with it.
function takePlotly(compressed) {
  return (shared.library ??= unpackPlotly(compressed));
}

async function plotly(line) {
  if (!shared.library) await new Promise((resolve) => setTimeout(resolve, 200)); // it may be on its way
  if (!shared.library) {
    shared.asking ??= line.ask({ type: "plotly" }).finally(() => delete shared.asking);
    const unasked = async () => {
      while (shared.asking && !shared.library) await new Promise((resolve) => setTimeout(resolve, 100));
    };
    const answer = await Promise.race([shared.asking, unasked()]);
    if (answer) takePlotly(answer.bytes);
  }
  return shared.library;
}

// Draws the figures of a view's `.wb-plot` elements, at most once a frame.
class Plots {
  constructor(line, onPick) {
    Object.assign(this, { line, onPick, holders: new Set(), stale: new Set(), frame: 0 });
    this.sizes = new ResizeObserver((entries) => entries.forEach(({ target }) => this.drawSoon(target)));
  }

  show(holder, figure) {
    const text = JSON.stringify(figure);
    if (text === holder.figureText) return;
    holder.figureText = text;
    if (!this.holders.has(holder)) this.sizes.observe(holder);
    this.holders.add(holder);
    this.drawSoon(holder);
  }

  drawSoon(holder) {
    this.stale.add(holder);
    this.frame ||= requestAnimationFrame(() => this.draw().catch(console.warn));
  }

  async draw() {
    const Plotly = await plotly(this.line).finally(() => (this.frame = 0));
    const started = performance.now();
    const holders = [...this.stale].filter((holder) => this.holders.has(holder) && holder.clientWidth);
    const isUpdate = holders.length && holders.every((holder) => holder.data);
    this.stale.clear();
    for (const holder of holders) {
      const { data, layout } = JSON.parse(holder.figureText); // a copy, since Plotly writes into it
      const isNew = !holder.data;
      Plotly.react(holder, data, { ...layout, width: holder.clientWidth, height: holder.clientHeight }, PLOT_CONFIG);
      if (isNew) holder.on("plotly_click", ({ points }) => this.onPick(holder, points[0].x));
    }
    // A moving average, from which the kernel sets its pace.
    const seconds = (performance.now() - started) / 1000;
    if (isUpdate) shared.seconds = 0.8 * (shared.seconds ?? seconds) + 0.2 * seconds;
  }

  forget(isGone) {
    for (const holder of [...this.holders].filter(isGone)) {
      this.holders.delete(holder);
      this.sizes.unobserve(holder);
      shared.library?.then((Plotly) => Plotly.purge(holder));
    }
  }
}

