#include "pipeline/intake/sampled_file.h"

#include <fcntl.h>

#include <algorithm>

#include "pipeline/core/error.h"
#include "pipeline/media/libav.h"
#include "pipeline/text/describe.h"

namespace skysift {

SampledFile::SampledFile(const std::filesystem::path& path) {
  av::check_readable(path);
  file_ = FileDescriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file_) {
    throw Error(errno_text());
  }
  size_ = lseek(file_.get(), 0, SEEK_END);
}

std::string SampledFile::read(std::int64_t offset, std::int64_t bytes) const {
  std::string stretch(bytes, '\0');
  const ssize_t count = pread(file_.get(), stretch.data(), stretch.size(), offset);
  if (count < 0) {
    throw Error(errno_text());
  }
  stretch.resize(count);
  return stretch;
}

std::string SampledFile::tail(std::int64_t bytes) const {
  return read(std::max<std::int64_t>(size_ - bytes, 0), bytes);
}

}  // namespace skysift
