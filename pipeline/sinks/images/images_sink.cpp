#include "pipeline/sinks/images/images_sink.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <future>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <thread>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/graph/extendable.h"
#include "pipeline/graph/only_option.h"
#include "pipeline/graph/renderings.h"
#include "pipeline/graph/viewable.h"
#include "pipeline/media/images/encode_image.h"
#include "pipeline/sinks/images/encode_values.h"
#include "pipeline/sinks/images/image_set.h"
#include "pipeline/storage/atomic_file.h"
#include "pipeline/storage/image_folder.h"
#include "pipeline/storage/output_marker.h"
#include "pipeline/text/describe.h"
#include "pipeline/threads/job_threads.h"
#include "pipeline/threads/work_limit.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

/// A still's whole name is kept, since another may differ from it only in the extension.
std::string file_name(const FrameInfo& frame, const std::string& format) {
  const std::string extension = format == "jpeg" ? "jpg" : format;
  const std::string name = fmt::format("{}.{}", frame.file, extension);
  // The folder's list has a line for each image.
  const bool is_usable =
      !frame.file.empty() && name.size() <= NAME_MAX && name.find('\n') == std::string::npos;
  return is_usable ? name : fmt::format("{:06}.{}", frame.index, extension);
}

/// STAGE/FILE. A camera's frame numbers repeat after a restart and never end, so its images are sorted by
/// their time in UTC: STAGE/DAY/MINUTE/TIME-FILE.
std::string image_name(const Message& message, const std::string& format) {
  const std::string file = file_name(message.frame, format);
  if (!message.frame.received) {
    return fmt::format("{}/{}", message.stage, file);
  }
  const std::int64_t milliseconds =
      std::chrono::floor<std::chrono::milliseconds>(message.frame.received->time_since_epoch()).count();
  return fmt::format("{0}/{1:%Y-%m-%d/%H%M/%H%M%S}.{2:03}-{3}", message.stage,
                     fmt::gmtime(static_cast<std::time_t>(milliseconds / 1000)), milliseconds % 1000, file);
}

/// What a format cannot hold as it is, it gets in colours.
std::vector<StageInFront> stages_for(const Options& options, Kind input) {
  const std::string& format = options.text("format");
  if (format == "pfm" && !fits_pfm(input)) {
    throw Error(fmt::format("PFM takes a disparity, a depth or a float image, and no {}", input.name));
  }
  const bool keeps_values = format == "pfm" || (format == "png" && fits_deep_png(input));
  return keeps_values ? std::vector<StageInFront>() : stages_to_view(input);
}

std::set<std::string> renderings_in(const Graph& graph) {
  std::set<std::string> names;
  for (std::size_t stage = 0; stage < graph.stages.size(); ++stage) {
    if (is_rendering(graph, stage)) {
      names.insert(graph.stages[stage].name);
    }
  }
  return names;
}

class ImagesSink final : public Sink, public Extendable {
 public:
  explicit ImagesSink(const SinkContext& context)
      : out_dir_(context.out_dir),
        name_(context.name),
        format_(context.options.text("format")),
        quality_(context.options.integer("quality")),
        scale_(context.options.has("scale") ? std::optional(context.options.number("scale")) : std::nullopt),
        renderings_(context.graph != nullptr ? renderings_in(*context.graph) : std::set<std::string>()) {
    prepare_output_folder(out_dir_);
  }

  void extend(const SourceEnd& earlier) override {
    source_of(earlier.source, /*is_live=*/false, /*extends=*/true);
  }

  void write(const Message& message) override {
    Source& source = source_of(message.source, message.is_live());
    WorkLimit& limit = message.is_live() ? camera_limit_ : file_limit_;
    std::shared_ptr<void> room = limit.enter(message.arrays.at(0).bytes.size());
    collect_finished(source.jobs);
    const std::string name = image_name(message, format_);
    ImageFolder::Place place =
        source.folder ? source.folder->reserve(name) : ImageFolder::Place{source.path / name};
    Job job{message, std::move(place), std::move(room)};
    source.jobs.push_back(
        threads_.start([this, &source, job = std::move(job)]() mutable { store(std::move(job), source); }));
  }

  void end(const SourceEnd& end) override {
    if (end.status != Status::kStopped || find(end.source) != nullptr) {
      Source& source = source_of(end.source, end.is_live);
      if (source.folder) {
        source.folder->stop_waiting();
      }
      for (std::future<void>& job : source.jobs) {
        job.get();
      }
      if (source.folder) {
        source.folder->end(end.status);
      }
      if (end.status != Status::kStopped) {
        written_.add(source.drafted.images, source.drafted.bytes);
      }
      forget(end.source);
    }
  }

  void abandon(const std::string& source) override { forget(source); }

  [[nodiscard]] bool holds(const std::string& source) const override {
    return ImageFolder::is_whole(folder_of(source));
  }

  [[nodiscard]] fs::path place_of(const std::string& source) const override { return folder_of(source); }

  void close() override { sources_.clear(); }

  [[nodiscard]] std::string summary() const override {
    if (written_.images == 0) {
      return {};
    }
    return fmt::format("wrote {} in {} ({:.1f} MB)", count_of(written_.images, "image"),
                       (opened_ == 1 ? last_path_ : out_dir_).string(),
                       static_cast<double>(written_.bytes) / 1e6);
  }

