KERNEL find_rows(long long* rows, const void* indices, int dtype, int count, int height) {
  EACH(i, count) {
    // Compared before the conversion, which is undefined for NaN and for huge floats.
    const double index = element<double>(indices, dtype, i);
    rows[i] = index >= height ? height - 1 : index > 0 ? int(index) : 0;
  }
}

// The same `picks` rows from each of the tables.
KERNEL take(float* out, const long long* rows, const float* tables, int count, int picks,
            int height, int width) {
  EACH(i, count) {
    const int line = i / width, row = rows[line % picks];
    out[i] = tables[(line / picks * height + row) * width + i % width];
  }
}

// Each row has one block and each column one thread, which adds its terms in their order. The
// blocks, whose number is a power of two, take turns at the rows: frequent words lie together.
KERNEL add_rows(float* sums, const float* terms, const long long* rows, int picks, int width) {
  for (int pick = 0; pick < picks; ++pick) {
    const unsigned row = rows[pick];
    if ((row & (gridDim.x - 1)) != blockIdx.x) continue;
    for (int column = threadIdx.x; column < width; column += blockDim.x) {
      sums[row * width + column] += terms[pick * width + column];
    }
  }
}
