#include "pipeline/sources/inputs.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <set>

#include "pipeline/core/output_marker.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

constexpr auto kVideoExtensions = std::to_array<std::string_view>(
    {".264", ".265", ".3gp", ".asf",  ".avi", ".flv", ".h264", ".h265", ".hevc", ".ivf",  ".m2ts", ".m4v",
     ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf",  ".ogv",  ".ts",   ".webm", ".wmv",  ".y4m"});
constexpr auto kStillExtensions = std::to_array<std::string_view>(
    {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"});

char lower(char letter) {
  return static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
}

bool has_extension(const fs::path& path, std::span<const std::string_view> extensions) {
  std::string extension = path.extension().string();
  std::ranges::transform(extension, extension.begin(), lower);
  return std::ranges::find(extensions, extension) != extensions.end();
}

std::uintmax_t size_of(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(path, error);
  return error ? 0 : bytes;
}

/// An absolute path without ".", ".." or a last slash.
fs::path normalised(const fs::path& path) {
  const fs::path normal = fs::absolute(path).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

/// Takes the leading digits off `text`, and returns them without leading zeros.
std::string_view take_number(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

class Finder {
 public:
  explicit Finder(fs::path out_dir) : out_dir_(std::move(out_dir)) {}

  void add(const SourceSpec& source) {
    const std::size_t first = inputs_.size();
    add_path(source.path);
    for (Input& input : std::span(inputs_).subspan(first)) {
      input.selection = source.selection;
    }
  }

  std::vector<Input> take() { return std::move(inputs_); }

 private:
  void add_path(const std::string& given) {
    std::error_code error;
    const fs::file_status status = fs::status(given, error);
    const std::string name = given.empty() ? "" : normalised(given).filename().string();
    if (error) {
      refuse(name, given, error.message());
    } else if (!fs::is_directory(status)) {
      add_file(name, given);
    } else if (!search(given, "", name.empty() ? "root" : name)) {
      refuse(name, given, "the directory holds no videos or stills");
    }
  }

  void refuse(std::string name, fs::path path, std::string cause) {
    inputs_.push_back({std::move(name), std::move(path), {}, 0, std::move(cause)});
  }

  /// False for what has been met before: given twice, or reached again through a link.
  bool is_new(const fs::path& path) {
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    return error || seen_.insert(real).second;
  }

  void add_file(std::string name, const fs::path& path) {
    if (is_new(path)) {
      inputs_.push_back({std::move(name), path, {}, size_of(path), {}});
      if (has_extension(path, kStillExtensions)) {
        inputs_.back().stills = {path};
      }
    }
  }

  /// Returns whether there was anything to find. `name` is what the folder's stills are called.
  bool search(const fs::path& folder, const fs::path& relative, const std::string& name) {
    if (!is_new(folder)) {
      return true;
    }
    std::error_code error;
    std::vector<std::string> entries;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      entries.push_back(entry->path().filename().string());
    }
    if (error) {
      refuse(name, folder, error.message());
      return true;
    }
    std::erase_if(entries, [](const std::string& entry) { return entry.starts_with('.'); });
    std::ranges::sort(entries, natural_less);

    bool found = false;
    Input stills{name, folder, {}, 0, {}};
    for (const std::string& entry : entries) {
      const fs::path path = folder / entry;
      if (fs::is_directory(path, error)) {
        const bool is_output = fs::equivalent(path, out_dir_, error) || is_image_folder(path);
        found |= !is_output && search(path, relative / entry, relative / entry);
      } else if (has_extension(path, kVideoExtensions)) {
        add_file(relative / entry, path);
        found = true;
      } else if (has_extension(path, kStillExtensions) && is_new(path)) {
        stills.stills.push_back(path);
        stills.bytes += size_of(path);
      }
      found |= has_extension(path, kStillExtensions);
    }
    if (!stills.stills.empty()) {
      inputs_.push_back(std::move(stills));
    }
    return found;
  }

  fs::path out_dir_;
  std::set<fs::path> seen_;
  std::vector<Input> inputs_;
};

/// Puts the next parent folder before the input's name. False if there is none left.
bool lengthen_name(Input& input) {
  fs::path parent = normalised(input.path);
  for ([[maybe_unused]] const fs::path& part : fs::path(input.name)) {
    parent = parent.parent_path();
  }
  if (!parent.has_filename()) {
    return false;
  }
  input.name = parent.filename() / input.name;
  return true;
}

void make_names_unique(std::vector<Input>& inputs) {
  std::map<std::string, std::vector<Input*>> by_name;
  for (bool changed = true; changed;) {
    by_name.clear();
    for (Input& input : inputs) {
      if (input.problem.empty()) {
        by_name[input.name].push_back(&input);
      }
    }
    changed = false;
    for (const auto& [name, namesakes] : by_name) {
      for (Input* input : namesakes) {
        changed |= namesakes.size() > 1 && lengthen_name(*input);
      }
    }
  }
  for (const auto& [name, namesakes] : by_name) {
    for (Input* input : std::span(namesakes).subspan(1)) {
      input->problem = "another input has the same name";
    }
  }
}

/// Whether the input lies in a folder that an `images` sink would empty for this very input.
bool is_its_own_output(const Input& input, const fs::path& out_dir) {
  const fs::path folder = normalised(input.stills.front()).parent_path().parent_path();
  const fs::path own =
      out_dir / (input.name + folder.stem().extension().string() + folder.extension().string());
  std::error_code ignored;
  return is_image_folder(folder) && fs::equivalent(folder, own, ignored);
}

}  // namespace

bool natural_less(std::string_view a, std::string_view b) {
  const bool tie_break = a < b;
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  while (!a.empty() && !b.empty()) {
    if (is_digit(a.front()) && is_digit(b.front())) {
      const std::string_view left = take_number(a);
      const std::string_view right = take_number(b);
      if (left != right) {
        return std::pair(left.size(), left) < std::pair(right.size(), right);
      }
    } else if (lower(a.front()) != lower(b.front())) {
      return static_cast<unsigned char>(lower(a.front())) < static_cast<unsigned char>(lower(b.front()));
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? tie_break : a.empty();
}

std::vector<Input> find_inputs(std::span<const SourceSpec> sources, const fs::path& out_dir) {
  Finder finder(out_dir);
  for (const SourceSpec& source : sources) {
    finder.add(source);
  }
  std::vector<Input> inputs = finder.take();
  make_names_unique(inputs);
  for (Input& input : inputs) {
    if (!input.stills.empty() && is_its_own_output(input, out_dir)) {
      input.problem = "its results would replace it; choose another output folder";
    }
  }
  return inputs;
}

}  // namespace skysift
