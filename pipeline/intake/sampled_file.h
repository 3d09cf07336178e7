#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "pipeline/storage/file_descriptor.h"

namespace skysift {

/// A regular file, of which only short stretches are read. Throws Error, with the cause alone.
class SampledFile {
 public:
  explicit SampledFile(const std::filesystem::path& path);

  [[nodiscard]] std::int64_t size() const { return size_; }

  /// Each gives fewer bytes if the file has fewer.
  [[nodiscard]] std::string read(std::int64_t offset, std::int64_t bytes) const;
  [[nodiscard]] std::string tail(std::int64_t bytes) const;

 private:
  FileDescriptor file_;
  std::int64_t size_ = 0;
};

}  // namespace skysift
