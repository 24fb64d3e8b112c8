KERNEL column_totals(Columns size, float* parts, float* out, const float* data, float divisor) {
  sum_columns(
      size, parts, [=](int i, int) { return Pair{data[i], 0}; },
      [=](int c, Pair sum) { out[c] = sum.first / divisor; });
}

// Each block leaves its share of the sum in `parts`.
KERNEL squares(float* parts, const float* values, int count) {
  float own = 0;
  EACH(i, count) own += values[i] * values[i];
  const float sum = across_row(own, Sum());
  if (threadIdx.x == 0) parts[blockIdx.x] = sum;
}
