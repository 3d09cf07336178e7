#pragma once

#include <cstdint>
#include <deque>
#include <optional>

namespace skysift {

/// A raw stream with B-frames that was wrapped as it is has its timestamps in the order of decoding. They are
/// dealt out anew, in the order in which the pictures are shown.
class TimestampDealer {
 public:
  /// Takes each packet's timestamp, and returns its turn.
  std::int64_t add(std::int64_t timestamp) {
    undealt_.push_back(timestamp);
    return dealt_ + std::ssize(undealt_) - 1;
  }

  /// The timestamp for the next picture, whose packet had this turn.
  std::optional<std::int64_t> deal(std::int64_t turn, bool is_key) {
    // What was decoded before a key frame has been shown before it, or never will be.
    while (is_key && dealt_ < turn) {
      take();
    }
    return undealt_.empty() ? std::nullopt : std::optional(take());
  }

  [[nodiscard]] std::size_t size() const { return undealt_.size(); }

 private:
  std::int64_t take() {
    const std::int64_t timestamp = undealt_.front();
    undealt_.pop_front();
    ++dealt_;
    return timestamp;
  }

  std::deque<std::int64_t> undealt_;
  std::int64_t dealt_ = 0;
};

}  // namespace skysift
