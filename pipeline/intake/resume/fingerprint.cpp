#include "pipeline/intake/resume/fingerprint.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <sstream>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/intake/candidate.h"
#include "pipeline/intake/sampled_file.h"
#include "pipeline/intake/wholeness.h"
#include "pipeline/media/video_file.h"
#include "pipeline/storage/digest.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kSampleBytes = 16 << 10;

/// Inode and device numbers would not do: those of a card change each time that it is mounted.
std::string identify_folder(const fs::path& folder) {
  struct statvfs system {};
  struct statx status {};
  statvfs(folder.c_str(), &system);
  statx(AT_FDCWD, folder.c_str(), 0, STATX_BTIME, &status);
  const statx_timestamp birth = (status.stx_mask & STATX_BTIME) != 0 ? status.stx_btime : statx_timestamp{};
  return fmt::format("{:x} {}.{:09}", system.f_fsid, birth.tv_sec, birth.tv_nsec);
}

/// The start of a short still may yet grow, if it is being copied.
bool has_lasting_start(const fs::path& still) {
  std::error_code ignored;
  return std::cmp_greater_equal(fs::file_size(still, ignored), kSampleBytes) || !sign_of_shortfall(still, {});
}

Fingerprint of_file(const Input& input) {
  const SampledFile file(input.path);
  Fingerprint print;
  print.content = digest_of(file.read(0, kSampleBytes) + file.read(file.size() / 2, kSampleBytes) +
                            file.tail(kSampleBytes));
  if (!input.stills.empty()) {
    print.marks = {digest_of(file.read(0, kSampleBytes))};
    print.landmarks = has_lasting_start(input.path) ? *print.marks.begin() : "";
  } else if (const std::string taken = av::creation_time(input.path); !taken.empty()) {
    print.landmarks = digest_of(taken);
    print.marks = {print.landmarks};
  } else if (const av::FirstPacket first = av::first_video_packet(input.path); !first.bytes.empty()) {
    print.marks = {digest_of(first.bytes)};
    print.landmarks = first.is_whole ? *print.marks.begin() : "";
  }
  return print;
}

std::optional<std::string> mark_of_still(const fs::path& path) {
  try {
    return digest_of(SampledFile(path).read(0, kSampleBytes));
  } catch (const Error&) {
    return std::nullopt;  // The reader will report it, and go on with the others.
  }
}

Fingerprint of_stills(const Input& input) {
  Fingerprint print;
  for (const fs::path& still : input.stills) {
    const std::optional<std::string> start = mark_of_still(still);
    const std::string mark = start.value_or(digest_of(still.filename().native()));
    print.content = digest_of(print.content + mark + still.filename().native());
    print.marks.insert(mark);
    if (start && has_lasting_start(still)) {
      print.landmarks += (print.landmarks.empty() ? "" : " ") + mark;
    }
  }
  return print;
}

std::multiset<std::string> landmarks_of(const Fingerprint& print) {
  std::istringstream words(print.landmarks);
  return {std::istream_iterator<std::string>(words), std::istream_iterator<std::string>()};
}

Fingerprint of_one_side(const Input& input, const fs::path& real) {
  const bool is_folder = is_folder_of_stills(input);
  Fingerprint print = is_folder ? of_stills(input) : of_file(input);
  print.folder = identify_folder(is_folder ? real : real.parent_path());
  return print;
}

/// The state finds a pair by its left side's path, so the right side's name goes with its folder.
Fingerprint of_right_side(const RightInput& right) {
  std::error_code ignored;  // Reading it gives the cause.
  const fs::path real = fs::canonical(right.path, ignored);
  try {
    Fingerprint print = of_one_side(as_input(right), real);
    print.folder = fmt::format("{} {}", print.folder, digest_of(real.filename().native()));
    return print;
  } catch (const Error& error) {
    throw Error(fmt::format("cannot be paired with {}: {}", right.path.string(), error.what()));
  }
}

}  // namespace

bool Fingerprint::may_be_change_of(const Fingerprint& earlier) const {
  return folder == earlier.folder && (marks.empty() || std::ranges::includes(marks, landmarks_of(earlier)));
}

bool Fingerprint::is_remainder_of(const Fingerprint& earlier) const {
  const std::multiset<std::string> before = landmarks_of(earlier);
  return folder == earlier.folder && !marks.empty() && marks.size() < before.size() &&
         std::ranges::includes(before, marks);
}

bool is_folder_of_stills(const Input& input) {
  return !input.stills.empty() && input.stills.front() != input.path;
}

std::vector<fs::path> stills_known_to(const Fingerprint& earlier, const Input& folder) {
  std::multiset<std::string> unmet = landmarks_of(earlier);
  std::vector<fs::path> known;
  for (const fs::path& still : folder.stills) {
    const std::optional<std::string> mark = mark_of_still(still);
    if (!mark || unmet.extract(*mark) || !has_lasting_start(still)) {
      known.push_back(still);
    }
  }
  return known;
}

Fingerprint take_fingerprint(const Input& input, const fs::path& real) {
  Fingerprint print = of_one_side(input, real);
  if (input.right) {
    Fingerprint right = of_right_side(*input.right);
    print.content = digest_of(print.content + right.content);
    print.folder = fmt::format("{} & {}", print.folder, right.folder);
    print.marks.merge(right.marks);
    if (!right.landmarks.empty()) {
      print.landmarks = fmt::format("{} {}", print.landmarks, right.landmarks);
    }
  }
  return print;
}

}  // namespace skysift
