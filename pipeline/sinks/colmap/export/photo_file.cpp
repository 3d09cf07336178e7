#include "pipeline/sinks/colmap/export/photo_file.h"

#include <fmt/format.h>
#include <libexif/exif-data.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <new>

#include "pipeline/core/error.h"
#include "pipeline/sources/jpeg/segments.h"
#include "pipeline/sources/stills/exif_chunk.h"
#include "pipeline/sources/stills/tiff_tags.h"
#include "pipeline/text/describe.h"
#include "pipeline/text/wording.h"

namespace skysift::mapping {
namespace {

using OwnedExif = std::unique_ptr<ExifData, decltype(&exif_data_unref)>;

constexpr ExifByteOrder kByteOrder = EXIF_BYTE_ORDER_INTEL;
constexpr std::byte kMarker{jpeg::kMarkerPrefix};
constexpr std::byte kStartOfImage{jpeg::kStartOfImage};
constexpr std::byte kJfifSegment{jpeg::kJfif};
constexpr std::byte kExifSegment{jpeg::kExif};
constexpr std::size_t kLongestText = 255;

template <class T>
T* allocated(T* memory) {
  if (memory == nullptr) {
    throw std::bad_alloc();
  }
  return memory;
}

jpeg::Bytes as_jpeg(std::span<const std::byte> file) {
  return {reinterpret_cast<const std::uint8_t*>(file.data()), file.size()};
}

/// Returns the entry's bytes, which are zeros.
unsigned char* add_entry(ExifContent* directory, int tag, ExifFormat format, std::size_t components) {
  const std::unique_ptr<ExifEntry, decltype(&exif_entry_unref)> entry(allocated(exif_entry_new()),
                                                                      exif_entry_unref);
  entry->tag = static_cast<ExifTag>(tag);
  entry->format = format;
  entry->components = components;
  entry->size = components * exif_format_get_size(format);
  entry->data = static_cast<unsigned char*>(allocated(std::calloc(entry->size, 1)));
  exif_content_add_entry(directory, entry.get());
  return entry->data;
}

void add_text(ExifContent* directory, int tag, std::string_view text) {
  if (!text.empty()) {
    text = text.substr(0, kLongestText);
    std::ranges::copy(text, add_entry(directory, tag, EXIF_FORMAT_ASCII, text.size() + 1));
  }
}

void add_rationals(ExifContent* directory, int tag, std::initializer_list<ExifRational> values) {
  unsigned char* bytes = add_entry(directory, tag, EXIF_FORMAT_RATIONAL, values.size());
  for (const ExifRational& value : values) {
    exif_set_rational(bytes, kByteOrder, value);
    bytes += exif_format_get_size(EXIF_FORMAT_RATIONAL);
  }
}

void add_degrees(ExifContent* directory, int tag, double degrees) {
  constexpr ExifLong kPerSecond = 1'000'000;
  constexpr std::int64_t kPerMinute = std::int64_t{60} * kPerSecond;
  const std::int64_t parts = std::llround(std::abs(degrees) * 60 * kPerMinute);
  add_rationals(directory, tag,
                {{static_cast<ExifLong>(parts / kPerMinute / 60), 1},
                 {static_cast<ExifLong>(parts / kPerMinute % 60), 1},
                 {static_cast<ExifLong>(parts % kPerMinute), kPerSecond}});
}

void add_position(ExifContent* gps, const Telemetry& telemetry) {
  constexpr std::array<unsigned char, 4> kVersion{2, 3, 0, 0};
  std::ranges::copy(kVersion, add_entry(gps, EXIF_TAG_GPS_VERSION_ID, EXIF_FORMAT_BYTE, kVersion.size()));
  add_text(gps, EXIF_TAG_GPS_LATITUDE_REF, telemetry.latitude.value() < 0 ? "S" : "N");
  add_degrees(gps, EXIF_TAG_GPS_LATITUDE, telemetry.latitude.value());
  add_text(gps, EXIF_TAG_GPS_LONGITUDE_REF, telemetry.longitude.value() < 0 ? "W" : "E");
  add_degrees(gps, EXIF_TAG_GPS_LONGITUDE, telemetry.longitude.value());
  if (const std::optional<double> altitude = telemetry.altitude) {
    constexpr ExifLong kPerMetre = 1000;
    *add_entry(gps, EXIF_TAG_GPS_ALTITUDE_REF, EXIF_FORMAT_BYTE, 1) = *altitude < 0 ? 1 : 0;
    add_rationals(gps, EXIF_TAG_GPS_ALTITUDE,
                  {{static_cast<ExifLong>(std::llround(std::abs(*altitude) * kPerMetre)), kPerMetre}});
  }
}

/// The JPEG segment, with its marker and length.
std::vector<std::byte> exif_segment(const Telemetry& telemetry) {
  const OwnedExif exif(allocated(exif_data_new()), exif_data_unref);
  exif_data_set_byte_order(exif.get(), kByteOrder);
  exif_data_set_data_type(exif.get(), EXIF_DATA_TYPE_COMPRESSED);
  exif_data_fix(exif.get());  // Adds what the standard demands.
  add_text(exif->ifd[EXIF_IFD_0], EXIF_TAG_MAKE, telemetry.make);
  add_text(exif->ifd[EXIF_IFD_0], EXIF_TAG_MODEL, telemetry.model);
  if (telemetry.focal_length_35mm) {
    exif_set_short(
        add_entry(exif->ifd[EXIF_IFD_EXIF], EXIF_TAG_FOCAL_LENGTH_IN_35MM_FILM, EXIF_FORMAT_SHORT, 1),
        kByteOrder,
        static_cast<ExifShort>(std::min<double>(std::round(*telemetry.focal_length_35mm), UINT16_MAX)));
  }
  if (telemetry.latitude) {
    add_position(exif->ifd[EXIF_IFD_GPS], telemetry);
  }

  unsigned char* saved = nullptr;
  unsigned size = 0;
  exif_data_save_data(exif.get(), &saved, &size);
  const std::unique_ptr<unsigned char, decltype(&std::free)> owner(allocated(saved), std::free);
  const unsigned length = size + 2;
  std::vector segment{kMarker, kExifSegment, static_cast<std::byte>(length >> 8),
                      static_cast<std::byte>(length)};
  std::ranges::copy(std::as_bytes(std::span(saved, size)), std::back_inserter(segment));
  return segment;
}

}  // namespace

bool is_upright_jpeg(const std::filesystem::path& path) {
  constexpr std::size_t kUsualHeaderBytes = std::size_t{256} << 10;
  if (const std::string extension = to_lower(path.extension().string());
      extension != ".jpg" && extension != ".jpeg") {
    return false;
  }
  std::vector<std::byte> start = read_photo(path, kUsualHeaderBytes);
  if (start.size() < 2 || start[0] != kMarker || start[1] != kStartOfImage) {
    return false;
  }
  if (jpeg::headers_of(as_jpeg(start)).size() == kUsualHeaderBytes) {
    start = read_photo(path);
  }
  return read_tiff_tags(exif_in_jpeg(as_jpeg(start))).orientation.value_or(Orientation()) == Orientation();
}

std::vector<std::byte> read_photo(const std::filesystem::path& path, std::size_t most_bytes) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  std::vector<std::byte> bytes(file ? std::min<std::size_t>(file.tellg(), most_bytes) : 0);
  if (!file.seekg(0).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) {
    throw Error(fmt::format("cannot copy {}: {}", path.string(), errno_text()));
  }
  return bytes;
}

std::vector<std::byte> with_exif(std::span<const std::byte> jpeg, const Telemetry& telemetry) {
  std::size_t place = 2;
  if (jpeg[place + 1] == kJfifSegment) {  // That must stay first.
    place += 2 + (std::to_integer<std::size_t>(jpeg[place + 2]) << 8 |
                  std::to_integer<std::size_t>(jpeg[place + 3]));
  }
  const std::vector<std::byte> segment = exif_segment(telemetry);
  std::vector<std::byte> file(jpeg.begin(), jpeg.end());
  file.insert(file.begin() + static_cast<std::ptrdiff_t>(place), segment.begin(), segment.end());
  return file;
}

}  // namespace skysift::mapping
