#include "pipeline/wire/encode.h"

#include <fmt/format.h>

#include <bit>
#include <cstdint>
#include <limits>
#include <msgpack/pack.hpp>
#include <string_view>

#include "pipeline/core/error.h"
#include "pipeline/wire/format.h"
#include "pipeline/wire/text.h"

namespace skysift {
namespace {

/// Appends MessagePack to a string.
class Packer {
 public:
  explicit Packer(std::string& bytes) : stream_{bytes} {}

  void begin_map(std::size_t entries) { packer_.pack_map(static_cast<std::uint32_t>(entries)); }
  void begin_array(std::size_t items) { packer_.pack_array(static_cast<std::uint32_t>(items)); }
  void begin_binary(std::size_t bytes) { packer_.pack_bin(static_cast<std::uint32_t>(bytes)); }
  void integer(std::int64_t value) { packer_.pack_int64(value); }

  void text(std::string_view value) {
    const std::string valid = escape_invalid_utf8(value);
    packer_.pack_str(static_cast<std::uint32_t>(valid.size()));
    stream_.bytes += valid;
  }

  /// msgpack-cxx would pack a whole number as an integer, and so change the type that readers see.
  void float64(double value) {
    constexpr char kFloat64Tag = '\xcb';
    stream_.bytes += kFloat64Tag;
    for (int shift = 56; shift >= 0; shift -= 8) {
      stream_.bytes += static_cast<char>(std::bit_cast<std::uint64_t>(value) >> shift);
    }
  }

  Packer& key(std::string_view name) {
    text(name);
    return *this;
  }

 private:
  struct Stream {
    std::string& bytes;
    void write(const char* data, std::size_t size) { bytes.append(data, size); }
  };

  Stream stream_;
  msgpack::packer<Stream> packer_{stream_};
};

/// Begins a header with the keys that all events share. The caller adds `further_keys` more.
void begin_header(Packer& packer, std::string_view event, std::string_view stage, std::string_view source,
                  std::size_t further_keys) {
  packer.begin_map(4 + further_keys);
  packer.key("version").integer(kWireVersion);
  packer.key("event").text(event);
  packer.key("stage").text(stage);
  packer.key("source").text(source);
}

void pack_spec(Packer& packer, const ArraySpec& spec) {
  packer.begin_map(3);
  packer.key("name").text(spec.name);
  packer.key("dtype").text(spec.dtype.name);
  packer.key("shape").begin_array(spec.shape.size());
  for (const std::size_t length : spec.shape) {
    packer.integer(static_cast<std::int64_t>(length));
  }
}

std::string frame_header(const Message& message) {
  const FrameInfo& frame = message.frame;
  const bool is_still = !frame.file.empty();
  std::string header;
  Packer packer(header);
  begin_header(packer, "frame", message.stage, message.source, is_still ? 7 : 6);
  packer.key("frame").integer(frame.index);
  packer.key("time").float64(frame.time);
  packer.key("sequence").integer(message.sequence);
  packer.key("width").integer(frame.size.width);
  packer.key("height").integer(frame.size.height);
  packer.key("arrays").begin_array(message.arrays.size());
  for (const Array& array : message.arrays) {
    pack_spec(packer, array.spec);
  }
  if (is_still) {
    packer.key("file").text(frame.file);
  }
  return header;
}

std::string end_header(const SourceEnd& end, const SourceEnd::Topic& topic) {
  std::string header;
  Packer packer(header);
  begin_header(packer, "end", topic.stage, end.source, 4);
  packer.key("sequence").integer(topic.sequence);
  packer.key("frames").integer(end.frames);
  packer.key("status").text(to_string(end.status));
  packer.key("arrays").begin_array(0);
  return header;
}

}  // namespace

std::size_t WireMessage::bytes() const {
  std::size_t total = topic.size() + header.size();
  for (const auto array : arrays) {
    total += array.size();
  }
  return total;
}

WireMessage encode_message(const Message& message) {
  WireMessage encoded{topic_of(message.stage, message.source), frame_header(message), {}, message.storage};
  for (const Array& array : message.arrays) {
    encoded.arrays.push_back(array.bytes);
  }
  return encoded;
}

std::vector<WireMessage> encode_end(const SourceEnd& end) {
  std::vector<WireMessage> encoded;
  encoded.reserve(end.topics.size());
  for (const SourceEnd::Topic& topic : end.topics) {
    encoded.push_back({topic_of(topic.stage, end.source), end_header(end, topic), {}, nullptr});
  }
  return encoded;
}

RecordPieces::RecordPieces(const WireMessage& message) : array_openings_(message.arrays.size()) {
  Packer packer(opening_);
  packer.begin_array(2 + message.arrays.size());
  packer.text(message.topic);
  pieces_.push_back(std::as_bytes(std::span(opening_)));
  pieces_.push_back(std::as_bytes(std::span(message.header)));

  for (std::size_t i = 0; i < message.arrays.size(); ++i) {
    const auto array = message.arrays[i];
    if (array.size() > std::numeric_limits<std::uint32_t>::max()) {
      throw Error(fmt::format("{} has an array of {} bytes, and a recording takes only those under 4 GiB",
                              message.topic, array.size()));
    }
    Packer(array_openings_[i]).begin_binary(array.size());
    pieces_.push_back(std::as_bytes(std::span(array_openings_[i])));
    pieces_.push_back(array);
  }
}

}  // namespace skysift
