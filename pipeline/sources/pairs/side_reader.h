#pragma once

#include <exception>
#include <thread>
#include <variant>

#include "pipeline/sources/reader.h"
#include "pipeline/threads/bounded_queue.h"

namespace skysift::pairs {

/// Reads one side of a pair of files in a thread of its own, a few frames ahead.
class SideReader final : private FrameReceiver {
 public:
  /// It takes half of what the context's budget gives a reader.
  SideReader(Input input, const ReadContext& context);
  ~SideReader() override { findings_.close(); }

  /// Nothing at the end. Damage on the way to the frame goes to `receiver`, as does what ends the reading.
  std::optional<Frame> next(FrameReceiver& receiver);

 private:
  struct Damage {
    std::filesystem::path file;
    std::string cause;
  };
  using Finding = std::variant<Frame, Damage, std::int64_t>;  ///< The number is for `expect`.

  void read();
  void hand_over(Finding finding);
  void expect(std::int64_t frames) override { hand_over(frames); }
  void receive(Frame frame) override { hand_over(std::move(frame)); }
  void damaged(const std::filesystem::path& file, const std::string& cause) override {
    hand_over(Damage{file, cause});
  }

  const Input input_;
  DecodeBudget budget_;
  const ReadContext context_;
  BoundedQueue<Finding> findings_{2};
  std::exception_ptr failure_;  ///< Set before the queue closes.
  std::jthread thread_;         ///< Last, so that it ends before the other members do.
};

}  // namespace skysift::pairs
