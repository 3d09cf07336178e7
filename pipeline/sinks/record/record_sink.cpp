#include "pipeline/sinks/record/record_sink.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>

#include "pipeline/core/error.h"
#include "pipeline/sinks/record/atomic_file.h"
#include "pipeline/wire/encode.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

class RecordSink final : public Sink {
 public:
  explicit RecordSink(const fs::path& out_dir) : out_dir_(out_dir.empty() ? "." : out_dir) {
    prepare_once(out_dir_);
  }

  void write(const Message& message) override { append(file_of(message.source), encode_message(message)); }

  void end(const SourceEnd& end) override {
    if (end.status != Status::kStopped) {
      AtomicFile& file = file_of(end.source);
      for (const WireMessage& message : encode_end(end)) {
        append(file, message);
      }
      file.commit();
      ++recordings_;
      bytes_ += file.size();
      last_path_ = file.path();
    }
    files_.erase(end.source);
  }

  void abandon(const std::string& source) override { files_.erase(source); }

  [[nodiscard]] bool holds(const std::string& source) const override {
    std::error_code ignored;
    return fs::is_regular_file(out_dir_ / (source + ".msgpack"), ignored);
  }

  void close() override { files_.clear(); }

  [[nodiscard]] std::string summary() const override {
    if (recordings_ == 0) {
      return {};
    }
    const std::string what = recordings_ == 1
                                 ? last_path_.string()
                                 : fmt::format("{} sources in {}", recordings_, out_dir_.string());
    return fmt::format("recorded {} ({:.1f} MB)", what, static_cast<double>(bytes_) / 1e6);
  }

 private:
  static void append(AtomicFile& file, const WireMessage& message) {
    file.append(RecordPieces(message).pieces());
  }

  AtomicFile& file_of(const std::string& source) {
    if (const auto found = files_.find(source); found != files_.end()) {
      return found->second;
    }
    const fs::path relative = source + ".msgpack";
    if (relative.is_absolute() || std::find(relative.begin(), relative.end(), "..") != relative.end()) {
      throw Error(fmt::format("cannot record \"{}\": its name leads out of {}", source, out_dir_.string()));
    }
    const fs::path path = out_dir_ / relative;
    prepare_once(path.parent_path());
    return files_.try_emplace(source, path).first->second;
  }

  /// Preparing lists the folder, which would be slow to do for each of thousands of sources.
  void prepare_once(const fs::path& folder) {
    std::error_code ignored;
    if (!prepared_.contains(folder) || !fs::is_directory(folder, ignored)) {
      prepare_output_folder(folder);
      prepared_.insert(folder);
    }
  }

  fs::path out_dir_;
  std::set<fs::path> prepared_;
  std::map<std::string, AtomicFile> files_;  ///< Of the sources that have not ended.
  std::int64_t recordings_ = 0;
  std::int64_t bytes_ = 0;
  fs::path last_path_;
};

}  // namespace

SinkType record_sink_type() {
  return {
      .name = "record",
      .summary = "Writes each source's messages to OUT/SOURCE.msgpack, which appears only when whole",
      .options = {},
      .one_per_graph = true,
      .stores = true,
      .open = [](const SinkContext& context) { return std::make_unique<RecordSink>(context.out_dir); },
  };
}

}  // namespace skysift
