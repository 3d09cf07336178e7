#include "pipeline/storage/image_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <utility>

#include "pipeline/storage/atomic_file.h"
#include "pipeline/storage/output_marker.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kWhole = "whole";

/// Whether a line of the list has the form STAGE/NAME, and so leads nowhere else.
bool names_an_image(const std::string& line) {
  const std::size_t slash = line.find('/');
  return slash != std::string::npos && slash > 0 && slash == line.rfind('/') && line.find('.') > slash;
}

FileDescriptor open_list(const fs::path& list) {
  make_folders(list.parent_path());
  FileDescriptor file(
      open(list.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666));
  if (!file) {
    fail_to_write(list);
  }
  sync_folder(list.parent_path());
  return file;
}

void lock_list(const FileDescriptor& list, const fs::path& folder) {
  // Any other failure means a file system without locks, which is no reason to give up.
  if (flock(list.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    fail_to_write(folder, "another process is writing it");
  }
}

}  // namespace

void check_is_not_taken(const fs::path& image) {
  if (is_taken(image)) {
    fail_to_write(image, "a file that skysift did not write has this name");
  }
}

FileDescriptor claim_image_folder(const fs::path& path) {
  const fs::path list = path / kImageListName;
  std::error_code ignored;
  const bool is_free = !is_taken(path) || (fs::is_directory(path, ignored) && fs::is_empty(path, ignored));
  if (!is_free && !is_taken(list)) {
    fail_to_write(path, fmt::format("something that skysift did not write has this name, or its list {} is "
                                    "gone; move it, or choose another --out",
                                    kImageListName));
  }
  return open_list(list);
}

ImageFolder::ImageFolder(fs::path path, Earlier earlier)
    : path_(std::move(path)), list_path_(path_ / kImageListName), list_(claim_image_folder(path_)) {
  take_over(earlier);
  std::ranges::for_each(paths_in(path_), remove_abandoned_files);
}

ImageFolder::ImageFolder(fs::path path, fs::path list, Earlier earlier)
    : path_(std::move(path)), list_path_(std::move(list)), list_(open_list(list_path_)) {
  take_over(earlier);
}

void ImageFolder::check_is_free(const fs::path& path) {
  lock_list(claim_image_folder(path), path);
}

void ImageFolder::take_over(Earlier earlier) {
  lock_list(list_, path_);
  if (earlier == Earlier::kRemove) {
    remove_listed();
  } else {
    unmark_whole();
  }
}

void ImageFolder::unmark_whole() {
  std::ifstream list(list_path_);
  off_t bytes = 0;
  std::string line;
  while (std::getline(list, line) && line != kWhole) {
    bytes += std::ssize(line) + 1;
  }
  if (line == kWhole && ftruncate(list_.get(), bytes) != 0) {
    fail_to_write(list_path_);
  }
}

std::vector<std::string> ImageFolder::listed(const fs::path& list) {
  std::vector<std::string> images;
  std::ifstream lines(list);
  for (std::string line; std::getline(lines, line);) {
    if (names_an_image(line)) {
      images.push_back(line);
    }
  }
  return images;
}

void ImageFolder::remove_images(const std::vector<std::string>& images) {
  std::set<fs::path> stages;
  for (const std::string& line : images) {
    const fs::path image = path_ / line;
    if (unlink(image.c_str()) != 0 && errno != ENOENT && errno != EISDIR) {
      fail_to_write(image);
    }
    stages.insert(image.parent_path());
  }
  // The list may forget the images only once they are gone for good.
  for (const fs::path& stage : stages) {
    remove_abandoned_files(stage);
    sync_folder(stage);
    rmdir(stage.c_str());  // Fails if it holds anything else.
  }
}

void ImageFolder::remove_listed() {
  remove_images(listed(list_path_));
  if (ftruncate(list_.get(), 0) != 0) {
    fail_to_write(list_path_);
  }
}

ImageFolder::Place ImageFolder::reserve(const fs::path& image) {
  fs::path path = path_ / image;
  check_is_not_taken(path);
  return {std::move(path), add_line(image.string())};
}

void ImageFolder::write(const Place& place, std::span<const std::byte> bytes) {
  sync_list(place.line);
  make_folders(place.path.parent_path());
  write_whole_file(place.path, bytes);
}

FileGroups::Committed ImageFolder::write_in_group(const Place& place, std::span<const std::byte> bytes) {
  std::unique_ptr<AtomicFile> file = AtomicFile::make_in_locked_folder(place.path);
  file->append({&bytes, 1});
  return groups_.commit(std::move(file), [this] { sync_list(lines_); });
}

void ImageFolder::replace_with(const fs::path& other) {
  std::vector<std::string> stale = listed(list_path_);
  std::vector<std::string> images = listed(other / kImageListName);
  for (const std::string& image : images) {
    add_line(image);
  }
  sync_list(lines_);
  move_files(images, other, path_);
  std::ranges::sort(images);
  std::erase_if(stale, [&](const std::string& image) { return std::ranges::binary_search(images, image); });
  remove_images(stale);
  rename_file(other / kImageListName, list_path_);
  sync_folder(path_);
}

void ImageFolder::mark_whole() {
  sync_list(add_line(std::string(kWhole)));
}

std::int64_t ImageFolder::add_line(const std::string& line) {
  const std::string text = line + '\n';
  // A write that falls short gives no cause, but the next one does.
  for (std::string_view left = text; !left.empty();) {
    if (const ssize_t written = ::write(list_.get(), left.data(), left.size()); written >= 0) {
      left.remove_prefix(written);
    } else if (errno != EINTR) {
      fail_to_write(list_path_);
    }
  }
  return ++lines_;
}

/// One sync serves all the images that are listed by then.
void ImageFolder::sync_list(std::int64_t line) {
  const std::lock_guard lock(mutex_);
  if (synced_lines_ < line) {
    const std::int64_t lines = lines_;
    if (fdatasync(list_.get()) != 0) {
      fail_to_write(list_path_);
    }
    synced_lines_ = lines;
  }
}

bool ImageFolder::is_whole(const fs::path& path) {
  std::ifstream list(path / kImageListName);
  std::string line;
  while (std::getline(list, line) && names_an_image(line)) {
    if (!is_taken(path / line)) {
      return false;
    }
  }
  return line == kWhole;
}

}  // namespace skysift
