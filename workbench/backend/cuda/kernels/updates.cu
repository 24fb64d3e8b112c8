// Optimizer steps. The reference kernels name the coefficients after the first four.

struct Step {
  float lr, wd, rescale, clip, own[4];

  __device__ float clipped(float grad) const { return within(rescale * grad, clip); }
  __device__ float decayed(float grad, float weight) const {
    return within(rescale * grad + wd * weight, clip);
  }
};

// Calls `update(step, weight, gradient, index)`, which returns the new weight.
template <class Update>
__device__ void each_weight(int count, float* weights, const float* grads, const float* c, int owns,
                            Update update) {
  Step s = {c[0], c[1], c[2], c[3], {}};
  for (int k = 0; k < owns; ++k) s.own[k] = c[4 + k];
  EACH(i, count) weights[i] = update(s, weights[i], grads[i], i);
}

#define ARRAYS int count, float *weights, const float *grads, const float *coefficients
#define UPDATE(owns, ...)                              \
  each_weight(count, weights, grads, coefficients, owns, \
              [=](const Step& s, float w, float g, int i) -> float __VA_ARGS__)

KERNEL sgd(ARRAYS, float* velocity) {
  UPDATE(1, {
    velocity[i] = s.own[0] * velocity[i] - s.lr * (s.clipped(g) + s.wd * w);
    return w + velocity[i];
  });
}

KERNEL nag(ARRAYS, float* velocity) {
  UPDATE(1, {
    const float momentum = s.own[0], kept = momentum * velocity[i];
    w += momentum * kept - (1 + momentum) * s.lr * (s.clipped(g) + s.wd * w);
    velocity[i] = kept - s.lr * (s.clipped(g) + s.wd * w);
    return w;
  });
}

KERNEL adam(ARRAYS, float* mean, float* variance) {
  UPDATE(4, {
    const auto [mean_rate, variance_rate, epsilon, shrink] = s.own;
    g = s.decayed(g, w);
    mean[i] += mean_rate * (g - mean[i]);
    variance[i] += variance_rate * (g * g - variance[i]);
    return w * shrink - s.lr * mean[i] / (sqrtf(variance[i]) + epsilon);
  });
}

// Unless it is centred, `mean` and `velocity` are null.
KERNEL rmsprop(ARRAYS, float* square, float* mean, float* velocity) {
  UPDATE(4, {
    const auto [rate, momentum, epsilon, limit] = s.own;
    g = s.decayed(g, w);
    square[i] += rate * (g * g - square[i]);
    if (!mean) return within(w - s.lr * g / sqrtf(square[i] + epsilon), limit);
    mean[i] += rate * (g - mean[i]);
    const float variance = at_least(square[i] - mean[i] * mean[i], 0);
    velocity[i] = momentum * velocity[i] - s.lr * g / sqrtf(variance + epsilon);
    return within(w + velocity[i], limit);
  });
}

KERNEL adagrad(ARRAYS, float* squares) {
  UPDATE(1, {
    g = s.clipped(g);
    squares[i] += g * g;
    return w - s.lr * (g / sqrtf(squares[i] + s.own[0]) + s.wd * w);
  });
}

KERNEL adadelta(ARRAYS, float* grad_square, float* step_square) {
  UPDATE(2, {
    const float rate = s.own[0], epsilon = s.own[1];
    g = s.clipped(g);
    grad_square[i] += rate * (g * g - grad_square[i]);
    const float step = g * sqrtf((step_square[i] + epsilon) / (grad_square[i] + epsilon));
    step_square[i] += rate * (step * step - step_square[i]);
    return w - (step + s.wd * w);
  });
}

KERNEL asgd(ARRAYS, float* average) {
  UPDATE(2, {
    const float lambda = s.own[0], rate = s.own[1];
    w -= s.lr * (s.clipped(g) + (s.wd + lambda) * w);
    average[i] = (1 - rate) * average[i] + rate * w;
    return w;
  });
}

KERNEL rprop(ARRAYS, float* step, float* previous) {
  UPDATE(4, {
    const auto [shrink, grow, smallest, largest] = s.own;
    const float direction = sign_of(s.clipped(g) + s.wd * w), agreement = direction * previous[i];
    const float factor = agreement > 0 ? grow : agreement < 0 ? shrink : 1.f;
    step[i] = fminf(fmaxf((step[i] == 0 ? s.lr : step[i]) * factor, smallest), largest);
    previous[i] = agreement < 0 ? 0.f : direction;
    return w - step[i] * previous[i];
  });
}
