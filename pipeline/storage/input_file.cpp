#include "pipeline/storage/input_file.h"

#include <sys/stat.h>

#include <algorithm>

#include "pipeline/text/describe.h"

namespace skysift {

InputFile::InputFile(const std::filesystem::path& path) : file_(std::fopen(path.c_str(), "rbe")) {
  struct stat status {};
  if (!file_ || fstat(fileno(file_.get()), &status) != 0) {
    throw Unreadable(errno_text());
  }
  if (S_ISDIR(status.st_mode)) {
    throw Unreadable(errno_text(EISDIR));
  }
  if (S_ISREG(status.st_mode)) {
    size_ = status.st_size;
  }
}

std::string_view InputFile::peek(std::size_t count) {
  if (const std::size_t held = ahead_.size(); held < count) {
    ahead_.resize(count);
    ahead_.resize(held + std::fread(ahead_.data() + held, 1, count - held, file_.get()));
    if (std::ferror(file_.get()) != 0) {
      throw Unreadable(errno_text());
    }
  }
  return std::string_view(ahead_).substr(0, count);
}

bool InputFile::skip(std::uint64_t count) {
  const std::uint64_t target = position_ + count;
  if (size_ && count > ahead_.size()) {
    if (fseeko(file_.get(), static_cast<off_t>(target), SEEK_SET) != 0) {
      throw Unreadable(errno_text());
    }
    ahead_.clear();
    position_ = std::min(target, *size_);
    return position_ == target;
  }

  constexpr std::uint64_t kLongestStep = 1 << 16;
  while (position_ < target) {
    const std::size_t step = peek(std::min(target - position_, kLongestStep)).size();
    if (step == 0) {
      return false;
    }
    ahead_.erase(0, step);
    position_ += step;
  }
  return true;
}

}  // namespace skysift
