#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "pipeline/core/buffer_pool.h"
#include "pipeline/core/message.h"
#include "pipeline/graph/stage.h"

namespace skysift {

/// Copies a batch's results into messages. One core does that more slowly than a GPU makes them, so they are
/// listed first, and then shared out.
class ResultCopier {
 public:
  ResultCopier();

  /// Returns a message with one frame's arrays, which `copy_all` fills.
  std::shared_ptr<Message> add(const PortData& results, int frame);
  void copy_all();

 private:
  struct Part {
    const std::byte* from;
    std::span<std::byte> to;
  };

  std::unique_ptr<Device> host_;
  BufferPool storage_;
  std::vector<Part> parts_;
  std::size_t bytes_ = 0;
};

}  // namespace skysift
