// A block takes one row.
KERNEL forward(float* out, const float* scores, int classes) {
  out += blockIdx.x * classes;
  scores += blockIdx.x * classes;
  float highest = scores[0], sum = 0;
  for (int k = threadIdx.x; k < classes; k += blockDim.x) highest = fmaxf(highest, scores[k]);
  highest = across_block(highest, [](float a, float b) { return fmaxf(a, b); });
  for (int k = threadIdx.x; k < classes; k += blockDim.x) sum += expf(scores[k] - highest);
  sum = across_block(sum, [](float a, float b) { return a + b; });
  for (int k = threadIdx.x; k < classes; k += blockDim.x) out[k] = expf(scores[k] - highest) / sum;
}

KERNEL loss_gradient(float* d_scores, const float* probabilities, const float* labels, int count,
                     int classes, float scale, float right, float wrong) {
  EACH(i, count) {
    const float target = floorf(labels[i / classes]) == i % classes ? right : wrong;
    d_scores[i] = scale * (probabilities[i] - target);
  }
}
