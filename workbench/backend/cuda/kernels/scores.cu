// A block adds up one batch's scores, in doubles and always in the same order.

template <int COLUMNS, class Score>
__device__ void sum_batch(float* sums, int batch_size, Score score) {
  double own[COLUMNS] = {};
  for (int k = threadIdx.x; k < batch_size; k += blockDim.x) score(blockIdx.x * batch_size + k, own);
  for (int column = 0; column < COLUMNS; ++column) {
    const double sum = across_row(own[column], Sum());
    if (threadIdx.x == 0) sums[blockIdx.x * COLUMNS + column] = sum;
  }
}

KERNEL of_classes(float* sums, const float* outputs, const long long* rows, const float* labels,
                  const float* weights, int batch_size, int width) {
  sum_batch<3>(sums, batch_size, [=](int sample, double* own) {
    const float* scores = outputs + sample * width;
    const int label = labels[rows[sample]];
    int answer = 0;
    float zero_if_finite = 0;
    for (int k = 0; k < width; ++k) {
      if (scores[k] > scores[answer]) answer = k;
      zero_if_finite += scores[k] - scores[k];
    }
    if (width == 1) answer = scores[0] > 1 - scores[0];
    const float chance = width > 1 ? scores[label] : label ? scores[0] : 1 - scores[0];
    const double loss = zero_if_finite - log(fmax((double)chance, 1e-15));
    own[0] += weights ? loss * weights[rows[sample]] : loss;
    own[1] += answer == label;
    own[2] += loss;
  });
}

KERNEL of_targets(float* sums, const float* outputs, const long long* rows, const float* targets,
                  int batch_size, int width) {
  sum_batch<2>(sums, batch_size, [=](int sample, double* own) {
    for (int k = 0; k < width; ++k) {
      const double error = (double)outputs[sample * width + k] - targets[rows[sample] * width + k];
      own[0] += error * error / width;
      own[1] += fabs(error) / width;
    }
  });
}
