#include "pipeline/wire/encode.h"

#include <fmt/format.h>

#include <bit>
#include <chrono>
#include <cstdint>
#include <limits>
#include <msgpack/pack.hpp>
#include <string_view>

#include "pipeline/core/error.h"
#include "pipeline/telemetry/fields.h"
#include "pipeline/text/describe.h"
#include "pipeline/wire/format.h"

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
  void yes() { packer_.pack_true(); }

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

/// A header, which begins with the keys that all events share.
class HeaderPacker {
 public:
  HeaderPacker(std::string_view event, std::string_view stage, std::string_view source, bool is_live) {
    key("version").integer(kWireVersion);
    key("event").text(event);
    key("stage").text(stage);
    key("source").text(source);
    if (is_live) {
      key("live").yes();
    }
  }

  Packer& key(std::string_view name) {
    ++keys_;
    return packer_.key(name);
  }

  [[nodiscard]] std::string finish() const {
    std::string opening;
    Packer(opening).begin_map(keys_);
    return opening + entries_;
  }

 private:
  std::string entries_;
  Packer packer_{entries_};
  std::size_t keys_ = 0;
};

void pack_spec(Packer& packer, const ArraySpec& spec) {
  packer.begin_map(3);
  packer.key("name").text(spec.name);
  packer.key("dtype").text(spec.dtype.name);
  packer.key("shape").begin_array(spec.shape.size());
  for (const std::size_t length : spec.shape) {
    packer.integer(static_cast<std::int64_t>(length));
  }
}

void pack_telemetry(Packer& packer, const Telemetry& values) {
  packer.begin_map(telemetry::count_known(values));
  for (const telemetry::NumberField& field : telemetry::kNumberFields) {
    if (const std::optional<double>& number = values.*field.member) {
      packer.key(field.name).float64(*number);
    }
  }
  for (const telemetry::TextField& field : telemetry::kTextFields) {
    if (const std::string& text = values.*field.member; !text.empty()) {
      packer.key(field.name).text(text);
    }
  }
}

std::string frame_header(const Message& message) {
  const FrameInfo& frame = message.frame;
  HeaderPacker header("frame", message.stage, message.source, message.is_live());
  header.key("frame").integer(frame.index);
  if (message.previous_frame) {
    header.key("previous_frame").integer(*message.previous_frame);
  }
  header.key("time").float64(frame.time);
  if (frame.received) {
    header.key("received").float64(std::chrono::duration<double>(frame.received->time_since_epoch()).count());
  }
  header.key("sequence").integer(message.sequence);
  header.key("width").integer(frame.size.width);
  header.key("height").integer(frame.size.height);
  Packer& arrays = header.key("arrays");
  arrays.begin_array(message.arrays.size());
  for (const Array& array : message.arrays) {
    pack_spec(arrays, array.spec);
  }
  if (!frame.file.empty()) {
    header.key("file").text(frame.file);
  }
  if (frame.telemetry) {
    pack_telemetry(header.key("telemetry"), *frame.telemetry);
  }
  return header.finish();
}

std::string end_header(const SourceEnd& end, const SourceEnd::Topic& topic) {
  HeaderPacker header("end", topic.stage, end.source, end.is_live);
  header.key("sequence").integer(topic.sequence);
  header.key("frames").integer(end.frames);
  header.key("status").text(to_string(end.status));
  header.key("arrays").begin_array(0);
  return header.finish();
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
    encoded.push_back(
        {topic_of(topic.stage, end.source), end_header(end, topic), {}, nullptr, /*is_end=*/true});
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
