#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace skysift {

/// Reads the syntax of a unit of H.264 or HEVC, and passes over the bytes that prevent false start codes.
/// Past the end it gives zeros.
class UnitBits {
 public:
  explicit UnitBits(std::span<const std::uint8_t> unit) : rest_(unit) {}

  bool flag() {
    if (bits_left_ == 0) {
      load_byte();
    }
    return (byte_ >> --bits_left_ & 1) != 0;
  }

  /// At most 31 of them.
  int bits(int count) {
    int value = 0;
    for (; count > 0; --count) {
      value = value << 1 | (flag() ? 1 : 0);
    }
    return value;
  }

  /// An Exp-Golomb code, unsigned or signed.
  int number() {
    constexpr int kMostZeros = 29;
    int zeros = 0;
    while (!flag() && !has_failed_) {
      has_failed_ = ++zeros > kMostZeros;
    }
    return has_failed_ ? 0 : (1 << zeros) - 1 + bits(zeros);
  }
  int signed_number() {
    const int code = number();
    return code % 2 == 1 ? (code + 1) / 2 : -code / 2;
  }

  void skip(int count) {
    for (; count > 0; --count) {
      flag();
    }
  }
  void skip_numbers(int count) {
    for (; count > 0 && !has_failed_; --count) {
      number();
    }
  }

  /// Whether it has gone past the end, or met a number that is too long.
  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  void load_byte() {
    if (zero_bytes_ >= 2 && !rest_.empty() && rest_.front() == 3) {  // 00 00 03 stands for 00 00.
      rest_ = rest_.subspan(1);
      zero_bytes_ = 0;
    }
    has_failed_ |= rest_.empty();
    byte_ = rest_.empty() ? 0 : rest_.front();
    rest_ = rest_.subspan(rest_.empty() ? 0 : 1);
    zero_bytes_ = byte_ == 0 ? zero_bytes_ + 1 : 0;
    bits_left_ = 8;
  }

  std::span<const std::uint8_t> rest_;
  std::size_t zero_bytes_ = 0;
  int byte_ = 0;
  int bits_left_ = 0;
  bool has_failed_ = false;
};

}  // namespace skysift
