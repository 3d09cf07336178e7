#include "pipeline/wire/recording_reader.h"

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <vector>

#include "pipeline/core/error.h"

namespace skysift {
namespace {

/// The ways in which MessagePack gives the length of one type of value.
struct LengthTags {
  int first_short = 0;  ///< `short_count` tags from this one on stand for the lengths 0, 1, ...
  int short_count = 0;
  std::array<int, 3> long_tags;  ///< Those followed by a length of 1, 2 and 4 bytes; -1 where there is none.
};

constexpr LengthTags kArrayTags{0x90, 16, {-1, 0xdc, 0xdd}};
constexpr LengthTags kTextTags{0xa0, 32, {0xd9, 0xda, 0xdb}};
constexpr LengthTags kBinaryTags{0, 0, {0xc4, 0xc5, 0xc6}};

constexpr const char* kCutShort = "the recording is cut short";
constexpr const char* kNoRecord = "not a skysift recording";

void skip(InputFile& input, std::uint64_t bytes) {
  if (!input.skip(bytes)) {
    throw Error(kCutShort);
  }
}

std::uint32_t read_big_endian(InputFile& input, std::size_t bytes) {
  std::uint32_t value = 0;
  for (const unsigned char byte : input.peek(bytes)) {
    value = (value << 8) | byte;
  }
  skip(input, bytes);
  return value;
}

std::uint32_t read_length(InputFile& input, const LengthTags& tags) {
  const auto tag = static_cast<int>(read_big_endian(input, 1));
  if (tag >= tags.first_short && tag < tags.first_short + tags.short_count) {
    return tag - tags.first_short;
  }
  for (std::size_t i = 0; i < tags.long_tags.size(); ++i) {
    if (tag == tags.long_tags[i]) {
      return read_big_endian(input, std::size_t{1} << i);
    }
  }
  throw Error(kNoRecord);
}

WireHeader read_header(InputFile& input) {
  for (std::size_t window = 1024; window <= kMaxHeaderBytes; window *= 2) {
    const std::string_view bytes = input.peek(window);
    if (const auto length = header_length(bytes)) {
      WireHeader header = decode_header(bytes.substr(0, *length));
      skip(input, *length);
      return header;
    }
    if (bytes.size() < window) {
      throw Error(kCutShort);
    }
  }
  throw Error("the header is too long");
}

WireHeader read_record(InputFile& input) {
  const std::uint32_t parts = read_length(input, kArrayTags);
  if (parts < 2) {
    throw Error(kNoRecord);
  }
  const std::uint32_t topic_bytes = read_length(input, kTextTags);
  if (topic_bytes > kMaxHeaderBytes) {
    throw Error(kNoRecord);
  }
  skip(input, topic_bytes);

  WireHeader header = read_header(input);
  if (parts - 2 != header.array_bytes.size()) {
    throw Error("the number of arrays is not what the header says");
  }
  std::vector<std::uint64_t> sizes(header.array_bytes.size());
  for (std::uint64_t& size : sizes) {
    size = read_length(input, kBinaryTags);
    skip(input, size);
  }
  check_array_sizes(header, sizes);
  return header;
}

InputFile open_input(const std::filesystem::path& path) {
  try {
    return InputFile(path);
  } catch (const Unreadable& error) {
    throw Unreadable(fmt::format("{}: {}", path.string(), error.what()));
  }
}

}  // namespace

RecordingReader::RecordingReader(const std::filesystem::path& path) : path_(path), input_(open_input(path)) {}

std::optional<WireHeader> RecordingReader::next() {
  const auto with_place = [this, start = input_.position()](const Error& error) {
    const std::string place = start > 0 ? fmt::format(" from byte {} on:", start) : "";
    return fmt::format("{}:{} {}", path_.string(), place, error.what());
  };
  try {
    if (input_.peek(1).empty()) {
      check_ending();
      return std::nullopt;
    }
    WireHeader header = read_record(input_);
    if (header.end) {
      unfinished_topics_.erase(header.topic);
    } else {
      unfinished_topics_.insert(header.topic);
    }
    return header;
  } catch (const Unreadable& error) {
    throw Unreadable(with_place(error));
  } catch (const Error& error) {
    throw Error(with_place(error));
  }
}

void RecordingReader::check_ending() const {
  if (input_.position() == 0) {
    throw Error("the file is empty");
  }
  if (!unfinished_topics_.empty()) {
    throw Error(fmt::format("{}: {} has no end", kCutShort, *unfinished_topics_.begin()));
  }
}

}  // namespace skysift
