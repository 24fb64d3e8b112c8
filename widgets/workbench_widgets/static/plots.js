const CONFIG = { displayModeBar: false, showTips: false };

async function loadPlotly(compressed) {
  const stream = new Blob([compressed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const module = { exports: {} };
  new Function("module", "exports", await new Response(stream).text())(module, module.exports);
  return module.exports;
}

// A page loads the library once, from the first widget that brings it. The others wait for that.
function plotly(compressed) {
  const shared = (window.workbenchPlots ??= {});
  shared.ready ??= new Promise((resolve) => (shared.resolve = resolve));
  if (compressed.byteLength) shared.resolve((shared.loading ??= loadPlotly(compressed)));
  return shared.ready;
}

// A moving average, from which the kernel sets its pace.
function noteFrame(seconds) {
  const shared = window.workbenchPlots;
  shared.seconds = 0.8 * (shared.seconds ?? seconds) + 0.2 * seconds;
}

// A copy, since Plotly writes into what it is given. Numbers arrive as bytes.
function unpacked(value) {
  if (value instanceof DataView) {
    return new Float64Array(value.buffer.slice(value.byteOffset, value.byteOffset + value.byteLength));
  }
  if (Array.isArray(value)) return value.map(unpacked);
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, unpacked(item)]));
}

export default {
  initialize: mendLateStart,

  async render({ model, el }) {
    el.classList.add("wb-plots");
    const Plotly = await plotly(model.get("library"));
    let frame = 0;

    function draw() {
      frame = 0;
      const [figures, started] = [model.get("figures"), performance.now()];
      const isUpdate = Boolean(el.firstChild?.data && el.clientWidth);
      while (el.children.length < figures.length) el.append(document.createElement("div"));
      while (el.children.length > figures.length) {
        Plotly.purge(el.lastChild);
        el.lastChild.remove();
      }
      figures.forEach((figure, index) => {
        const holder = el.children[index];
        const size = { width: holder.clientWidth, height: holder.clientHeight };
        if (!size.width) return; // it is hidden
        const { data, layout } = unpacked(figure);
        const isNew = !holder.data;
        Plotly.react(holder, data, { ...layout, ...size }, CONFIG);
        if (isNew) holder.on("plotly_click", ({ points }) => model.send({ x: points[0].x }));
      });
      if (isUpdate) noteFrame((performance.now() - started) / 1000);
    }

    const drawSoon = () => (frame ||= requestAnimationFrame(draw));
    const sizes = new ResizeObserver(drawSoon);
    sizes.observe(el);
    model.on("change:figures", drawSoon);

    return () => {
      sizes.disconnect();
      cancelAnimationFrame(frame);
      model.off("change:figures", drawSoon);
      for (const holder of el.children) Plotly.purge(holder);
    };
  },
};
