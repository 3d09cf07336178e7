#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <memory>
#include <string>
#include <vector>

#include "pipeline/core/error.h"
#include "pipeline/core/message.h"
#include "pipeline/wire/encode.h"

namespace skysift::samples {

/// A message with one array of `bytes` bytes, each of which is the low byte of `sequence`.
inline Message message(std::int64_t sequence, std::size_t bytes = 3, std::string source = "a.mp4",
                       std::string stage = "gray") {
  const auto storage = std::make_shared<std::vector<std::byte>>(bytes, static_cast<std::byte>(sequence));
  return {std::move(stage),
          std::move(source),
          sequence,
          {sequence, 0.5 * sequence, {320, 240}, ""},
          {{{"image", kUint8, {bytes}}, *storage}},
          storage};
}

inline SourceEnd end(std::int64_t frames, Status status = Status::kComplete, std::string source = "a.mp4") {
  return {std::move(source), status, frames, {{"gray", frames}}};
}

inline std::string record_of(const WireMessage& message) {
  const RecordPieces record(message);
  std::string bytes;
  for (const auto piece : record.pieces()) {
    bytes.append(reinterpret_cast<const char*>(piece.data()), piece.size());
  }
  return bytes;
}

inline std::string record_of(const Message& message) {
  return record_of(encode_message(message));
}

inline std::string record_of(const SourceEnd& end) {
  return record_of(encode_end(end).at(0));
}

/// The text of the exception that `action` throws.
template <class Exception = Error, class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

inline void write_file(const std::filesystem::path& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

inline std::string read_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// An empty folder that is removed with all that is in it.
class Folder {
 public:
  Folder() {
    std::string name = testing::TempDir() + "skysift-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
      throw Error("cannot make " + name);
    }
    path_ = name;
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

  /// All but folders, at any depth, relative to this one.
  [[nodiscard]] std::vector<std::string> files() const {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path_)) {
      if (!entry.is_directory()) {
        names.push_back(entry.path().lexically_relative(path_));
      }
    }
    return names;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace skysift::samples
