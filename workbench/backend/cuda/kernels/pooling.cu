// Padding counts as the lowest float, and among equal values the first tap wins.
KERNEL maximum(float* out, float* winners, const float* data, Geometry g) {
  EACH(i, g.count(g.out)) {
    float best = 0;
    int winner = 0;
    g.each_tap(g.place(i, g.out), [&](int tap, int at) {
      const float value = at < 0 ? -3.402823466e38f : data[at];
      if (tap == 0 || value > best || value != value) best = value, winner = tap;
    });
    out[i] = best;
    winners[i] = winner;
  }
}

KERNEL maximum_gradient(float* d_data, const float* d_out, const float* winners, Geometry g, int add) {
  EACH(i, g.count(g.size)) {
    const Place p = g.place(i, g.size);
    float sum = add ? d_data[i] : 0.f;
    g.each_window(p, [&](int tap, int y, int x) {
      const int at = g.out_pixel(p.image, y, x) * g.channels + p.channel;
      if (winners[at] == tap) sum += d_out[at];
    });
    d_data[i] = sum;
  }
}

enum DivideBy { ONE, REAL, PADDED };

__device__ inline int overlap(int start, int length, int low, int high) {
  return max(0, min(start + length, high) - max(start, low));
}

__device__ inline float divisor(const Geometry& g, int y, int x, int divide_by) {
  if (divide_by == ONE) return 1;
  const Sides rim = divide_by == PADDED ? g.pad : Sides{0, 0};
  const int down = overlap(y * g.stride.y - g.pad.y, g.kernel.y, -rim.y, g.size.y + rim.y);
  const int across = overlap(x * g.stride.x - g.pad.x, g.kernel.x, -rim.x, g.size.x + rim.x);
  return max(1, down * across);
}

KERNEL total(float* out, const float* data, Geometry g, int divide_by) {
  EACH(i, g.count(g.out)) {
    const Place p = g.place(i, g.out);
    float sum = 0;
    g.each_tap(p, [&](int, int at) { sum += at < 0 ? 0.f : data[at]; });
    out[i] = sum / divisor(g, p.y, p.x, divide_by);
  }
}

KERNEL total_gradient(float* d_data, const float* d_out, Geometry g, int divide_by, int add) {
  EACH(i, g.count(g.size)) {
    const Place p = g.place(i, g.size);
    float sum = add ? d_data[i] : 0.f;
    g.each_window(p, [&](int, int y, int x) {
      sum += d_out[g.out_pixel(p.image, y, x) * g.channels + p.channel] / divisor(g, y, x, divide_by);
    });
    d_data[i] = sum;
  }
}
