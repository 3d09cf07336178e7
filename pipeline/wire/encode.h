#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "pipeline/core/message.h"

namespace skysift {

/// The parts of one message. The arrays are shared with the Message, not copied.
struct WireMessage {
  std::string topic;
  std::string header;  ///< A MessagePack map.
  std::vector<std::span<const std::byte>> arrays;
  std::shared_ptr<const void> storage;  ///< Owns the arrays' bytes.
  bool is_end = false;

  [[nodiscard]] std::size_t bytes() const;
};

WireMessage encode_message(const Message& message);

/// One message for each of the source's topics.
std::vector<WireMessage> encode_end(const SourceEnd& end);

/// A message as it lies in a recording, in pieces for a gathering write. The message must outlive it.
class RecordPieces {
 public:
  /// Throws Error if an array is too large for MessagePack.
  explicit RecordPieces(const WireMessage& message);
  RecordPieces(const RecordPieces&) = delete;
  RecordPieces& operator=(const RecordPieces&) = delete;

  [[nodiscard]] std::span<const std::span<const std::byte>> pieces() const { return pieces_; }

 private:
  std::string opening_;
  std::vector<std::string> array_openings_;
  std::vector<std::span<const std::byte>> pieces_;
};

}  // namespace skysift
