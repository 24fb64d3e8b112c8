// Gathering a batch, and the tables that let many steps run without the host.

KERNEL convert(float* out, const void* source, int dtype, int count) {
  EACH(i, count) out[i] = element<float>(source, dtype, i);
}

// Samples are in row order, and `out` is channels-last. Without a mean, the factor is `scale`.
KERNEL gather(float* out, const void* samples, int dtype, const long long* rows, int count,
              int channels, int pixels, float scale, const float* mean, const float* factor) {
  const int size = channels * pixels;
  EACH(i, count) {
    const int within_out = i % size, at = within_out % channels * pixels + within_out / channels;
    const float value = element<float>(samples, dtype, rows[i / size] * size + at);
    out[i] = mean ? (value - mean[at]) * factor[at] : value * scale;
  }
}

KERNEL take(long long* out, const long long* samples, const long long* rows, int count, int size) {
  EACH(i, count) out[i] = samples[rows[i / size] * size + i % size];
}

KERNEL read_row(void* row, const void* table, const long long* cursor, int words) {
  EACH(i, words) ((int*)row)[i] = ((const int*)table)[*cursor * words + i];
}

KERNEL write_row(void* table, const void* row, const long long* cursor, int words) {
  EACH(i, words) ((int*)table)[*cursor * words + i] = ((const int*)row)[i];
}

KERNEL advance(long long* cursor) { ++*cursor; }
