// The sums of batch normalization, on a matrix with a column for each channel.

// A pass of its own, as the mean of the squares less the squared mean would cancel.
KERNEL variances(Columns size, float* parts, float* variance, const float* data, const float* mean,
                 float scale) {
  sum_columns(
      size, parts, [=](int i, int c) { return Pair{(data[i] - mean[c]) * (data[i] - mean[c]), 0}; },
      [=](int c, Pair sum) { variance[c] = scale * sum.first; });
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