 private:
  struct Tally {
    std::atomic<std::int64_t> images = 0;
    std::atomic<std::int64_t> bytes = 0;

    void add(std::int64_t more_images, std::int64_t more_bytes) {
      images += more_images;
      bytes += more_bytes;
    }
  };

  struct Source {
    fs::path path;
    std::optional<ImageSet> folder;  ///< A camera has none, since nothing of it is ever redone.
    Tally drafted;
    std::atomic<bool> told_of_range = false;
    std::list<std::future<void>> jobs;

    ~Source() {
      for (const std::future<void>& job : jobs) {
        if (job.valid()) {
          job.wait();
        }
      }
    }
  };

  struct Job {
    Message image;
    ImageFolder::Place place;
    std::shared_ptr<void> room;
  };

  /// A camera may have a file's name, but its calls come from the other thread.
  using Key = std::pair<std::thread::id, std::string>;

  static Key key_of(const std::string& name) { return {std::this_thread::get_id(), name}; }

  [[nodiscard]] fs::path folder_of(const std::string& source) const {
    return out_dir_ / fmt::format("{}.{}{}", source, name_, kImageFolderSuffix);
  }

  Source* find(const std::string& name) {
    const std::lock_guard lock(mutex_);
    const auto found = sources_.find(key_of(name));
    return found == sources_.end() ? nullptr : found->second.get();
  }

  Source& source_of(const std::string& name, bool is_live, bool extends = false) {
    if (Source* known = find(name)) {
      return *known;
    }
    auto source = std::make_unique<Source>();
    source->path = folder_of(name);
    if (is_live) {
      claim_image_folder(source->path);
    } else {
      source->folder.emplace(source->path, extends);
    }
    const std::lock_guard lock(mutex_);
    ++opened_;
    last_path_ = source->path;
    return *(sources_[key_of(name)] = std::move(source));
  }

  void forget(const std::string& name) {
    std::unique_lock lock(mutex_);
    const auto forgotten = sources_.extract(key_of(name));
    lock.unlock();  // Its end waits for its jobs.
  }

  [[nodiscard]] std::vector<std::byte> encode(const Message& message, Source& source) const {
    if (format_ == "pfm") {
      return to_pfm(message);
    }
    if (fits_deep_png(message.kind)) {
      DeepPng png = to_deep_png(message, scale_);
      if (png.out_of_range > 0 && !source.told_of_range.exchange(true)) {
        spdlog::warn(
            "{}: sink \"{}\": a PNG holds a {} from 0 to {:.5g}, so frame {} has 0 for {}; see the options "
            "scale and format: pfm",
            message.source, name_, message.kind.name, 65535 / png.scale, message.frame.index,
            count_of(static_cast<std::int64_t>(png.out_of_range), "pixel"));
      }
      return std::move(png.bytes);
    }
    const Array& image = message.arrays.at(0);
    const std::vector<std::size_t>& shape = image.spec.shape;
    const Size size{static_cast<int>(shape.at(1)), static_cast<int>(shape.at(0))};
    const PixelRows rows(size, shape.size() == 2 ? 1 : 3, image.bytes);
    const ColorTags color = colors_of(message.frame, renderings_.contains(message.stage));
    return format_ == "png" ? encode_png(rows, color) : encode_jpeg(rows, quality_, color);
  }

  /// By value, the pixels and the room are given up when the job ends, not when it is collected.
  void store(Job job, Source& source) {  // NOLINT(performance-unnecessary-value-param)
    const std::vector<std::byte> encoded = encode(job.image, source);
    FileGroups::Committed stored{1, std::ssize(encoded)};
    if (source.folder) {
      stored = source.folder->write(job.place, encoded);
    } else {
      make_folders(job.place.path.parent_path());
      write_whole_file(job.place.path, encoded);
    }
    Tally& tally = source.folder && source.folder->is_draft() ? source.drafted : written_;
    tally.add(stored.files, stored.bytes);
  }

  const fs::path out_dir_;
  const std::string name_;
  const std::string format_;
  const int quality_;
  const std::optional<double> scale_;
  const std::set<std::string> renderings_;
  WorkLimit file_limit_;
  WorkLimit camera_limit_;
  Tally written_;
  JobThreads threads_;

  std::mutex mutex_;  ///< For what follows. It is never held while the disk is used.
  std::int64_t opened_ = 0;
  fs::path last_path_;
  std::map<Key, std::unique_ptr<Source>> sources_;  ///< Those that have not ended.
};

}  // namespace

SinkType images_sink_type() {
  return {
      .name = "images",
      .summary = "Writes each image as a file, such as OUT/SOURCE.SINK.images/STAGE/000017.png",
      .options =
          {
              {"format", Choice{{"png", "jpeg", "pfm"}}, "png",
               "PNG keeps an image's values, and has 16 bits for a disparity or depth; JPEG is smaller; PFM "
               "keeps floats"},
              {"quality", IntegerRange{1, 100}, "90", "For JPEG"},
              {"scale", NumberRange{1e-3, 1e6}, "",
               "A PNG's steps for each pixel of disparity (256 if unset) or metre of depth (1000)"},
              only_option(),
          },
      .stores = true,
      .takes = viewable_kinds(),
      .open = [](const SinkContext& context) { return std::make_unique<ImagesSink>(context); },
      .stages_in_front = stages_for,
  };
}

}  // namespace skysift
