#include "pipeline/intake/wholeness.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "pipeline/core/error.h"
#include "pipeline/core/host_device.h"
#include "pipeline/intake/sampled_file.h"
#include "pipeline/media/demuxer.h"
#include "pipeline/sources/inputs.h"
#include "pipeline/sources/stills/still_decoder.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kBlankBytes = 512;
constexpr std::int64_t kMostPaddingBytes = 256 << 10;
constexpr std::string_view kEndOfJpeg = "\xFF\xD9";
constexpr std::string_view kLastChunkOfPng = "IEND";

/// These refuse a lease whenever the server has not delegated the file, whether or not it is being written.
bool has_false_alarms(int file) {
  constexpr auto kTypes = std::to_array<std::uint32_t>({NFS_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC});
  struct statfs system {};
  return fstatfs(file, &system) != 0 ||
         std::ranges::count(kTypes, static_cast<std::uint32_t>(system.f_type)) > 0;
}

/// MPEG-TS declares no length. But a frame's last packet is filled up with stuffing, unless it fits exactly.
bool ends_in_full_transport_packet(const SampledFile& file) {
  constexpr int kPacket = 188;
  const auto has_spacing = [&](int spacing) {
    const std::string two = file.tail(spacing + kPacket);
    return file.size() % spacing == 0 && file.size() > spacing && two.at(0) == 'G' && two.at(spacing) == 'G';
  };
  if (!has_spacing(kPacket) && !has_spacing(kPacket + 4)) {
    return false;
  }
  const std::string packet = file.tail(kPacket);
  const bool has_adaptation_field = (packet.at(3) & 0x20) != 0;
  const bool is_null_packet = (packet[1] & 0x1F) == 0x1F && packet[2] == '\xFF';
  return !has_adaptation_field && !is_null_packet && packet.back() != '\xFF';
}

bool is_blank(const std::string& bytes) {
  return bytes.find_first_not_of('\0') == std::string::npos;
}

/// As some cameras write a JPEG: whole, and then filled up with zeros.
bool is_padded_jpeg(const SampledFile& file) {
  std::string tail = file.tail(kMostPaddingBytes);
  tail.resize(tail.find_last_not_of('\0') + 1);
  return tail.ends_with(kEndOfJpeg);
}

/// Both throw Error with the sign that they find.
void check_video(const fs::path& path, const std::stop_token& stop) {
  const SampledFile file(path);
  if (has_hole(path) || is_blank(file.tail(kBlankBytes))) {
    throw Error("a part of it is blank");
  }
  if (ends_in_full_transport_packet(file)) {
    throw Error("it ends inside a frame");
  }
  Demuxer demuxer(path, [](const std::string& cause) { throw Error(cause); });
  while (!stop.stop_requested() && demuxer.read()) {
  }
}

void check_still(const fs::path& path) {
  const SampledFile file(path);
  const std::string tail = file.tail(8);
  if (tail.ends_with(kEndOfJpeg) || tail.starts_with(kLastChunkOfPng)) {
    return;
  }
  const std::unique_ptr<Device> host = make_host_device();
  BufferPool pool(*host, 0);
  StillDecoder({*host, pool, /*keep_color=*/false}).decode(path);
}

}  // namespace

bool is_open_for_writing(const fs::path& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) {
    return errno == EWOULDBLOCK;  // A file server holds a write lease for its client.
  }
  // A writer that comes before the file is closed again raises a signal. SIGIO would end the process.
  return fcntl(file.get(), F_SETSIG, SIGURG) == 0 && fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0 &&
         errno == EAGAIN && !has_false_alarms(file.get());
}

bool has_hole(const fs::path& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  const off_t hole = file ? lseek(file.get(), 0, SEEK_HOLE) : -1;
  return hole >= 0 && hole < lseek(file.get(), 0, SEEK_END);
}

bool has_blank_part(const fs::path& path) {
  try {
    const SampledFile file(path);
    const bool is_begun = !is_blank(file.read(0, kBlankBytes));
    return is_begun && (has_hole(path) || (is_blank(file.tail(kBlankBytes)) && !is_padded_jpeg(file)));
  } catch (const Error&) {
    return false;
  }
}

std::optional<std::string> sign_of_shortfall(const fs::path& path, const std::stop_token& stop) {
  try {
    if (is_still_name(path.filename().native())) {
      check_still(path);
    } else {
      check_video(path, stop);
    }
    return std::nullopt;
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace skysift
