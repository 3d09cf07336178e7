// A block's pixels from its coefficients, in 32-bit integers. A lane is one block: an int on CUDA, or a part
// of a Highway vector. The includer provides Splat, ShiftLeft, ShiftRight, Min and Max for it.

#ifdef __CUDACC__
#define JPEG_UNROLL _Pragma("unroll")
#else
#define JPEG_UNROLL _Pragma("GCC unroll 8")
#endif

/// Where the coefficient in this column and row comes in the data, which zigzag along the diagonals.
HOST_DEVICE constexpr int zigzag_rank(int x, int y) {
  constexpr int kLast = kBlockSide - 1;
  const bool is_mirrored = x + y > kLast;
  const int diagonal = is_mirrored ? 2 * kLast - x - y : x + y;
  const int along = diagonal % 2 == 0 ? x : y;
  const int rank = diagonal * (diagonal + 1) / 2 + (is_mirrored ? kLast - along : along);
  return is_mirrored ? kBlockArea - 1 - rank : rank;
}

/// The factorisation of Loeffler, Ligtenberg and Moschytz, with 13 fractional bits. Transforms eight values
/// that lie kStride apart, adds `level` and drops kShift bits, rounding.
template <int kStride, int kShift, class Lane>
HOST_DEVICE void transform_line(Lane* line, int level) {
  const auto in = [&](int index) -> Lane& { return line[index * kStride]; };
  const Lane like = in(0);
  const Lane bias = Splat(like, (level << kShift) + (1 << (kShift - 1)));
  const Lane sum = ShiftLeft<13>(in(0) + in(4)) + bias;
  const Lane difference = ShiftLeft<13>(in(0) - in(4)) + bias;
  const Lane turn = (in(2) + in(6)) * Splat(like, 4433);
  const Lane outer = turn + in(2) * Splat(like, 6270);
  const Lane inner = turn - in(6) * Splat(like, 15137);
  const Lane even[4] = {sum + outer, difference + inner, difference - inner, sum - outer};

  const Lane all = (in(1) + in(5) + in(3) + in(7)) * Splat(like, 9633);
  const Lane of_1_5 = all - (in(1) + in(5)) * Splat(like, 3196);
  const Lane of_3_7 = all - (in(3) + in(7)) * Splat(like, 16069);
  const Lane of_1_7 = (in(1) + in(7)) * Splat(like, 7373);
  const Lane of_3_5 = (in(3) + in(5)) * Splat(like, 20995);
  const Lane odd[4] = {
      in(1) * Splat(like, 12299) + of_1_5 - of_1_7, in(3) * Splat(like, 25172) + of_3_7 - of_3_5,
      in(5) * Splat(like, 16819) + of_1_5 - of_3_5, in(7) * Splat(like, 2446) + of_3_7 - of_1_7};
  JPEG_UNROLL
  for (int index = 0; index < 4; ++index) {
    in(index) = ShiftRight<kShift>(even[index] + odd[index]);
    in(kBlockSide - 1 - index) = ShiftRight<kShift>(even[index] - odd[index]);
  }
}

/// Four pixels in one word, with the first in its lowest byte.
template <class Lane>
HOST_DEVICE Lane pack_pixels(const Lane* pixels) {
  const Lane black = Splat(pixels[0], 0);
  const Lane white = Splat(pixels[0], 255);
  return Min(Max(pixels[0], black), white) | ShiftLeft<8>(Min(Max(pixels[1], black), white)) |
         ShiftLeft<16>(Min(Max(pixels[2], black), white)) | ShiftLeft<24>(Min(Max(pixels[3], black), white));
}

/// `block.coefficient(rank)` gives the input, and `block.store(y, left, right)` takes each row as two words.
/// Columns come first and keep two more bits. That is how libjpeg rounds, so its pixels are the same.
template <class Lane, class Block>
HOST_DEVICE void transform_block(const Component& component, const Block& block) {
  Lane values[kBlockArea];
  JPEG_UNROLL
  for (int x = 0; x < kBlockSide; ++x) {
    JPEG_UNROLL
    for (int y = 0; y < kBlockSide; ++y) {
      const Lane coefficient = block.coefficient(zigzag_rank(x, y));
      values[y * kBlockSide + x] = coefficient * Splat(coefficient, component.quantizers[zigzag_rank(x, y)]);
    }
    transform_line<kBlockSide, 11>(values + x, 0);
  }
  JPEG_UNROLL
  for (int y = 0; y < kBlockSide; ++y) {
    Lane* row = values + y * kBlockSide;
    transform_line<1, 18>(row, 128);
    block.store(y, pack_pixels(row), pack_pixels(row + 4));
  }
}
