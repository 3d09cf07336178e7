#pragma once

#include <stop_token>

namespace skysift {

/// A token that is set once either of two others is.
class EitherStop {
 public:
  EitherStop(const std::stop_token& first, const std::stop_token& second)
      : on_first_(first, Forward{source_}), on_second_(second, Forward{source_}) {}

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  struct Forward {
    std::stop_source source;
    void operator()() { source.request_stop(); }
  };

  std::stop_source source_;
  std::stop_callback<Forward> on_first_;
  std::stop_callback<Forward> on_second_;
};

}  // namespace skysift
