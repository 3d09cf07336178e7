#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "pipeline/core/error.h"
#include "pipeline/core/message.h"
#include "pipeline/graph/sink.h"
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

/// The same of a camera, with a frame every millisecond from 2026-12-31T23:59:59Z on.
inline Message live_message(std::int64_t sequence, std::size_t bytes = 3, std::string source = "gate",
                            std::string stage = "gray") {
  Message live = message(sequence, bytes, std::move(source), std::move(stage));
  live.frame.received =
      std::chrono::sys_days(std::chrono::year(2027) / 1 / 1) + std::chrono::milliseconds(sequence - 1000);
  return live;
}

inline SourceEnd live_end(std::int64_t frames, std::string source = "gate") {
  return {std::move(source), Status::kStopped, frames, {{"gray", frames}}, /*is_live=*/true};
}

/// A sink's options, from its settings as a graph would give them.
inline Options options_of(const SinkType& type, const std::map<std::string, std::string>& settings = {}) {
  NodeSpec node;
  for (const auto& [key, value] : settings) {
    node.settings.push_back({{key, ""}, {value, ""}});
  }
  return {type.options, node, "sink"};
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

/// Waits for `condition`. The limit only keeps a broken build from hanging the suite.
template <class Condition>
bool eventually(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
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
