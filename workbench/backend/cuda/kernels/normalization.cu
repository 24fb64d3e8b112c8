// Batch normalization, on a matrix with a column for each channel.

KERNEL totals(Columns size, float* parts, float* out, const float* data, float scale) {
  sum_columns(
      size, parts, [=](int i, int) { return Pair{data[i], 0}; },
      [=](int c, Pair sum) { out[c] = scale * sum.first; });
}

// A pass of its own, as the mean of the squares less the squared mean would cancel.
KERNEL variances(Columns size, float* parts, float* variance, const float* data, const float* mean,
                 float scale) {
  sum_columns(
      size, parts, [=](int i, int c) { return Pair{(data[i] - mean[c]) * (data[i] - mean[c]), 0}; },
      [=](int c, Pair sum) { variance[c] = scale * sum.first; });
}

KERNEL forward(float* out, const float* data, const float* mean, const float* variance,
               const float* gamma, const float* beta, int count, int channels, float eps,
               int rectify) {
  EACH(i, count) {
    const int c = i % channels;
    const float value = (data[i] - mean[c]) * gamma[c] * rsqrtf(variance[c] + eps) + beta[c];
    out[i] = rectify ? at_least(value, 0) : value;
  }
}

KERNEL parameter_gradients(Columns size, float* parts, float* d_gamma, float* d_beta,
                           const float* d_out, const float* data, const float* mean,
                           const float* variance, float eps) {
  sum_columns(
      size, parts, [=](int i, int c) { return Pair{d_out[i] * (data[i] - mean[c]), d_out[i]}; },
      [=](int c, Pair sum) {
        d_gamma[c] = sum.first * rsqrtf(variance[c] + eps);
        d_beta[c] = sum.second;
      });
}

KERNEL data_gradient(float* d_data, const float* d_out, const float* data, const float* mean,
                     const float* variance, const float* gamma, const float* d_gamma,
                     const float* d_beta, int count, int channels, float share, float eps) {
  EACH(i, count) {
    const int c = i % channels;
    const float scale = rsqrtf(variance[c] + eps);
    const float through_moments = d_beta[c] + d_gamma[c] * scale * (data[i] - mean[c]);
    d_data[i] = gamma[c] * scale * (d_out[i] - share * through_moments);
  }
}
