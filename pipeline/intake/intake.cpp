#include "pipeline/intake/intake.h"

namespace skysift {

Intake::Intake(IntakeSettings settings, Runner& runner, Monitor& monitor)
    : settings_(std::move(settings)), runner_(runner), monitor_(monitor) {}

void Intake::take_once(std::span<const SourceSpec> sources, const std::stop_token& cancel) {
  runner_.add_files(find_inputs(sources, settings_.out_dir), cancel);
}

void Intake::watch(const SourceSpec& source, const std::stop_token& cancel) {
  take_once({&source, 1}, cancel);
}

}  // namespace skysift
