// A row of `columns` is one output pixel's window: tap by tap, each with all channels.

KERNEL im2col(float* columns, const float* images, Geometry g) {
  const int taps = g.kernel.y * g.kernel.x;
  EACH(i, g.count(g.out)) {
    const Place p = g.place(i, g.out);
    float* window = columns + (i - p.channel) * taps + p.channel;
    g.each_tap(p, [&](int tap, int at) { window[tap * g.channels] = at < 0 ? 0.f : images[at]; });
  }
}

KERNEL col2im(float* images, const float* columns, Geometry g, int add) {
  const int taps = g.kernel.y * g.kernel.x;
  EACH(i, g.count(g.size)) {
    const Place p = g.place(i, g.size);
    float sum = add ? images[i] : 0.f;
    g.each_window(p, [&](int tap, int y, int x) {
      sum += columns[(g.out_pixel(p.image, y, x) * taps + tap) * g.channels + p.channel];
    });
    images[i] = sum;
  }
}
